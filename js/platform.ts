import { readFileSync } from "node:fs";

/** This machine's folder under `npm/`, which is also the suffix of its platform package. */
export function platformName(): string {
  const name = `${process.platform}-${process.arch}`;
  if (process.platform !== "linux") return name;
  return readFileSync("/proc/self/maps", "latin1").includes("/ld-musl-") ? `${name}-musl` : `${name}-gnu`;
}
