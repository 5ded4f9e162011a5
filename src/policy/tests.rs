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
