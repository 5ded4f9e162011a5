//! What stays the same for all the turns of a session: the work folder, what may be written there, git and the store.

use std::path::{Path, PathBuf};
use std::{fs, io};

use indexmap::IndexMap;
use tempfile::TempDir;

use super::store::{self, Purpose};
use super::walk::Walk;
use crate::git::Git;
use crate::policy::{Policy, Scope, paths};

/// How far beyond the scope a mistaken write could go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// Each write is judged before it happens.
    Scope,
    /// Commands are confined, which may hold them only to the folders that the scope lies in.
    ScopeFolders,
    /// Commands are not confined.
    WorkFolder,
}

pub struct Request<'a> {
    pub policy: &'a Policy,
    pub reach: Reach,
    /// The commands' environment. It gives git, and the user's git config.
    pub env: &'a IndexMap<String, String>,
    /// `$XDG_STATE_HOME`, or its default.
    pub state_home: Option<&'a Path>,
    pub temp_folder: &'a Path,
    /// Files and folders that never count, such as the run's log.
    pub exclude: &'a [PathBuf],
    /// The same for every name in a folder that starts as the last name of one of these does.
    pub exclude_starting: &'a [PathBuf],
}

pub struct Site {
    pub walk: Walk,
    pub scope: Scope,
    /// Folders, relative to the work folder, in which a command could write outside the scope.
    exposed: Vec<PathBuf>,
    pub git: Option<Git>,
    /// Where the store may be, best first.
    pub places: Vec<PathBuf>,
}

impl Site {
    pub fn new(request: &Request) -> Self {
        let (root, scope) = (request.policy.cwd(), request.policy.scope());
        let relative = |path: &PathBuf| Some(paths::resolve(root, path)?.strip_prefix(root).ok()?.to_owned());
        let folder_of = |fixed: &str| Some(Path::new(fixed).ancestors().find(|it| root.join(it).is_dir())?.to_owned());
        let mut exposed: Vec<_> = match request.reach {
            Reach::Scope => Vec::new(),
            Reach::ScopeFolders => scope.fixed_parts().filter_map(folder_of).collect(),
            Reach::WorkFolder => vec![PathBuf::new()],
        };
        for path in request.policy.write_paths() {
            exposed.extend(if root.starts_with(path) { Some(PathBuf::new()) } else { relative(path) });
        }
        let mut places = store::places(request.state_home, request.temp_folder);
        let excluded = request.exclude.iter().chain(&places).filter_map(relative).collect();
        let excluded_starts = request.exclude_starting.iter().filter_map(relative).collect();
        let walk = Walk { root: root.to_owned(), excluded, excluded_starts };
        // An agent may have left a program of that name in the work folder, in this run or an earlier one.
        let git = Git::find_where(request.env, |program| !program.starts_with(root));
        let mut site = Self { walk, scope: scope.clone(), exposed, git, places: Vec::new() };

        // A store that the turn could delete is the last choice.
        let is_writable = |path: &Path| path.strip_prefix(root).is_ok_and(|path| site.may_write(path));
        places.sort_by_key(|place| paths::resolve(root, place).is_some_and(|real| is_writable(&real.join("any"))));
        site.places = places;
        site
    }

    /// Whether the turn could overwrite `file`.
    pub fn may_write(&self, file: &Path) -> bool {
        self.may_write_outside_scope(file) || self.scope.contains(file)
    }

    /// Whether a command could write `path`, or something in it, whatever the scope says.
    pub fn may_write_outside_scope(&self, path: &Path) -> bool {
        self.exposed.iter().any(|folder| path.starts_with(folder) || folder.starts_with(path))
    }

    /// A new folder in the first place that has room.
    pub fn create_folder(&self, purpose: Purpose) -> io::Result<TempDir> {
        store::in_first(&self.places, |place| {
            let folder = store::create(place, purpose)?;
            if place.canonicalize()?.starts_with(&self.walk.root) {
                // Or else `git add -A` would commit the copies of ignored files.
                fs::write(place.join(".gitignore"), "*\n")?;
            }
            Ok(folder)
        })
    }
}
