use indexmap::IndexMap;
use serde_json::json;

use super::ToolIntent::*;
use super::*;

fn policy(cwd: &Path, intents: &[ToolIntent]) -> Policy {
    Policy::new(PolicyOptions { cwd: cwd.into(), tool_intents: intents.into(), ..Default::default() }, None).unwrap()
}

#[test]
fn a_subagent_gets_no_more_than_it_asks_for_or_its_parent_has() {
    let folder = tempfile::tempdir().unwrap();
    let parent = policy(folder.path(), &[ReadRepo, WriteRepo, Shell]);
    let child = parent.narrowed(&[WriteWiki, ReadOnlyShell], "subagents.scribe").unwrap();
    let write = |path: &str| child.judge("Write", &json!({ "file_path": path }));
    assert_eq!(write(".almanac/a.md"), Verdict::Allow);
    assert_ne!(write("src/a.rs"), Verdict::Allow);
    assert_ne!(child.judge("Read", &json!({ "file_path": "a" })), Verdict::Allow);
    assert_ne!(child.judge("Bash", &json!({ "command": "make" })), Verdict::Allow);
    assert_eq!(
        child.narrowed(&[Shell], "subagents.builder").unwrap_err().message,
        "invalid subagents.builder: a subagent cannot have \"shell\", which its parent lacks"
    );
}

#[test]
fn git_settings_are_added_after_the_callers() {
    let folder = tempfile::tempdir().unwrap();
    let mut env: IndexMap<String, String> =
        [("GIT_CONFIG_COUNT", "1"), ("GIT_CONFIG_KEY_0", "safe.directory"), ("GIT_CONFIG_VALUE_0", "*")]
            .map(|(name, value)| (name.to_owned(), value.to_owned()))
            .into();
    env.extend(policy(folder.path(), &[ReadOnlyShell]).command_variables(&env));
    let keys = ["COUNT", "KEY_0", "KEY_1", "KEY_2"].map(|name| env[&format!("GIT_CONFIG_{name}")].as_str());
    assert_eq!(keys, ["3", "safe.directory", "core.fsmonitor", "safe.bareRepository"]);
}

#[test]
fn the_runs_temporary_folder_is_open_to_tools_and_commands() {
    let (folder, temp) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let parent = policy(folder.path(), &[ReadRepo, Shell]).with_temp_folder(temp.path());
    let file = temp.path().join("log");
    assert_eq!(parent.judge("Bash", &json!({ "command": format!("make > {}", file.display()) })), Verdict::Allow);
    let child = parent.narrowed(&[ReadRepo], "subagents.reader").unwrap();
    assert_eq!(child.judge("Read", &json!({ "file_path": file })), Verdict::Allow);
}

#[test]
fn an_agent_that_cannot_write_has_no_write_paths() {
    let folder = tempfile::tempdir().unwrap();
    let options = PolicyOptions {
        cwd: folder.path().into(),
        tool_intents: vec![Shell],
        write_paths: Some(vec!["../common".into()]),
        ..Default::default()
    };
    let parent = Policy::new(options, None).unwrap();
    assert_eq!(parent.write_paths().len(), 1);
    assert!(parent.narrowed(&[ReadOnlyShell], "subagents.reader").unwrap().write_paths().is_empty());
}

#[test]
fn the_fixed_parts_of_a_scope_are_spelled_as_on_disk() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["[id]", "prive\u{301}"] {
        std::fs::create_dir(folder.path().join(name)).unwrap();
    }
    let scope = Scope::new(&["[id]/*.ts", "priv\u{e9}/**"], folder.path()).unwrap();
    assert!(scope.fixed_parts().all(|part| !part.is_empty() && folder.path().join(part).is_dir()));
    assert!(scope.reaches_into(Path::new("prive\u{301}")) && scope.reaches_into(Path::new("[id]")));
    assert!(!scope.reaches_into(Path::new("i")));
}
