// Builds every platform and packs the tarballs into release/. CONTRIBUTING.md lists the tools that it needs.
import { copyFileSync, cpSync, existsSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { PLATFORMS } from "./platforms.mjs";
import { BINARIES, installBinaries, readJson, root, run, writeJson } from "./support.mjs";

const release = join(root, "release");
const { scripts, devDependencies, ...manifest } = readJson("package.json");

function build(platform, zigTarget) {
  const [target] = zigTarget.split(".");
  const env = { ...process.env, MACOSX_DEPLOYMENT_TARGET: "11.0" };
  const args = ["zigbuild", "--release", "--locked", "--target", zigTarget];
  // Rust links musl statically by default, which a shared library cannot do.
  if (target.endsWith("musl")) env.RUSTFLAGS = "-C target-feature=-crt-static";
  if (!existsSync(run("rustc", ["--print", "target-libdir", "--target", target], { stdio: "pipe" }))) {
    console.error(`The standard library for ${target} is not installed, so it is built from rust-src.`);
    env.RUSTC_BOOTSTRAP = "1";
    args.push("-Zbuild-std");
  }
  run("cargo", args, { env });
  installBinaries(platform, target);
}

/** Packs `files`, a map from the names in the tarball to the paths in the project, under `packed` as the manifest. */
function pack(kind, packed, files) {
  const [stage, destination] = [join(release, "stage"), join(release, kind)];
  mkdirSync(stage);
  mkdirSync(destination, { recursive: true });
  for (const [name, path] of Object.entries(files)) cpSync(join(root, path), join(stage, name), { recursive: true });
  copyFileSync(join(root, "LICENSE"), join(stage, "LICENSE"));
  writeJson(join(stage, "package.json"), packed);
  run("npm", ["pack", "--loglevel=warn", "--pack-destination", destination], { cwd: stage });
  rmSync(stage, { recursive: true });
}

const inPlace = (paths) => Object.fromEntries(paths.map((path) => [path, path]));

run(process.execPath, ["scripts/build.mjs", "--js"]);
for (const [platform, target] of Object.entries(PLATFORMS)) build(platform, target);

rmSync(release, { recursive: true, force: true });
mkdirSync(release);
const optionalDependencies = {};
for (const platform of Object.keys(PLATFORMS)) {
  const platformManifest = readJson(`npm/${platform}/package.json`);
  pack("platforms", platformManifest, Object.fromEntries(BINARIES.map((name) => [name, `npm/${platform}/${name}`])));
  optionalDependencies[platformManifest.name] = manifest.version;
}

// The platform packages are declared only here, because `npm ci` fails on optional dependencies that are not published.
const common = ["README.md", ...manifest.files.filter((path) => !path.startsWith("npm/"))];
pack("registry", { ...manifest, optionalDependencies }, inPlace(common));
pack("standalone", manifest, inPlace([...common, "npm"]));
