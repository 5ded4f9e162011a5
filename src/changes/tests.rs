//! Checkpoints of real folders, with the real git.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use indexmap::IndexMap;
use tempfile::TempDir;

use super::snapshot::Saved;
use super::store::MAX_FILE_GIB;
use super::{Checkpoint, Reach, Request};
use crate::policy::{Policy, PolicyOptions, ToolIntent};

const NEVER: &(dyn Fn() -> bool + Sync) = &|| false;

struct Fixture {
    home: TempDir,
    cwd: PathBuf,
    env: IndexMap<String, String>,
}

impl Fixture {
    /// A repository in which `script` has run.
    fn new(script: &str) -> Self {
        let home = tempfile::tempdir().unwrap();
        let cwd = home.path().canonicalize().unwrap().join("work");
        fs::create_dir(&cwd).unwrap();
        fs::write(home.path().join(".gitconfig"), "[user]\nname = Test\nemail = test@example.com\n").unwrap();
        let env = [
            ("PATH", std::env::var("PATH").unwrap()),
            ("HOME", home.path().display().to_string()),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
        ];
        let fixture = Self { home, cwd, env: env.into_iter().map(|(name, value)| (name.into(), value)).collect() };
        fixture.sh(&format!("git init -q; {script}"));
        fixture
    }

