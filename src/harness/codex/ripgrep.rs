//! Finds the ripgrep that comes with Codex. Its models are told to search with it, and the machine may have none.

use std::path::{Path, PathBuf};

use crate::fs::read_start;

const MAX_SCRIPT_BYTES: u64 = 64 << 10;
/// A hand-made wrapper, around pnpm's shim, around npm's launcher.
const MAX_WRAPPERS: u8 = 3;

/// The folder that holds `rg`. `program` is Codex's binary, or a script that names it.
pub fn folder(program: &Path) -> Option<PathBuf> {
    follow(program, MAX_WRAPPERS)
}

fn follow(program: &Path, wrappers_left: u8) -> Option<PathBuf> {
    let real = program.canonicalize().ok()?;
    let parent = real.parent()?;
    if real.ends_with("bin/codex.js") {
        return platform_packages(parent).find_map(|package| in_package(&package));
    }
    if read_start(&real, 2).ok()? != b"#!" {
        return in_package(parent.parent()?);
    }
    let wrappers_left = wrappers_left.checked_sub(1)?;
    let script = String::from_utf8(read_start(&real, MAX_SCRIPT_BYTES).ok()?).ok()?;
    let quoted = script.lines().flat_map(|line| line.split(['\'', '"']));
    quoted
        .chain(script.split_whitespace())
        .map(|word| word.strip_prefix("$basedir/").map_or_else(|| word.into(), |rest| parent.join(rest)))
        .filter(|path: &PathBuf| path.is_absolute() && (path.ends_with("codex") || path.ends_with("codex.js")))
        .find_map(|path| follow(&path, wrappers_left))
}

fn in_package(package: &Path) -> Option<PathBuf> {
    Some(package.join("codex-path")).filter(|folder| folder.join("rg").is_file())
}

/// Where the binary may be, as Node would find it from npm's launcher in `folder`.
fn platform_packages(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = |folder: PathBuf| folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let packages = folder.ancestors().flat_map(move |above| entries(above.join("node_modules/@openai")));
    packages.flat_map(move |package| entries(package.join("vendor"))).filter_map(|target| target.canonicalize().ok())
}
