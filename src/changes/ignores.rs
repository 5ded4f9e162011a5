//! Git's ignore rules.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::content::{self, Hash};

/// Rules past this much of a file are not applied, which can only make more files count.
const MAX_RULE_BYTES: u64 = 256 << 10;

/// The rules in force in a folder, outermost first.
#[derive(Clone, Default)]
pub struct Ignores(Vec<Arc<Gitignore>>);

impl Ignores {
    /// Adds the rules in `file`, which apply under `folder`.
    pub fn add(&mut self, folder: &Path, file: &Path) {
        let Some(bytes) = content::read(file, MAX_RULE_BYTES) else { return };
        let mut builder = GitignoreBuilder::new(folder);
        for line in String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').lines() {
            // Git, too, passes over a rule that it cannot read.
            builder.add_line(None, line).ok();
        }
        self.0.extend(builder.build().ok().filter(|rules| !rules.is_empty()).map(Arc::new));
    }

    pub fn matches(&self, path: &Path, is_folder: bool) -> bool {
        let mut verdicts = self.0.iter().rev().map(|rules| rules.matched(path, is_folder));
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }
}

pub struct Repository {
    pub top: PathBuf,
    pub git_folder: PathBuf,
}

impl Repository {
    pub fn around(folder: &Path) -> Option<Self> {
        let top = folder.ancestors().find(|top| top.join(".git").exists())?;
        // In a linked work tree or a submodule, `.git` is a file that says where the folder is.
        let git_folder = pointed_at(top, ".git", "gitdir: ").unwrap_or_else(|| top.join(".git"));
        Some(Self { top: top.to_owned(), git_folder })
    }

    /// The folder that all work trees of the repository share.
    fn common_folder(&self) -> PathBuf {
        pointed_at(&self.git_folder, "commondir", "").unwrap_or_else(|| self.git_folder.clone())
    }

    pub fn hash(&self) -> Hash {
        let config = content::read(&self.common_folder().join("config"), MAX_RULE_BYTES).unwrap_or_default();
        // As `git init` and `git clone` write it.
        if memchr::memmem::find(&config, b"objectformat = sha256").is_some() { Hash::Sha256 } else { Hash::Sha1 }
    }
}

fn pointed_at(folder: &Path, file: &str, label: &str) -> Option<PathBuf> {
    let text = String::from_utf8(content::read(&folder.join(file), 4096)?).ok()?;
    Some(folder.join(text.strip_prefix(label)?.trim_end()))
}

/// The rules that reach `root` from outside it: the user's, the repository's, and those of the folders above.
pub fn inherited(repository: Option<&Repository>, root: &Path) -> Ignores {
    let mut ignores = Ignores::default();
    let Some(repository @ Repository { top, .. }) = repository else { return ignores };
    if let Some(file) = ignore::gitignore::gitconfig_excludes_path().and_then(|file| file.canonicalize().ok()) {
        ignores.add(top, &file);
    }
    ignores.add(top, &repository.common_folder().join("info/exclude"));
    let above: Vec<_> = root.ancestors().skip(1).take_while(|folder| folder.starts_with(top)).collect();
    above.iter().rev().for_each(|folder| ignores.add(folder, &folder.join(".gitignore")));
    ignores
}
