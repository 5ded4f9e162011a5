//! Tests of the rules, with no launcher. `__test__/confinement` has the kernel enforce them.

use std::fs;
use std::os::unix::fs::symlink;

use agent_dispatch_launcher::rules::Access;
use tempfile::TempDir;

use super::layout::Survey;
use super::*;
use crate::git::Git;
use crate::policy::{PolicyOptions, ToolIntent};

const MOUNTS: Tier = Tier::LandlockAndMounts;
const NEVER: Stop = &|| false;

/// A home folder and a repository `work`.
struct World {
    _folder: TempDir,
    root: PathBuf,
    env: Env,
}

/// The rules of a run, and the variables that go with them.
struct Planned {
    rules: Rules,
    env: Env,
    folder: RunFolder,
    layout: Layout,
    policy: Policy,
    secrets: Inventory,
    root: PathBuf,
}

impl World {
    fn new(ignored: &str, tracked: &[&str], untracked: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let home = root.join("home").display().to_string();
        let env = [("PATH", std::env::var("PATH").unwrap()), ("HOME", home), ("GIT_CONFIG_NOSYSTEM", "1".to_owned())];
        let world = Self { _folder: folder, root, env: env.map(|(name, value)| (name.to_owned(), value)).into() };
        world.write("home/notes", "");
        world.write("work/.gitignore", ignored);
        tracked.iter().for_each(|path| world.write(&format!("work/{path}"), "API_TOKEN=made-up-1234"));
        world.git(&["init", "-q"]);
        world.git(&["add", "-Af"]);
        untracked.iter().for_each(|path| world.write(&format!("work/{path}"), "API_TOKEN=made-up-1234"));
        world
    }

    fn write(&self, path: &str, content: &str) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    fn git(&self, args: &[&str]) {
        Git::find_where(&self.env, |_| true).unwrap().output(&self.root.join("work"), args, b"", NEVER).unwrap();
    }

    fn options(&self, scope: &[&str]) -> PolicyOptions {
        PolicyOptions {
            cwd: self.root.join("work"),
            tool_intents: vec![ToolIntent::WriteRepo, ToolIntent::Shell],
            write_scope: Some(scope.iter().map(|&glob| glob.to_owned()).collect()),
            ..PolicyOptions::default()
        }
    }

    fn plan(&self, tier: Tier, level: Level, scope: &[&str]) -> Planned {
        self.plan_with(tier, level, self.options(scope))
    }

    fn plan_with(&self, tier: Tier, level: Level, options: PolicyOptions) -> Planned {
        let policy = Policy::new(options, Some(&self.root.join("home"))).unwrap();
        let secrets = Inventory::find(&policy, &self.env, &[], NEVER).unwrap();
        let request = Request {
            policy: &policy,
            level,
            is_optional: false,
            env: &self.env,
            secrets: &secrets,
            loads_startup_files: false,
            readable: &[],
            hidden: &[],
        };
        let folder = RunFolder::create(Path::new("/bin/sh"), &self.env).unwrap();
        let ready = Ready { tier, has_overlays: tier == MOUNTS, confines_signals: true };
        let mut env = environment::for_commands(&request, &folder, Path::new("/bin/bash"));
        let survey = Survey::take(&folder, &request).unwrap();
        let mut layout = Layout::new(survey, &folder, &request, ready, &mut env, NEVER).unwrap();
        let rules = layout.rules(&policy, &secrets, NEVER).unwrap();
        Planned { rules, env, folder, layout, policy, secrets, root: self.root.clone() }
    }
}

impl Planned {
    #[track_caller]
    fn assert_writes(&self, allowed: &[&str], refused: &[&str]) {
        let can_write = |path: &&&str| self.rules.can_write(&self.root.join(path));
        assert_eq!(allowed.iter().chain(refused).filter(can_write).copied().collect::<Vec<_>>(), allowed);
    }

    #[track_caller]
    fn assert_reads(&self, allowed: &[&str], refused: &[&str]) {
        let can_read = |path: &&&str| matches!(self.rules.access(&self.root.join(path)), Access::Read | Access::Write);
        assert_eq!(allowed.iter().chain(refused).filter(can_read).copied().collect::<Vec<_>>(), allowed);
    }
}

#[test]
fn a_read_only_agent_writes_only_the_temporary_folder() {
    let world = World::new("", &[], &[]);
    let options = PolicyOptions { tool_intents: vec![ToolIntent::ReadOnlyShell], ..world.options(&["**"]) };
    let planned = world.plan_with(Tier::Landlock, Level::DEFAULT, options);
    let writable: Vec<_> = planned.rules.paths.keys().filter(|path| planned.rules.can_write(path)).collect();
    assert_eq!(writable, [&planned.folder.temp_folder()]);
}

