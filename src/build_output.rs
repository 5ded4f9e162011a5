//! Which ignored folders hold only what a build can make again.
//!
//! No rule tells an old `dist/` from an ignored database, so these are named. Commands may rewrite them whatever the
//! scope, and a checkpoint keeps no copy of them. Every other ignored file is treated as someone's work.

use std::ffi::OsStr;
use std::path::Path;

pub const NAMES: &[&str] = &[
    // Any language
    "build",
    "coverage",
    "dist",
    "out",
    // JavaScript
    ".next",
    ".nuxt",
    ".nyc_output",
    ".parcel-cache",
    ".svelte-kit",
    ".turbo",
    ".vite",
    "node_modules",
    // Python
    ".mypy_cache",
    ".nox",
    ".pytest_cache",
    ".ruff_cache",
    ".tox",
    ".venv",
    "__pycache__",
    "htmlcov",
    "venv",
    // Rust, the JVM, Swift, Elixir, Dart, Zig and .NET
    ".build",
    ".dart_tool",
    ".gradle",
    ".zig-cache",
    "_build",
    "obj",
    "target",
    "zig-out",
];

/// Whether `folder`, which git ignores, is build output. A marker that cannot be looked for leaves it protected.
pub fn is_build_output(folder: &Path) -> bool {
    let is_named = folder.file_name().and_then(OsStr::to_str).is_some_and(|name| NAMES.contains(&name));
    is_named || folder.join("CACHEDIR.TAG").is_file() || folder.join("pyvenv.cfg").is_file()
}

/// What a project's usual tools make beside its manifest. A command that may not write a folder cannot make these in
/// it, so they are made beforehand.
pub const EXPECTED: &[(&str, &[&str])] = &[
    ("package.json", &["node_modules", "dist", "build", "out", "coverage", ".next", ".turbo"]),
    ("pyproject.toml", &[".venv", "build", "dist", ".pytest_cache", ".mypy_cache", ".ruff_cache"]),
    ("requirements.txt", &[".venv", ".pytest_cache"]),
    ("Cargo.toml", &["target"]),
    ("Makefile", &["build", "dist", "out", "obj"]),
    ("CMakeLists.txt", &["build"]),
    ("pom.xml", &["target"]),
    ("build.gradle", &["build", ".gradle"]),
    ("build.gradle.kts", &["build", ".gradle"]),
    ("Package.swift", &[".build"]),
    ("mix.exs", &["_build"]),
];
