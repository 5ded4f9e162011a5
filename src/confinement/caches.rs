//! The folders in which package managers and compilers keep what they can fetch or build again.

use std::fs;
use std::path::{Path, PathBuf};

use super::Env;
use super::environment::{path_in, set_path};

/// Paths under the home folder, each with the program that needs it. Only what exists can be granted, so a missing one
/// is made if that program is installed.
const TOOL_CACHES: &[(&str, Option<&str>)] = &[
    (".npm", Some("npm")),
    (".yarn/berry", Some("yarn")),
    (".bun/install/cache", Some("bun")),
    (if cfg!(target_os = "macos") { "Library/pnpm" } else { ".local/share/pnpm" }, Some("pnpm")),
    (".local/state/pnpm", None),
    (".pnpm-store", None),
    (".node-gyp", None),
    (".cargo/registry", Some("cargo")),
    (".cargo/git", Some("cargo")),
    ("go/pkg", Some("go")),
    (".m2/repository", Some("mvn")),
    (".m2/wrapper", None),
    (".gradle", Some("java")),
    (".ivy2", None),
    (".sbt", None),
    (".nuget/packages", Some("dotnet")),
    (".bundle/cache", None),
    (".composer/cache", None),
    (".pub-cache", None),
    (".hex", None),
    (".ccache", None),
];

/// Variables that move one of the folders above, or the folder that holds it.
const MOVED_BY: &[(&str, &str)] = &[
    (".npm", "npm_config_cache"),
    (".npm", "NPM_CONFIG_CACHE"),
    (".cargo", "CARGO_HOME"),
    ("go", "GOPATH"),
    (".gradle", "GRADLE_USER_HOME"),
    (".local/share", "XDG_DATA_HOME"),
];

/// Variables that name a cache outright.
const NAMED_BY: &[&str] =
    &["GOCACHE", "GOMODCACHE", "PIP_CACHE_DIR", "UV_CACHE_DIR", "YARN_CACHE_FOLDER", "CCACHE_DIR"];

/// The build tools' folders in the general cache. The rest of it holds such things as browsers' data and tokens.
const IN_GENERAL_CACHE: &[&str] = &[
    "Cypress",
    "Yarn",
    "ccache",
    "composer",
    "deno",
    "go-build",
    "ms-playwright",
    "node",
    "node-gyp",
    "pip",
    "pnpm",
    "pre-commit",
    "puppeteer",
    "pypoetry",
    "uv",
    "yarn",
    "zig",
];

/// The caches that exist, as real paths.
#[derive(Debug, Default)]
pub struct Caches {
    /// `~/.cache`, and `~/Library/Caches` on macOS.
    pub general: Vec<PathBuf>,
    /// Each tool's own, those in the general cache included.
    pub tools: Vec<PathBuf>,
    /// Whether a cache is unusable: it could not be made, or granting it would open a protected folder.
    pub is_incomplete: bool,
}

impl Caches {
    /// Leaves out any cache that holds one of `protected`, such as a work folder under `~/.cache`.
    pub fn find(env: &Env, protected: &[&Path]) -> Self {
        let mut caches = Self::default();
        let Some(home) = path_in(env, "HOME").filter(|home| home.is_dir()) else {
            return Self { is_incomplete: true, ..caches };
        };
        let mut usable = |path: PathBuf, is_needed: &dyn Fn() -> bool| {
            if !path.exists() && is_needed() {
                caches.is_incomplete |= fs::create_dir_all(&path).is_err();
            }
            let real = path.canonicalize().ok().filter(|real| real.is_dir())?;
            let opens_too_much = protected.iter().any(|folder| folder.starts_with(&real)) || home.starts_with(&real);
            caches.is_incomplete |= opens_too_much;
            (!opens_too_much).then_some(real)
        };
        let mut general = vec![path_in(env, "XDG_CACHE_HOME").unwrap_or_else(|| home.join(".cache"))];
        general.extend(cfg!(target_os = "macos").then(|| home.join("Library/Caches")));
        let mut tools = Vec::new();
        for &(path, program) in TOOL_CACHES {
            let is_installed = || program.is_some_and(|name| which::which_in(name, env.get("PATH"), "/").is_ok());
            tools.extend(usable(locate(path, &home, env), &is_installed));
        }
        tools.extend(NAMED_BY.iter().filter_map(|name| usable(path_in(env, name)?, &|| true)));
        for folder in &general {
            tools.extend(IN_GENERAL_CACHE.iter().filter_map(|name| usable(folder.join(name), &|| false)));
        }
        let general = general.into_iter().filter_map(|folder| usable(folder, &|| true)).collect();
        tools.sort();
        tools.dedup_by(|inner, outer| inner.starts_with(outer));
        Self { general, tools, ..caches }
    }
}

fn locate(path: &str, home: &Path, env: &Env) -> PathBuf {
    let moved = MOVED_BY.iter().find_map(|(usual, variable)| {
        let rest = Path::new(path).strip_prefix(usual).ok()?;
        Some(path_in(env, variable)?.join(rest))
    });
    moved.unwrap_or_else(|| home.join(path))
}

/// Points the tools that cannot work without writing a cache at `folder`.
pub fn redirect(env: &mut Env, folder: &Path) {
    env.shift_remove("NPM_CONFIG_CACHE");
    set_path(env, "XDG_CACHE_HOME", folder);
    for (variable, name) in [("npm_config_cache", "npm"), ("GOCACHE", "go-build"), ("UV_CACHE_DIR", "uv")] {
        set_path(env, variable, &folder.join(name));
    }
}