#[test]
fn the_agent_clis_settings_are_read_only_where_that_can_be_held() {
    let world = World::new("", &[".claude/settings.json", ".mcp.json"], &[]);
    let refused = ["work/.claude/settings.json", "work/.mcp.json", "work/.git/hooks/new", "work/.git/config"];
    world.plan(MOUNTS, Level::DEFAULT, &["**"]).assert_writes(&["work/new", "work/.git/index"], &refused);
}

#[test]
fn a_commondir_that_names_another_folder_does_not_open_it() {
    let world = World::new("", &[], &[]);
    world.write("work/.git/commondir", "../../home");
    world.plan(Tier::Landlock, Level::DEFAULT, &["**"]).assert_writes(&[], &["home/notes"]);
}

#[test]
fn a_cache_that_holds_the_work_folder_is_not_opened() {
    let mut world = World::new("", &[], &["../sibling"]);
    world.env.insert("XDG_CACHE_HOME".to_owned(), world.root.display().to_string());
    let planned = world.plan(Tier::Landlock, Level::DEFAULT, &["**"]);
    planned.assert_writes(&["work/new"], &["sibling"]);
    assert!(Path::new(&planned.env["XDG_CACHE_HOME"]).starts_with(planned.folder.temp_folder()));
}

#[test]
fn a_temporary_folder_in_the_work_folder_stays_writable_under_a_narrow_scope() {
    let mut world = World::new("", &[], &[]);
    world.env.insert("TMPDIR".to_owned(), world.root.join("work").display().to_string());
    let planned = world.plan(MOUNTS, Level::DEFAULT, &[]);
    assert!(
        planned.rules.can_write(&planned.folder.temp_folder()) && !planned.rules.can_write(&planned.folder.shell())
    );
}

#[test]
fn a_named_folder_is_build_output_only_if_git_ignores_it() {
    let world = World::new("dist\ndata", &["build/script"], &["dist/a", "data/a"]);
    for tier in [MOUNTS, Tier::Landlock] {
        world
            .plan(tier, Level::DEFAULT, &["src/**"])
            .assert_writes(&["work/dist/a"], &["work/build/script", "work/data/a"]);
    }
}

#[test]
fn a_scope_finer_than_a_folder_is_held_to_the_folder_by_landlock_alone() {
    let world = World::new("", &["docs/a.md", "docs/a.png", "top"], &[]);
    let plan = |tier| world.plan(tier, Level::DEFAULT, &["docs/*.md"]);
    plan(Tier::Landlock).assert_writes(&["work/docs/a.md", "work/docs/a.png"], &["work/top"]);
    plan(MOUNTS).assert_writes(&["work/docs/a.md"], &["work/docs/a.png", "work/top"]);
}

#[test]
fn a_file_that_the_scope_names_is_not_made_as_a_folder() {
    let world = World::new("", &[], &[]);
    world
        .plan(Tier::Landlock, Level::DEFAULT, &["notes/new.md", "docs"])
        .assert_writes(&["work/notes/new.md"], &["work/x"]);
    assert!(world.root.join("work/docs").is_dir() && !world.root.join("work/notes/new.md").exists());
}

#[test]
fn a_scope_that_leads_out_through_a_link_opens_nothing() {
    let world = World::new("", &[], &[]);
    symlink("../home", world.root.join("work/src")).unwrap();
    for tier in [MOUNTS, Tier::Landlock] {
        world.plan(tier, Level::DEFAULT, &["src/**"]).assert_writes(&[], &["home/notes"]);
    }
}

#[test]
fn what_a_person_adds_between_turns_is_protected_and_what_a_command_added_is_not() {
    let world = World::new("", &["test/a"], &[]);
    let mut planned = world.plan(MOUNTS, Level::DEFAULT, &["src/**"]);
    world.write("work/test/debug.log", "");
    planned.layout.end_turn();
    world.write("work/dev.sqlite", "");
    planned.layout.end_turn();
    planned.rules = planned.layout.rules(&planned.policy, &planned.secrets, NEVER).unwrap();
    planned.assert_writes(&["work/test/debug.log"], &["work/dev.sqlite", "work/test/a"]);
}

