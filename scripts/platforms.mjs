/** Each folder under `npm/`, with its Rust target. A suffix is the oldest glibc that the binary runs on. */
export const PLATFORMS = {
  "darwin-arm64": "aarch64-apple-darwin",
  "darwin-x64": "x86_64-apple-darwin",
  "linux-arm64-gnu": "aarch64-unknown-linux-gnu.2.17",
  "linux-arm64-musl": "aarch64-unknown-linux-musl",
  "linux-x64-gnu": "x86_64-unknown-linux-gnu.2.17",
  "linux-x64-musl": "x86_64-unknown-linux-musl",
};
