//! A throwaway repository, for the questions that must not depend on the user's.
//!
//! After a turn the user's `.git` may be damaged, or its config may name any program. This one has our config only.

use std::collections::HashMap;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use tempfile::TempDir;

use super::content::{ObjectFormat, ObjectId};
use super::store::{self, Purpose};
use crate::fs::open_regular;
use crate::git::{Git, Repository, Stop};

const CONFIG: &str = "\
[core]
repositoryformatversion = 1
excludesFile = .git/ignore
attributesFile = /dev/null
protectNTFS = false
protectHFS = false
compression = 1
fsync = none
[fastimport]
unpackLimit = 0
[extensions]
";

pub struct Scratch {
    pub git: Git,
    folder: TempDir,
}

impl Scratch {
    /// In the first of `places` that has room, since the turn may have filled a disk.
    pub fn create(git: &Git, places: &[PathBuf], format: ObjectFormat) -> io::Result<Self> {
        store::in_first(places, |place| Self::create_in(git, place, format))
    }

    fn create_in(git: &Git, place: &Path, format: ObjectFormat) -> io::Result<Self> {
        let git = git.without_config().with_variable("GIT_DIR", ".git").with_variable("GIT_WORK_TREE", ".");
        let scratch = Self { git, folder: store::create(place, Purpose::Scratch)? };
        for folder in [".git/objects", ".git/refs"] {
            store::create_folders(&scratch.top().join(folder))?;
        }
        let extensions = match format {
            ObjectFormat::Sha1 => "",
            ObjectFormat::Sha256 => "objectFormat = sha256\n",
        };
        scratch.write(Path::new(".git/HEAD"), b"ref: refs/heads/main\n")?;
        scratch.write(Path::new(".git/config"), [CONFIG, extensions].concat().as_bytes())?;
        Ok(scratch)
    }

    /// A stand-in for the git folder of `repository`, with copies of the files that git reads to list a split index.
    /// Git sets the time of a shared index whenever it reads one.
    pub fn for_split_index(git: &Git, places: &[PathBuf], repository: &Repository) -> io::Result<Option<Self>> {
        let mut names = fs::read_dir(&repository.git_folder)?
            .map(|entry| Ok(entry?.file_name()))
            .collect::<io::Result<Vec<_>>>()?;
        names.retain(|name| name.as_bytes().starts_with(b"sharedindex."));
        if names.is_empty() {
            return Ok(None);
        }
        let scratch = Self::create(git, places, ObjectFormat::default())?;
        for name in names.into_iter().chain(["index".into(), "HEAD".into()]) {
            let (mut original, _) = open_regular(&repository.git_folder.join(&name))?;
            io::copy(&mut original, &mut fs::File::create(scratch.top().join(".git").join(name))?)?;
        }
        scratch.write(Path::new(".git/commondir"), repository.common_folder.as_os_str().as_bytes())?;
        Ok(Some(scratch))
    }

    pub fn top(&self) -> &Path {
        self.folder.path()
    }

    pub fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let path = self.top().join(path);
        store::with_folders(&path, || fs::write(&path, bytes))
    }

    /// Reads blobs from another repository's `objects` folder. One that is missing there is left out.
    pub fn read_blobs(self, objects: &Path, ids: &[ObjectId], stop: Stop) -> io::Result<HashMap<ObjectId, Vec<u8>>> {
        let ours = self.top().join(".git/objects");
        fs::remove_dir(&ours)?;
        symlink(objects, &ours)?;
        let input: String = ids.iter().map(|id| format!("{id}\n")).collect();
        let args = ["cat-file", "--buffer", "--batch=%(objectsize)"];
        let output = self.git.output(self.top(), &args, input.as_bytes(), stop)?;

        // Each answer is `SIZE\nCONTENT\n`, or `ID missing\n`.
        let mut rest = output.as_slice();
        let mut blobs = HashMap::new();
        for id in ids {
            let Some(end) = memchr::memchr(b'\n', rest) else { break };
            let size = String::from_utf8_lossy(&rest[..end]).parse::<usize>();
            rest = &rest[end + 1..];
            let Ok(size) = size else { continue };
            let Some((answer, after)) = rest.split_at_checked(size + 1) else { break };
            blobs.insert(*id, answer[..size].to_vec());
            rest = after;
        }
        Ok(blobs)
    }
}
