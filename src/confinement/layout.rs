//! Turns a policy into the rules for its commands.

use std::collections::BTreeSet;
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use agent_dispatch_launcher::protocol::{FALLBACK_PROGRAMS, Level, Ready, Tier};
use agent_dispatch_launcher::rules::{Access, Rules};

use super::caches::{self, Caches};
use super::environment::add_git_setting;
use super::git_folders::GitFolders;
use super::hidden::HiddenSecrets;
use super::readable::{self, GitConfig, SYSTEM_SECRETS, with_links};
use super::work_folder::WorkFolder;
use super::{Env, Request, RunFolder};
use crate::git::{Git, Repository, Stop};
use crate::policy::{PROTECTED_NAMES, Policy, Scope, ToolIntent};
use crate::secrets::Inventory;

const TMP: &str = "/tmp";
const SHARED_MEMORY: &str = "/dev/shm";

/// Each entry of the real `/tmp` takes a mount. Of a fuller one, a command sees only the entries that it names.
const MOST_TMP_ENTRIES: usize = 100;

/// What must be known before the launcher starts.
pub struct Survey {
    level: Level,
    repository: Option<Repository>,
    git_folders: GitFolders,
    caches: Caches,
}

impl Survey {
    pub fn take(folder: &RunFolder, request: &Request) -> io::Result<Self> {
        let (level, cwd) = (request.level, request.policy.cwd());
        let mut survey =
            Self { level, repository: None, git_folders: GitFolders::default(), caches: Caches::default() };
        if level.confine_writes {
            survey.repository = Repository::find(cwd)?;
            survey.git_folders = survey.repository.as_ref().map(GitFolders::find).transpose()?.unwrap_or_default();
        }
        if level.confine_writes && request.policy.has(ToolIntent::Shell) {
            survey.caches = Caches::find(request.env, &[cwd, folder.path()]);
        }
        Ok(survey)
    }

    pub fn overlays(&self) -> Vec<PathBuf> {
        if self.level.protect_caches { self.caches.tools.clone() } else { Vec::new() }
    }

    pub fn guarded(&self) -> Vec<PathBuf> {
        let GitFolders { own, of_submodules, of_other_work_trees, .. } = &self.git_folders;
        [own.as_slice(), of_submodules, of_other_work_trees].concat()
    }
}

pub struct Layout {
    survey: Survey,
    ready: Ready,
    run_folder: PathBuf,
    pub work_folder: WorkFolder,
    /// What holds for every agent of the run.
    common: Rules,
    /// Real paths and links that every agent can read.
    readable: BTreeSet<PathBuf>,
    secrets: Option<HiddenSecrets>,
    /// What a shell may write under each scope, during this turn.
    by_scope: Vec<(Scope, Rules)>,
}

impl Layout {
    /// Adds to `env` what the rules call for.
    pub fn new(
        survey: Survey,
        folder: &RunFolder,
        request: &Request,
        ready: Ready,
        env: &mut Env,
        stop: Stop,
    ) -> io::Result<Self> {
        let cwd = request.policy.cwd();
        let top = survey.repository.as_ref().map_or(cwd, |repository| &repository.top).to_owned();
        // The host runs this git, so it must not be one that a command could replace.
        let git = Git::find_where(request.env, |program| !program.starts_with(&top));
        let mut layout = Self {
            work_folder: WorkFolder::new(request.policy, ready.tier, git.as_ref(), survey.repository.as_ref()),
            common: Rules::new(Access::Write),
            readable: BTreeSet::new(),
            secrets: None,
            by_scope: Vec::new(),
            run_folder: folder.path().to_owned(),
            survey,
            ready,
        };
        if ready.tier == Tier::Unconfined {
            return Ok(layout);
        }
        layout.common = Rules::new(if request.level.confine_reads { Access::Hidden } else { Access::Read });
        layout.common.set(folder.temp_folder(), Access::Write);
        layout.make_private(Path::new(TMP), "slash-tmp")?;
        let hidden = request.hidden.iter().filter_map(|path| path.canonicalize().ok());
        hidden.filter(|_| ready.tier.can_subtract()).for_each(|path| layout.common.set(path, Access::Hidden));

        let policy = request.policy;
        let named =
            [policy.read_paths(), policy.write_paths(), request.readable, &layout.survey.git_folders.writable].concat();
        named.iter().chain([&top, &folder.path().join(FALLBACK_PROGRAMS)]).for_each(|path| layout.allow_read(path));
        if request.level.confine_reads {
            layout.confine_reads(request, git, env, stop)?;
        }
        if policy.has(ToolIntent::Shell) {
            // Otherwise switching to a remote's branch writes git's config, and stops halfway when it cannot.
            add_git_setting(env, "branch.autoSetupMerge", "false");
        }
        layout.place_caches(&folder.temp_folder(), env)?;
        Ok(layout)
    }

    /// Puts the run's folder `name` in the place of `path`, where there are mounts.
    fn make_private(&mut self, path: &Path, name: &str) -> io::Result<()> {
        if self.ready.tier == Tier::LandlockAndMounts {
            let folder = self.run_folder.join(name);
            fs::create_dir_all(&folder)?;
            // As on the real `/tmp`, for a server that root starts as another user.
            fs::set_permissions(folder, Permissions::from_mode(0o1777))?;
            self.common.set(path, Access::Private(name.to_owned()));
        }
        Ok(())
    }