    /// `commit` commits everything. The pause lets git's record of each file be relied on.
    fn sh(&self, script: &str) -> String {
        let script = format!("commit() {{ sleep 0.02; git add -A; git commit -qm Work; }}; {script}");
        let output = Command::new("sh")
            .args(["-ec", &script])
            .env_clear()
            .envs(&self.env)
            .current_dir(&self.cwd)
            .output()
            .unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    fn checkpoint(&self, scope: &str, reach: Reach) -> Checkpoint {
        let options = PolicyOptions {
            cwd: self.cwd.clone(),
            tool_intents: vec![ToolIntent::WriteRepo],
            write_scope: Some(vec![scope.into()]),
            ..PolicyOptions::default()
        };
        let policy = Policy::new(options, None).unwrap();
        let home = self.home.path();
        let (env, state_home) = (&self.env, Some(home));
        Checkpoint::new(&Request {
            policy: &policy,
            reach,
            env,
            state_home,
            temp_folder: home,
            exclude: &[],
            exclude_starting: &[],
        })
    }

    fn taken(&self) -> Checkpoint {
        let mut checkpoint = self.checkpoint("**", Reach::Scope);
        assert_eq!(checkpoint.take(NEVER).unwrap().len(), 0);
        checkpoint
    }

    /// Checks that reverting `turn` brings back every name and byte.
    fn assert_reverts(&self, turn: &str) {
        let contents = || self.sh("find . -name .git -prune -o -print -type f -exec cksum {} + | sort");
        let before = contents();
        let checkpoint = self.taken();
        self.sh(turn);
        assert_ne!(contents(), before);
        let mut diff = checkpoint.compare(&|_| true, NEVER).unwrap();
        assert!(diff.revert(NEVER).is_complete, "{:?}", diff.warnings);
        assert_eq!(contents(), before);
    }

    /// The patch of `turn`, once it has been seen to apply to the reverted tree.
    fn patch(&self, turn: &str) -> String {
        let checkpoint = self.taken();
        self.sh(turn);
        let mut diff = checkpoint.compare(&|_| true, NEVER).unwrap();
        let patch = diff.patch(NEVER).unwrap();
        assert!(diff.revert(NEVER).is_complete, "{:?}", diff.warnings);
        fs::write(self.home.path().join("patch"), &patch).unwrap();
        self.sh("git apply ~/patch");
        patch
    }
}

fn copied(checkpoint: &Checkpoint) -> Vec<String> {
    let mut paths = Vec::new();
    for (path, folder) in &checkpoint.snapshot.folders {
        let files = folder.files.iter().filter(|file| file.saved == Saved::Copy);
        paths.extend(files.map(|file| path.join(&file.name).display().to_string()));
    }
    paths.sort();
    paths
}

#[test]
fn only_what_no_commit_holds_is_copied() {
    let fixture = Fixture::new(
        "for f in clean touched dirty staged; do echo 1 > $f; done; printf 'dist\\n*.db' > .gitignore; commit
         touch touched; echo 2 | tee dirty staged untracked a.db; git add staged; mkdir dist build; touch dist/a build/a",
    );
    assert_eq!(copied(&fixture.taken()), ["a.db", "build/a", "dirty", "staged", "untracked"]);
}

#[test]
fn an_ignored_folder_with_a_tracked_file_is_still_build_output() {
    let fixture = Fixture::new("mkdir dist; touch dist/.keep; commit; echo dist > .gitignore; commit; touch dist/a");
    assert_eq!(copied(&fixture.taken()), [""; 0]);
}

#[test]
fn a_rule_for_all_in_a_folder_does_not_ignore_the_folder() {
    let fixture = Fixture::new("printf 'out/*\\n!out/keep' > .gitignore; commit; mkdir out; touch out/keep");
    assert_eq!(copied(&fixture.taken()), ["out/keep"]);
}

#[test]
fn what_is_copied_outside_the_scope_depends_on_the_reach() {
    let fixture = Fixture::new("echo '*.db' > .gitignore; commit; mkdir docs; touch docs/a.md docs/b.db c.db");
    let copied_with = |reach| {
        let mut checkpoint = fixture.checkpoint("docs/*.md", reach);
        checkpoint.take(NEVER).unwrap();
        copied(&checkpoint)
    };
    assert_eq!(copied_with(Reach::Scope), ["docs/a.md"]);
    assert_eq!(copied_with(Reach::ScopeFolders), ["docs/a.md", "docs/b.db"]);
    assert_eq!(copied_with(Reach::WorkFolder), ["c.db", "docs/a.md", "docs/b.db"]);
}

#[test]
fn a_text_file_that_is_the_same_as_its_blob_is_not_copied() {
    let fixture = Fixture::new("echo '* text=auto' > .gitattributes; echo a > lf; printf 'a\\r\\n' > crlf; commit");
    assert_eq!(copied(&fixture.taken()), ["crlf"]);
}

#[test]
fn a_later_turn_copies_only_what_has_changed() {
    let fixture = Fixture::new("echo 1 | tee same edited; mkdir swapped; touch swapped/a");
    let mut checkpoint = fixture.taken();
    let copy = |name: &str| PathBuf::from(fixture.sh(&format!("printf %s ~/agent-dispatch/checkpoint-*/{name}")));
    let changed = |path: &Path| fs::metadata(path).map(|file| (file.ino(), file.ctime(), file.ctime_nsec())).unwrap();
    let first = changed(&copy("same"));
    fixture.sh("echo 2 > edited; rm -r swapped; touch swapped");
    let overwritten = checkpoint.compare(&|_| true, NEVER).unwrap().overwritten();
    let backup = checkpoint.back_up(&overwritten).unwrap().unwrap();
    checkpoint.take(NEVER).unwrap();
    assert_eq!(changed(&copy("same")), first);
    assert_eq!(fs::read(copy("edited")).unwrap(), b"2\n");
    assert_eq!(fs::read(backup.join("edited")).unwrap(), b"1\n");
    assert!(copy("swapped").is_file());
}

#[test]
fn a_file_past_the_limit_is_named_and_is_not_removed_when_it_has_moved() {
    let fixture = Fixture::new("touch small");
    fs::File::create(fixture.cwd.join("huge")).unwrap().set_len((MAX_FILE_GIB << 30) + 1).unwrap();
    let mut checkpoint = fixture.checkpoint("**", Reach::Scope);
    assert!(checkpoint.take(NEVER).unwrap()[0].to_string().starts_with("no backup is kept of \"huge\""));
    fixture.sh("mv huge moved");
    assert!(!checkpoint.compare(&|_| true, NEVER).unwrap().revert(NEVER).is_complete);
    assert!(fixture.cwd.join("moved").exists());
}

#[test]
fn an_edit_that_git_was_told_to_overlook_comes_back() {
    let script = "echo 1 | tee a b; commit; git update-index --assume-unchanged a; git update-index --skip-worktree b";
    Fixture::new(&format!("{script}; echo 2 | tee a b")).assert_reverts("echo 3 | tee a b");
}

#[test]
fn an_edit_with_its_size_and_time_disguised_comes_back() {
    let script = "git config core.trustctime false; echo 1 > a; touch -t 200001010000 a; commit";
    Fixture::new(&format!("{script}; echo 2 > a; touch -t 200001010000 a")).assert_reverts("rm a");
}

#[test]
fn mixed_line_endings_come_back() {
    Fixture::new("git config core.autocrlf input; printf 'a\\r\\nb\\n' > a; commit").assert_reverts("rm a");
}

#[test]
fn line_endings_from_a_setting_that_is_gone_come_back() {
    Fixture::new("git config core.autocrlf true; printf 'a\\r\\n' > a; commit; git config --unset core.autocrlf")
        .assert_reverts("rm a");
}

#[test]
fn a_filtered_file_of_its_blobs_size_comes_back() {
    Fixture::new("git config filter.up.clean 'tr a-z A-Z'; echo 'a filter=up' > .gitattributes; echo abc > a; commit")
        .assert_reverts("rm a .gitattributes");
}

#[test]
fn files_come_back_with_no_commit() {
    Fixture::new("echo 1 | tee a b; git add a").assert_reverts("echo 2 | tee a b; commit; git gc -q --prune=now");
}

#[test]
fn files_come_back_after_a_commit_and_a_stash() {
    Fixture::new("echo 1 | tee a b; commit; echo 2 > b").assert_reverts("git stash -q; echo 3 | tee a c; commit");
}

#[test]
fn files_come_back_when_only_the_objects_are_left() {
    Fixture::new("echo 1 > a; commit").assert_reverts("rm a .git/HEAD; echo '[' | tee .git/config .git/index");
}

#[test]
fn a_clone_inside_the_work_folder_comes_back_without_its_objects() {
    Fixture::new("git init -q inner; cd inner; echo 1 > a; commit").assert_reverts("rm -rf inner");
}

#[test]
fn the_work_folder_itself_comes_back() {
    let mut fixture = Fixture::new("mkdir -p app/empty; echo 1 > app/a; commit");
    fixture.cwd.push("app");
    fixture.assert_reverts("rm -r a empty");
    let checkpoint = fixture.taken();
    fs::remove_dir_all(&fixture.cwd).unwrap();
    assert!(checkpoint.compare(&|_| true, NEVER).unwrap().revert(NEVER).is_complete);
    assert_eq!(fixture.sh("cat a"), "1\n");
}

#[test]
fn a_revert_writes_through_no_link() {
    let fixture = Fixture::new("mkdir in ~/out; echo 1 | tee in/a soft hard; echo theirs | tee ~/out/a ~/out/b");
    fixture.assert_reverts("rm -r in soft hard; ln -s ~/out in; ln -s ~/out/a soft; ln ~/out/b hard");
    assert_eq!(fixture.sh("cat ~/out/*"), "theirs\ntheirs\n");
}

#[test]
fn a_revert_removes_new_build_output_and_leaves_a_rebuilt_folder_whole() {
    let fixture = Fixture::new("printf 'dist\\nout\\ntarget' > .gitignore; mkdir dist out; touch dist/old out/old");
    let checkpoint = fixture.taken();
    fixture.sh("mkdir target; echo 1 | tee dist/old dist/new out/new target/new");
    let reverted = checkpoint.compare(&|_| true, NEVER).unwrap().revert(NEVER);
    assert_eq!((reverted.is_complete, reverted.discarded), (true, None));
    assert_eq!(fixture.sh("echo * */*"), "dist out dist/new dist/old out/old\n");
}

#[test]
fn a_patch_holds_no_file_that_was_ignored_or_is_now() {
    let fixture = Fixture::new("echo was > .gitignore; commit; echo 1 > was");
    let patch = fixture.patch("echo now > .gitignore; echo local >> .git/info/exclude; echo 2 | tee was now local");
    assert_eq!(patch.lines().filter(|line| line.starts_with("diff")).collect::<Vec<_>>().len(), 1, "{patch}");
}

#[test]
fn a_patch_applies_under_autocrlf() {
    let fixture = Fixture::new("git config core.autocrlf true; printf 'a\\r\\n' > a; printf '\\351\\r\\n' > b; commit");
    fixture.patch("printf 'b\\r\\n' | tee -a a b");
    assert_eq!(fixture.sh("cat a b"), "a\r\nb\r\n\u{fffd}\r\nb\r\n");
}

#[test]
fn a_patch_applies_to_a_filtered_file() {
    let fixture =
        Fixture::new("git config filter.cut.clean 'head -1'; echo 'a filter=cut' > .gitattributes; seq 3 > a; commit");
    fixture.patch("seq 4 > a");
    assert_eq!(fixture.sh("cat a"), "1\n2\n3\n4\n");
}

#[test]
fn a_patch_holds_a_link_whose_target_is_not_utf8() {
    let fixture = Fixture::new("");
    fixture.patch("ln -s \"$(printf '\\351')\" a");
    assert_eq!(fs::read_link(fixture.cwd.join("a")).unwrap().as_os_str().as_encoded_bytes(), b"\xe9");
}

#[test]
fn a_split_index_is_read_and_not_touched() {
    let fixture =
        Fixture::new("echo 1 > a; commit; git update-index --split-index; touch -t 200001010000 .git/sharedindex.*");
    assert_eq!(copied(&fixture.taken()), [""; 0]);
    assert_eq!(fixture.sh("find .git -name 'sharedindex.*' -newer a"), "");
}
