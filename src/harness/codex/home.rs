//! A session's private files: a `CODEX_HOME` of its own, and the hooks' socket.
//!
//! `codex app-server` has no switch to ignore the user's config, rules, hooks and MCP servers, and it writes to that
//! config. In a home of its own it finds none of them. Links lead back to the login and the transcripts.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::process::PrivateFolder;

/// The link to the user's own `CODEX_HOME`. Every other link goes through it, so `scriptedModel` need replace only this.
const ACCOUNT: &str = "account";
const LOGIN: &str = "auth.json";
/// Without it, each start would first fetch the list of models.
const MODEL_CACHE: &str = "models_cache.json";
/// With the locks shared, Codex refuses a thread that another Codex is writing.
const TRANSCRIPT_FOLDERS: [&str; 2] = ["sessions", "thread-writer-locks"];
/// A socket's path may have 103 bytes on macOS, and ours add 27 to the temporary folder's.
const MAX_TEMPORARY_PATH_BYTES: usize = 70;

pub struct PrivateFiles {
    folder: PathBuf,
}

impl PrivateFiles {
    /// The files last as long as the folder that is returned with them.
    pub fn create(temporary: &Path) -> io::Result<(Self, PrivateFolder)> {
        let is_short = temporary.as_os_str().len() <= MAX_TEMPORARY_PATH_BYTES;
        let folder = PrivateFolder::create(if is_short { temporary } else { Path::new("/tmp") })?;
        let files = Self { folder: folder.path().to_owned() };
        fs::create_dir(files.temporary())?;
        Ok((files, folder))
    }

    pub fn socket(&self) -> PathBuf {
        self.folder.join("hook")
    }

    /// Codex's own `TMPDIR`. It complains of a home that lies under that.
    pub fn temporary(&self) -> PathBuf {
        self.folder.join("tmp")
    }

    /// Makes a home that stands for `account`, the user's own.
    pub fn make_home(&self, account: &Path, shares_login: bool) -> io::Result<PrivateHome> {
        let home = PrivateHome(self.folder.join("home"));
        fs::create_dir(&home.0)?;
        symlink(account, home.0.join(ACCOUNT))?;
        if shares_login {
            // Codex writes a refreshed token through the link, as it must: the old one no longer works.
            home.share(LOGIN)?;
            home.share(MODEL_CACHE)?;
        }
        Ok(home)
    }
}

pub struct PrivateHome(PathBuf);

impl PrivateHome {
    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn has_login(&self) -> bool {
        self.0.join(LOGIN).is_file()
    }

    /// Call this once Codex has started. It would otherwise index every transcript first, at 2.5 s a thousand.
    pub fn share_transcripts(&self) -> io::Result<()> {
        let account = fs::read_link(self.0.join(ACCOUNT))?;
        for name in TRANSCRIPT_FOLDERS {
            fs::create_dir_all(account.join(name))?;
            self.share(name)?;
        }
        Ok(())
    }

    fn share(&self, name: &str) -> io::Result<()> {
        symlink(Path::new(ACCOUNT).join(name), self.0.join(name))
    }
}
