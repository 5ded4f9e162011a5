//! The folder that a run's confinement keeps its things in.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use agent_dispatch_launcher::protocol::{FALLBACK_PROGRAMS, SHELL};
use rustix::fs::{Access, access};

use super::{Env, Unavailable};
use crate::process::PrivateFolder;

/// Commands make Unix sockets in their `$TMPDIR`, and a socket's whole path has room for about 100 bytes.
const LONGEST_PARENT: usize = 32;

const TEMP: &str = "tmp";

pub struct RunFolder {
    folder: PrivateFolder,
    launcher: PathBuf,
}

impl RunFolder {
    /// Makes the folder in `env`'s `TMPDIR`, or in `/tmp` if that path is long.
    pub fn create(launcher: &Path, env: &Env) -> Result<Self, Unavailable> {
        let real_launcher = runnable(launcher);
        let launcher = real_launcher.map_err(|cause| Unavailable::Launcher { path: launcher.to_owned(), cause })?;
        let create = || {
            let folder = private_folder(env)?;
            symlink(&launcher, folder.path().join(SHELL))?;
            fs::create_dir(folder.path().join(TEMP))?;
            fs::create_dir(folder.path().join(FALLBACK_PROGRAMS))?;
            Ok(folder)
        };
        Ok(Self { folder: create().map_err(Unavailable::Folder)?, launcher })
    }

    /// What the CLI should run as its shell.
    pub fn shell(&self) -> PathBuf {
        self.path().join(SHELL)
    }

    /// The commands' `$TMPDIR`. The path is the same for them as for the host.
    pub fn temp_folder(&self) -> PathBuf {
        self.path().join(TEMP)
    }

    pub(super) fn path(&self) -> &Path {
        self.folder.path()
    }

    pub(super) fn launcher(&self) -> &Path {
        &self.launcher
    }
}

/// The real path of the launcher. `pnpm pack` drops the executable bit of any file that is not a `bin`, so it is put back.
fn runnable(launcher: &Path) -> io::Result<PathBuf> {
    let launcher = launcher.canonicalize()?;
    if access(&launcher, Access::EXEC_OK).is_err() {
        fs::set_permissions(&launcher, Permissions::from_mode(0o755))?;
        access(&launcher, Access::EXEC_OK)?;
    }
    Ok(launcher)
}

fn private_folder(env: &Env) -> io::Result<PrivateFolder> {
    let create_in = |parent: &Path| PrivateFolder::create(&parent.canonicalize()?);
    let Some(wanted) = env.get("TMPDIR").filter(|path| !path.is_empty()) else { return create_in(Path::new("/tmp")) };
    let wanted = Path::new(wanted).canonicalize()?;
    if wanted.as_os_str().len() > LONGEST_PARENT
        && let Ok(folder) = create_in(Path::new("/tmp"))
    {
        return Ok(folder);
    }
    create_in(&wanted)
}
