//! What a command can see besides the repository, when its reads are confined.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use super::Env;
use super::environment::path_in;
use crate::git::{Git, Stop};

#[cfg(target_os = "linux")]
const SYSTEM: &[&str] = &[
    "/bin",
    "/etc",
    // Often a link into /run.
    "/etc/resolv.conf",
    "/gnu/store",
    "/home/linuxbrew/.linuxbrew",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix/store",
    "/opt",
    "/run/current-system",
    "/sbin",
    "/snap",
    "/sys",
    "/usr",
    "/var/cache/fontconfig",
];

#[cfg(target_os = "macos")]
const SYSTEM: &[&str] = &[
    "/Applications",
    "/Library",
    "/System/Cryptexes",
    "/System/Library",
    "/System/Volumes/Preboot",
    "/bin",
    "/nix/store",
    "/opt",
    "/private/etc",
    "/private/var/db/dyld",
    "/private/var/db/timezone",
    "/private/var/db/xcode_select_link",
    "/private/var/run/resolv.conf",
    "/private/var/select",
    "/sbin",
    "/usr",
];

/// Parts of the system that only root can read, and a run as root should not.
pub const SYSTEM_SECRETS: &[&str] =
    &["/etc/gshadow", "/etc/gshadow-", "/etc/shadow", "/etc/shadow-", "/etc/ssh", "/etc/ssl/private"];

/// Under the home folder.
const TOOLCHAINS: &[&str] = &[
    ".asdf",
    ".bun",
    ".cargo/bin",
    ".cargo/config",
    ".cargo/config.toml",
    ".deno",
    ".dotnet",
    ".fnm",
    ".ghcup",
    ".local/lib",
    ".local/pipx",
    ".local/share/fnm",
    ".local/share/mise",
    ".local/share/pipx",
    ".local/share/uv/python",
    ".local/share/uv/tools",
    ".config/mise",
    ".nodenv",
    ".nvm",
    ".pyenv",
    ".rbenv",
    ".rustup",
    ".rvm",
    ".sdkman",
    ".tool-versions",
    ".volta",
    "anaconda3",
    "miniconda3",
    "miniforge3",
];

/// Variables that name a toolchain, or the certificates that it trusts.
const TOOLCHAIN_VARIABLES: &[&str] = &[
    "ANDROID_HOME",
    "ASDF_DATA_DIR",
    "CONDA_PREFIX",
    "DOTNET_ROOT",
    "GOROOT",
    "JAVA_HOME",
    "MISE_DATA_DIR",
    "NODE_EXTRA_CA_CERTS",
    "NVM_DIR",
    "PYENV_ROOT",
    "RUSTUP_HOME",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
    "VIRTUAL_ENV",
    "VOLTA_HOME",
];

/// What the programs in a `bin` folder load from beside it. The rest of its parent could be anything.
const BESIDE_BIN: &[&str] = &["include", "lib", "lib64", "libexec", "pyvenv.cfg"];

/// The system and the toolchains. The paths need not exist, and may hold links.
pub fn toolchains(env: &Env) -> Vec<PathBuf> {
    let home = path_in(env, "HOME");
    let mut paths: Vec<PathBuf> = SYSTEM.iter().map(PathBuf::from).collect();
    paths.extend(home.iter().flat_map(|home| TOOLCHAINS.iter().map(|path| home.join(path))));
    paths.extend(TOOLCHAIN_VARIABLES.iter().filter_map(|name| path_in(env, name)));
    paths.extend(
        path_in(env, "CARGO_HOME")
            .iter()
            .flat_map(|cargo| ["bin", "config", "config.toml"].map(|name| cargo.join(name))),
    );
    for folder in env.get("PATH").iter().flat_map(env::split_paths).filter(|folder| folder.is_absolute()) {
        let parent = folder.parent().unwrap_or(&folder);
        match folder.file_name().and_then(OsStr::to_str) {
            Some("bin") => paths.extend(BESIDE_BIN.iter().map(|name| parent.join(name))),
            // These hold only scripts and links, which lead into a version manager's folder or `node_modules`.
            Some("shims" | ".bin") => paths.push(parent.to_owned()),
            _ => {}
        }
        paths.push(folder);
    }
    // A careless `PATH` must not open the home folder.
    paths.retain(|path| !home.as_ref().is_some_and(|home| home.starts_with(path)) && path != Path::new("/"));
    paths
}

/// The files that git takes the user's and the system's settings from.
pub struct GitConfig {
    pub files: Vec<PathBuf>,
    /// The list of what git ignores in every repository.
    pub excludes: Option<PathBuf>,
}

impl GitConfig {
    pub fn read(git: &Git, cwd: &Path, env: &Env, stop: Stop) -> io::Result<Self> {
        let listed = git.output(cwd, &["config", "-z", "--list", "--show-scope", "--show-origin"], b"", stop)?;
        let mut files: Vec<_> = ["attributes", "ignore"].iter().filter_map(|name| git.user_file(name)).collect();
        let mut excludes = git.user_file("ignore");
        let expand = |path: &[u8]| {
            let path = Path::new(OsStr::from_bytes(path));
            path.strip_prefix("~")
                .ok()
                .zip(path_in(env, "HOME"))
                .map_or_else(|| cwd.join(path), |(rest, home)| home.join(rest))
        };
        let fields: Vec<&[u8]> = listed.split(|&byte| byte == 0).collect();
        // A repository's own config could name any file on the machine.
        for [_, origin, setting] in
            fields.as_chunks::<3>().0.iter().filter(|[scope, ..]| matches!(*scope, b"global" | b"system"))
        {
            files.extend(origin.strip_prefix(b"file:").map(expand));
            files.extend(setting.strip_prefix(b"core.attributesfile\n").map(expand));
            files.extend(setting.strip_prefix(b"core.hookspath\n").map(expand));
            excludes = setting.strip_prefix(b"core.excludesfile\n").map(expand).or(excludes);
        }
        files.dedup();
        Ok(Self { files, excludes })
    }
}

/// The real path of `path`, and each link on the way there. Empty if nothing is there.
pub fn with_links(path: &Path) -> Vec<PathBuf> {
    let Ok(real) = path.canonicalize() else { return Vec::new() };
    let mut found = Vec::new();
    if real != path {
        for link in path.ancestors() {
            let Ok(target) = fs::read_link(link) else { continue };
            let Some((Ok(folder), name)) = link.parent().map(Path::canonicalize).zip(link.file_name()) else {
                continue;
            };
            found.push(folder.join(name));
            // The last is where this link leads, of which only the part that `path` names is wanted.
            let mut further = with_links(&folder.join(target));
            further.pop();
            found.extend(further);
        }
    }
    found.push(real);
    found
}
