//! The questions put to a user's repository before a turn.
//!
//! Only commands that read the config, the index and objects are used. `git status` and `git diff` would run the filters
//! that the config names, and the agent may have written that config in an earlier turn.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::content::{ObjectFormat, ObjectId};
use super::scratch::Scratch;
use super::tracked::Tracked;
use super::walk::Stamp;
use crate::fs::{if_present, open_regular};
use crate::git::{Git, Repository, Stop, heed};
use crate::parallel;

/// What may make a checked-out file differ from its blob.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Conversion {
    None,
    /// It only ever adds or drops carriage returns, so a file of its blob's size is the same as its blob.
    LineEndings,
    /// A filter such as Git LFS, `ident`, or another encoding.
    Filter,
}

#[derive(Clone, Default)]
pub struct Settings {
    pub format: ObjectFormat,
    pub ignores_case: bool,
    /// `info/exclude`, then `core.excludesFile`.
    pub exclude_files: Vec<PathBuf>,
    converts_line_endings: bool,
    /// Whether there is an attributes file outside the work folder.
    inherits_attributes: bool,
}

/// The part of the work folder that one repository covers, or that none does.
pub struct WorkTree {
    /// Where it starts, relative to the work folder. Empty but for a submodule or another nested repository.
    pub base: PathBuf,
    /// The absolute path of the repository's top, which may be above the work folder.
    pub top: PathBuf,
    /// From `top` down to the work folder.
    prefix: PathBuf,
    pub repository: Option<Repository>,
    pub settings: Settings,
    pub tracked: Tracked,
    /// What git reads in place of the repository's own git folder, if that has a split index.
    stand_in: Option<Scratch>,
}

impl WorkTree {
    /// With nothing tracked, until [`Self::ask`] has been called.
    pub fn new(root: &Path, base: &Path, repository: Option<Repository>) -> Self {
        let top = repository.as_ref().map_or(root, |repository| &repository.top).to_owned();
        let prefix = root.strip_prefix(&top).unwrap_or(Path::new("")).to_owned();
        Self {
            base: base.to_owned(),
            top,
            prefix,
            repository,
            settings: Settings::default(),
            tracked: Tracked::default(),
            stand_in: None,
        }
    }

    /// The path in the repository of `path`, which is relative to the work folder.
    pub fn path_from_top(&self, path: &Path) -> PathBuf {
        self.prefix.join(path.strip_prefix(&self.base).unwrap_or(path))
    }

    /// Fills in as much of `settings` and `tracked` as git can tell.
    pub fn ask(&mut self, git: &Git, places: &[PathBuf], stop: Stop) -> io::Result<()> {
        let Some(repository) = &self.repository else { return Ok(()) };
        self.stand_in = Scratch::for_split_index(git, places, repository)?;
        let (settings, tracked) =
            parallel::join(|| self.read_settings(git, repository, stop), || self.list_tracked(git, repository, stop));
        self.settings = settings?;
        self.tracked = tracked?;
        Ok(())
    }

    /// Runs git where this tree starts. Naming the repository keeps git from settling on another.
    fn locate(&self, git: &Git) -> (Git, PathBuf) {
        let top = "./".to_owned() + &"../".repeat(self.prefix.iter().count());
        let git_folder = self.stand_in.as_ref().map_or(Path::new(&top), Scratch::top).join(".git");
        let git = git.with_variable("GIT_DIR", &git_folder.to_string_lossy()).with_variable("GIT_WORK_TREE", &top);
        (git, self.top.join(&self.prefix))
    }

    fn read_settings(&self, git: &Git, repository: &Repository, stop: Stop) -> io::Result<Settings> {
        let (git, folder) = self.locate(git);
        let config = |kind: &str, keys: &str| -> io::Result<HashMap<Vec<u8>, Vec<u8>>> {
            let output = git.matches(&folder, &["config", "-z", kind, "--get-regexp", keys], b"", stop)?;
            let pairs = fields(&output).filter_map(|pair| Some(pair.split_at(memchr::memchr(b'\n', pair)?)));
            Ok(pairs.map(|(key, value)| (key.to_vec(), value[1..].to_vec())).collect())
        };
        let words = config("--type=bool-or-str", r"^(core\.(autocrlf|ignorecase)|extensions\.objectformat)$")?;
        let word = |key: &str| words.get(key.as_bytes()).map(Vec::as_slice);
        let files = config("--type=path", r"^core\.(attributes|excludes)file$")?;
        let file = |key: &str, default: &str| match files.get(key.as_bytes()) {
            Some(path) => Some(self.top.join(OsStr::from_bytes(path))),
            None => git.user_file(default),
        };

        let info = repository.common_folder.join("info");
        let above = self.prefix.ancestors().skip(1).map(|folder| self.top.join(folder).join(".gitattributes"));
        let mut attributes = above.chain(file("core.attributesfile", "attributes")).chain([info.join("attributes")]);
        Ok(Settings {
            format: match word("extensions.objectformat") {
                Some(b"sha256") => ObjectFormat::Sha256,
                _ => ObjectFormat::Sha1,
            },
            ignores_case: word("core.ignorecase") == Some(b"true"),
            exclude_files: [info.join("exclude")].into_iter().chain(file("core.excludesfile", "ignore")).collect(),
            converts_line_endings: word("core.autocrlf").is_some_and(|value| value != b"false"),
            inherits_attributes: attributes.any(|path| !matches!(if_present(fs::metadata(path)), Ok(None))),
        })
    }