    fn confine_reads(&mut self, request: &Request, git: Option<Git>, env: &mut Env, stop: Stop) -> io::Result<()> {
        self.make_private(Path::new(SHARED_MEMORY), "shm")?;
        let system_secrets = SYSTEM_SECRETS.iter().filter_map(|path| Path::new(path).canonicalize().ok());
        system_secrets.for_each(|path| self.common.set(path, Access::Hidden));
        readable::toolchains(request.env).iter().for_each(|path| self.allow_read(path));

        let config =
            git.as_ref().map(|git| GitConfig::read(git, request.policy.cwd(), request.env, stop)).transpose()?;
        config.iter().flat_map(|config| &config.files).for_each(|path| self.allow_read(path));
        let excludes_file = self.run_folder.join("git-excludes");
        let user_excludes = config.and_then(|config| config.excludes);
        self.secrets = Some(HiddenSecrets::new(git, excludes_file.clone(), user_excludes.as_deref())?);
        add_git_setting(env, "core.excludesFile", &excludes_file.to_string_lossy());
        self.allow_read(&excludes_file);
        Ok(())
    }

    /// Makes the caches readable, and finds tools somewhere else to write where the real ones must not be.
    fn place_caches(&mut self, temp_folder: &Path, env: &mut Env) -> io::Result<()> {
        let Caches { general, tools, is_incomplete } = &self.survey.caches;
        let is_protected = self.survey.level.protect_caches;
        if *is_incomplete || is_protected && !self.ready.has_overlays {
            caches::redirect(env, &temp_folder.join("cache"));
        }
        self.readable.extend(tools.iter().cloned());
        match general.first().cloned() {
            Some(general) if is_protected => self.make_private(&general, "cache"),
            _ => Ok(()),
        }
    }

    pub fn allow_read(&mut self, path: &Path) {
        self.readable.extend(with_links(path));
    }

    /// The next command gets a new list of the files outside the scope.
    pub fn end_turn(&mut self) {
        self.work_folder.end_turn();
        self.by_scope.clear();
    }

    pub fn rules(&mut self, policy: &Policy, secrets: &Inventory, stop: Stop) -> io::Result<Rules> {
        if self.ready.tier == Tier::Unconfined || !policy.has(ToolIntent::Shell) {
            return self.with_reads(self.common.clone(), secrets, stop);
        }
        let known = self.by_scope.iter().find(|(scope, _)| scope == policy.scope());
        let rules = match known {
            Some((_, rules)) => rules.clone(),
            None => {
                let rules = self.writes(policy, stop)?;
                self.by_scope.push((policy.scope().clone(), rules.clone()));
                rules
            }
        };
        self.with_reads(rules, secrets, stop)
    }

    fn with_reads(&mut self, mut rules: Rules, secrets: &Inventory, stop: Stop) -> io::Result<Rules> {
        let is_seen = |rules: &Rules, path: &Path| matches!(rules.access(path), Access::Read | Access::Write);
        for path in &self.readable {
            if !is_seen(&rules, path) && rules.paths.get(path) != Some(&Access::Hidden) {
                rules.set(path, Access::Read);
            }
        }
        if let Some(hidden) = &mut self.secrets {
            let seen: Vec<&Path> =
                secrets.files().iter().map(PathBuf::as_path).filter(|path| is_seen(&rules, path)).collect();
            hidden.among(&seen, stop)?.into_iter().for_each(|path| rules.set(path, Access::Hidden));
        }
        Ok(rules)
    }

    /// What a shell under `policy` may write.
    fn writes(&mut self, policy: &Policy, stop: Stop) -> io::Result<Rules> {
        let mut rules = self.common.clone();
        let Survey { level, caches, .. } = &self.survey;
        if !level.protect_caches {
            caches.general.iter().for_each(|folder| rules.set(folder, Access::Write));
        }
        if !level.protect_caches || self.ready.has_overlays {
            caches.tools.iter().for_each(|folder| rules.set(folder, Access::Write));
        }
        if !level.confine_reads {
            rules.set(Path::new(SHARED_MEMORY).canonicalize().unwrap_or(SHARED_MEMORY.into()), Access::Write);
        }
        for path in policy.write_paths() {
            self.work_folder.grant(&mut rules, path);
        }
        self.work_folder.open(&mut rules, policy.scope(), stop)?;

        let GitFolders { writable, own, of_submodules, .. } = &self.survey.git_folders;
        for folder in writable {
            rules.set(folder, Access::Write);
        }
        if self.ready.tier.can_subtract() {
            let strictly = if self.survey.level.protect_caches { of_submodules.as_slice() } else { &[] };
            let settings = PROTECTED_NAMES.iter().filter(|&&name| name != ".git").map(|name| policy.cwd().join(name));
            let settings = settings.filter(|path| path.symlink_metadata().is_ok());
            for path in own.iter().chain(strictly).cloned().chain(settings).chain([self.run_folder.clone()]) {
                if rules.can_write(&path) {
                    rules.set(path, Access::Read);
                }
            }
        }
        Ok(rules)
    }

    /// Shows the entries of the real `/tmp` in the private one, read-only.
    pub fn show_real_tmp(&self, rules: &mut Rules, command: &str, env: &[(String, String)]) {
        if rules.elsewhere != Access::Read || !matches!(rules.access(Path::new(TMP)), Access::Private(_)) {
            return;
        }
        let mut entries: Vec<PathBuf> =
            fs::read_dir(TMP).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
        if entries.len() > MOST_TMP_ENTRIES {
            let mut texts: Vec<&str> = rules.paths.keys().filter_map(|path| path.to_str()).collect();
            texts.extend(env.iter().map(|(_, value)| value.as_str()).chain([command]));
            let named = texts.into_iter().filter(|text| text.contains(TMP)).collect::<Vec<_>>().join("\0");
            entries.retain(|entry| entry.to_str().is_some_and(|entry| named.contains(entry)));
        }
        for entry in entries {
            rules.paths.entry(entry).or_insert(Access::Read);
        }
    }
}
