//! Where Codex's own files are. On Linux it starts each command through its binary, inside the sandbox.

use std::fs;
use std::path::{Path, PathBuf};

const MAX_SCRIPT_BYTES: u64 = 64 << 10;
/// A hand-made wrapper, around pnpm's shim, around npm's launcher.
const MAX_WRAPPERS: u8 = 3;

/// What must be readable for `program`, which is the binary or a script that leads to it, to run commands.
pub fn files(program: &Path) -> Vec<PathBuf> {
    follow(program, MAX_WRAPPERS)
}

fn follow(program: &Path, wrappers_left: u8) -> Vec<PathBuf> {
    let Some(real) = program.canonicalize().ok().filter(|real| real.is_file()) else { return Vec::new() };
    let folder = real.parent().unwrap_or(&real);
    let Some(script) = script_text(&real) else {
        // The official packages keep ripgrep and bubblewrap beside `bin`.
        let package = folder.parent().filter(|package| package.join("codex-package.json").is_file());
        return vec![package.unwrap_or(&real).to_owned()];
    };
    if real.ends_with("bin/codex.js") {
        return platform_packages(folder);
    }
    if wrappers_left == 0 {
        return Vec::new();
    }
    let quoted = script.lines().flat_map(|line| line.split(['\'', '"']));
    let mut named: Vec<PathBuf> = quoted
        .chain(script.split_whitespace())
        .map(|word| word.strip_prefix("$basedir/").map_or_else(|| word.into(), |rest| folder.join(rest)))
        .filter(|path| path.is_absolute() && (path.ends_with("codex") || path.ends_with("codex.js")))
        .collect();
    named.dedup();
    named.iter().flat_map(|path| follow(path, wrappers_left - 1)).collect()
}

fn script_text(path: &Path) -> Option<String> {
    let is_small = path.metadata().ok()?.len() <= MAX_SCRIPT_BYTES;
    is_small.then(|| fs::read_to_string(path).ok())?.filter(|text| text.starts_with("#!"))
}

/// The packages that hold the binary, as Node would find them from npm's launcher in `folder`.
fn platform_packages(folder: &Path) -> Vec<PathBuf> {
    let scopes = folder.ancestors().filter_map(|above| above.join("node_modules/@openai").read_dir().ok());
    let packages =
        scopes.flatten().flatten().filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"codex"));
    packages.filter_map(|package| package.path().join("vendor").canonicalize().ok()).collect()
}
