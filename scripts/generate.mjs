// Rewrites the files that are generated from Rust.
import { run } from "./support.mjs";

run("cargo", ["test", "--locked", "--lib", "generated_"], { env: { ...process.env, UPDATE_GENERATED: "1" } });
