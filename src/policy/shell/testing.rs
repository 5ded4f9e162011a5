//! A small project for the tests of the rules.

use std::fs;

use serde_json::json;
use tempfile::TempDir;

use crate::policy::{Policy, PolicyOptions, ToolIntent, Verdict};

const FILES: [&str; 8] = [
    "project/.env",
    "project/.env.example",
    "project/README.md",
    "project/src/a.js",
    "project/src/b.js",
    "project/config/server.pem",
    "project/build/out.js",
    "common/notes.txt",
];

pub struct Project {
    root: TempDir,
    pub policy: Policy,
}

impl Project {
    pub fn new(intents: &[ToolIntent]) -> Self {
        Self::with(PolicyOptions { tool_intents: intents.into(), ..Default::default() })
    }

    pub fn with(options: PolicyOptions) -> Self {
        let root = tempfile::tempdir().unwrap();
        for file in FILES.map(|file| root.path().join(file)) {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, "text").unwrap();
        }
        let options = PolicyOptions { cwd: root.path().join("project"), ..options };
        Self { policy: Policy::new(options, Some(&root.path().join("home"))).unwrap(), root }
    }

    pub fn link(&self, path: &str, target: &str) {
        std::os::unix::fs::symlink(target, self.root.path().join("project").join(path)).unwrap();
    }

    #[track_caller]
    pub fn allows(&self, commands: &[&str]) {
        for command in commands {
            assert_eq!(self.policy.judge("Bash", &json!({ "command": command })), Verdict::Allow, "{command}");
        }
    }

    /// Each is denied with a reason that holds `words`, so that no other rule can pass for the one under test.
    #[track_caller]
    pub fn denies(&self, words: &str, commands: &[&str]) {
        for command in commands {
            let verdict = self.policy.judge("Bash", &json!({ "command": command }));
            assert!(matches!(&verdict, Verdict::Deny(reason) if reason.contains(words)), "{command}: {verdict:?}");
        }
    }
}