#[test]
fn a_large_folder_outside_the_scope_takes_one_rule() {
    let files: Vec<String> = (0..200).map(|number| format!("data/{number}")).collect();
    let world = World::new("data", &[], &files.iter().map(String::as_str).collect::<Vec<_>>());
    let planned = world.plan(MOUNTS, Level::DEFAULT, &["src/**"]);
    assert_eq!(planned.rules.paths.keys().filter(|path| path.starts_with(world.root.join("work/data"))).count(), 1);
    planned.assert_writes(&[], &["work/data/7"]);
}

#[test]
fn with_mounts_an_existing_file_is_writable_exactly_when_it_is_in_scope() {
    let globs = ["a/**", "**/*.md", "a/*/x.js", "b", "*/b/**", "x.md", "a/b/*"];
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..20 {
        let mut file = || {
            let folders: String = (0..random.usize(0..4)).map(|_| random.choice(["a/", "b/"]).unwrap()).collect();
            folders + random.choice(["x.js", "x.md"]).unwrap()
        };
        let files: Vec<String> = (0..12).map(|_| file()).collect();
        let world = World::new("", &[], &files.iter().map(String::as_str).collect::<Vec<_>>());
        let scope = random.choose_multiple(globs, 2);
        let policy = Policy::new(world.options(&scope), None).unwrap();
        let rules = world.plan(MOUNTS, Level::DEFAULT, &scope).rules;
        for file in files.iter().map(Path::new) {
            assert_eq!(
                rules.can_write(&policy.cwd().join(file)),
                policy.scope().contains(file),
                "{file:?} in {scope:?}"
            );
        }
    }
}

#[test]
fn a_secret_is_hidden_unless_git_tracks_it() {
    let world = World::new("", &["test/.env", ".ssh/known"], &[".env", ".ssh/id_rsa"]);
    let planned = world.plan(MOUNTS, Level::SANDBOX, &["**"]);
    planned.assert_reads(&["work/test/.env", "work/.ssh/known"], &["work/.env", "work/.ssh/id_rsa"]);
}

#[test]
fn git_ignores_the_hidden_files_and_what_the_user_ignores() {
    let world = World::new("", &[], &["a b/.env"]);
    world.write("home/.config/git/ignore", "*.swp");
    let planned = world.plan(MOUNTS, Level::SANDBOX, &["**"]);
    assert_eq!(fs::read_to_string(&planned.env["GIT_CONFIG_VALUE_0"]).unwrap(), "*.swp\n/a\\ b/.env\n");
}

#[test]
fn confined_reads_take_in_the_users_git_config_and_not_what_the_repository_names() {
    let world = World::new("", &[], &[]);
    world.write("home/dotfiles/git", "[include]\npath = ~/identity");
    world.write("home/identity", "[user]\nname = A");
    world.write("home/private", "[account]\npin = 1");
    symlink("dotfiles/git", world.root.join("home/.gitconfig")).unwrap();
    world.git(&["config", "include.path", "~/private"]);
    let allowed = ["home/.gitconfig", "home/dotfiles/git", "home/identity"];
    world.plan(MOUNTS, Level::SANDBOX, &["**"]).assert_reads(&allowed, &["home/private", "home/notes"]);
}

#[test]
fn a_folder_on_the_path_opens_its_libraries_and_not_its_parent() {
    let mut world = World::new("", &[], &["../home/tool/bin/a", "../home/tool/lib/a", "../home/tool/diary"]);
    let home = world.env["HOME"].clone();
    world.env["PATH"] += &format!(":{home}/tool/bin:{home}");
    let planned = world.plan(MOUNTS, Level::SANDBOX, &["**"]);
    planned.assert_reads(&["home/tool/bin/a", "home/tool/lib/a"], &["home/tool/diary", "home/notes"]);
}

#[test]
fn a_readable_folder_in_the_work_folder_stays_writable() {
    let mut world = World::new("", &[], &["node_modules/.bin/a"]);
    let programs = world.root.join("work/node_modules/.bin");
    world.env["PATH"] += &format!(":{}", programs.display());
    world.plan(MOUNTS, Level::SANDBOX, &["**"]).assert_writes(&["work/node_modules/.bin/a"], &[]);
}

#[test]
fn a_function_exported_by_the_host_does_not_reach_commands() {
    let mut world = World::new("", &[], &[]);
    world.env.extend(["BASH_FUNC_ls%%", "BASH_ENV"].map(|name| (name.to_owned(), "x".to_owned())));
    assert!(!world.plan(MOUNTS, Level::DEFAULT, &["**"]).env.keys().any(|name| name.starts_with("BASH")));
}