    fn list_tracked(&self, git: &Git, repository: &Repository, stop: Stop) -> io::Result<Tracked> {
        let Some((_, index)) = if_present(open_regular(&repository.git_folder.join("index")))? else {
            return Ok(Tracked::default());
        };
        let (git, folder) = self.locate(git);
        // Not `diff-index`, which expands a sparse index in git 2.39.
        let like_diff_index = ["diff", "--cached", "--no-renames", "--ita-visible-in-index"];
        let staged = [&like_diff_index[..], &["--relative", "--ignore-submodules", "--name-only", "-z", "HEAD", "--"]];
        let staged = staged.concat();
        let mut list = vec!["ls-files", "--stage", "--debug", "-z"];
        if repository.git_folder.join("info/sparse-checkout").exists() {
            // Expanding a sparse index writes objects. The flag is new in git 2.35.
            list.push("--sparse");
        }
        let (staged, entries) =
            parallel::join(|| git.output(&folder, &staged, b"", stop), || git.output(&folder, &list, b"", stop));
        heed(stop)?;
        // With no commit, or none that can be read, git has nothing to give back.
        let staged: Option<HashSet<_>> = staged.as_deref().ok().map(|output| fields(output).collect());
        let is_committed = |path: &[u8]| staged.as_ref().is_some_and(|staged| !staged.contains(path));
        Tracked::parse(&entries?, &self.base, Stamp::from(index).modified, is_committed)
    }

    /// Whether any file could have a conversion. `has_attributes` says whether the work folder holds a `.gitattributes`.
    pub fn may_convert(&self, has_attributes: bool) -> bool {
        has_attributes || self.settings.inherits_attributes || self.settings.converts_line_endings
    }

    /// The conversion of each of `paths`.
    pub fn conversions(&self, git: &Git, paths: &[PathBuf], stop: Stop) -> io::Result<Vec<Conversion>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let least = if self.settings.converts_line_endings { Conversion::LineEndings } else { Conversion::None };
        let mut conversions = vec![least; paths.len()];
        let names: Vec<_> =
            paths.iter().map(|path| path.strip_prefix(&self.base).unwrap_or(path).as_os_str().as_bytes()).collect();
        let mut input = names.join(&0);
        input.push(0);
        let (git, folder) = self.locate(git);
        let output = git.output(&folder, &["check-attr", "--all", "--stdin", "-z"], &input, stop)?;

        // Three fields for each attribute that a path has, with the paths in the order asked.
        let mut position = 0;
        for &[path, attribute, value] in fields(&output).collect::<Vec<_>>().as_chunks().0 {
            let ahead = names[position..].iter().position(|name| *name == path);
            position +=
                ahead.ok_or_else(|| io::Error::other("git gave attributes of a path that was not asked for"))?;
            let conversion = match attribute {
                _ if value == b"unset" => Conversion::None,
                b"text" | b"eol" | b"crlf" => Conversion::LineEndings,
                b"filter" | b"ident" | b"working-tree-encoding" => Conversion::Filter,
                _ => Conversion::None,
            };
            conversions[position] = conversions[position].max(conversion);
        }
        Ok(conversions)
    }

    /// The size of each blob, or `None` for one that is missing.
    pub fn blob_sizes(&self, git: &Git, blobs: &[ObjectId], stop: Stop) -> io::Result<Vec<Option<u64>>> {
        if blobs.is_empty() {
            return Ok(Vec::new());
        }
        let (git, folder) = self.locate(git);
        let input: String = blobs.iter().map(|blob| format!("{blob}\n")).collect();
        let args = ["cat-file", "--buffer", "--batch-check=%(objectsize)"];
        let output = git.output(&folder, &args, input.as_bytes(), stop)?;
        Ok(String::from_utf8_lossy(&output).lines().map(|size| size.parse().ok()).collect())
    }
}

fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split_inclusive(|&byte| byte == 0).map(|field| &field[..field.len() - 1])
}
