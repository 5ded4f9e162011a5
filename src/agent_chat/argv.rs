//! Command lines. Callers' tests compare them word for word, so the order of flags is part of the interface.

use super::names::TASK_ID;
use super::options::*;
use crate::error::{Class, Result};
use crate::text::{Text, trim};

#[derive(Debug, Default, serde::Serialize)]
pub struct Argv(pub Vec<Text>);

impl Argv {
    fn of(words: &[&str]) -> Self {
        Self(words.iter().copied().map(Text::from).collect())
    }

    fn word(mut self, word: impl Into<Text>) -> Self {
        self.0.push(word.into());
        self
    }

    fn switch(self, flag: &str, switch: Option<Switch>) -> Self {
        if is_on(switch) { self.word(flag) } else { self }
    }

    /// The CLI sees its version flag anywhere, even where a value should be, and then exits 0 having done nothing.
    fn value<'a>(self, flag: &str, values: impl IntoIterator<Item = &'a Text>) -> Self {
        values.into_iter().fold(self, |argv, value| {
            if value.as_bytes().starts_with(b"-V") || value == "--version" {
                argv.word(Text::from_wtf8([flag.as_bytes(), b"=", value.as_bytes()].concat()))
            } else {
                argv.word(flag).word(value.clone())
            }
        })
    }

    fn launch(self, launch: &LaunchedBy) -> Self {
        let reason = launch.launched_by.as_ref().and(launch.launch_reason.as_ref());
        self.value("--launched-by", &launch.launched_by).value("--launch-reason", reason)
    }
}

pub fn spawn(target: &SpawnTarget, SpawnFlags { context, placement, launch, record }: &SpawnFlags) -> Result<Argv> {
    if let Some(task) = &record.task {
        TASK_ID.check("task id", task)?;
    }
    Ok(Argv::of(&["agent", "spawn"])
        .word(target.peer_name.clone())
        .word(target.profile.clone())
        .value("--briefing", &context.briefing)
        .value("--config-dir", &context.config_dir)
        .value("--worktree", &context.worktree)
        .value("--host", &placement.host)
        .value("--account", &placement.account)
        .value("--surface", &placement.surface)
        .switch("--remote-control", placement.remote_control)
        .launch(launch)
        .value("--task", &record.task)
        .value("--role", &record.role)
        .word("--brief-stdin"))
}

pub fn list(include_retired: bool) -> Argv {
    let argv = Argv::of(&["agent", "ls", "--json"]);
    if include_retired { argv.word("--include-retired") } else { argv }
}

pub fn retire(name: &Text, force: Option<Switch>) -> Argv {
    Argv::of(&["agent", "retire"]).word(name.clone()).switch("--force", force)
}

pub fn park(name: &Text, options: &ParkOptions) -> Argv {
    Argv::of(&["agent", "park"]).word(name.clone()).switch("--no-fix-round-check", options.no_fix_round_check)
}

pub fn resume(name: &Text, message: &Text, launch: &LaunchedBy) -> Argv {
    Argv::of(&["agent", "resume"]).word(name.clone()).value("--message", [message]).launch(launch)
}

pub fn message(name: &Text, text: &Text, options: &MessageOptions) -> Argv {
    Argv::of(&["debug", "send"]).value("--source", &options.source).word("--").word(name.clone()).word(text.clone())
}

pub fn ask(request: &AskRequest) -> Argv {
    Argv::of(&["ask"])
        .value("--as", [&request.r#as])
        .word("--text-stdin")
        .word("--json")
        .value("--task", &request.task)
        .value("--option", request.options.iter().flatten())
        .value("--recommended", &request.recommended)
}

pub fn answers(label: &Text, since: Option<&Text>) -> Argv {
    Argv::of(&["answers"]).word(label.clone()).value("--since", since).word("--json")
}

pub fn dismiss(id: &Text) -> Argv {
    Argv::of(&["dismiss"]).word(id.clone())
}

/// For `claude` itself, which ignores a `--resume` that follows `--` and starts a new session.
pub fn claude_resume(session_id: &Text, message: &Text) -> Result<Argv> {
    let fault = if is_blank(session_id) {
        "resuming needs a session id".into()
    } else if is_blank(message) {
        BLANK_RESUME.into()
    } else if session_id.as_bytes().starts_with(b"-") {
        format!("invalid session id: '{}'", session_id.shortened())
    } else {
        return Ok(Argv::of(&["-p", "--resume"]).word(session_id.clone()).word("--").word(message.clone()));
    };
    Err(Class::ResumeError.error(fault))
}

pub(super) const BLANK_RESUME: &str = "resuming needs a non-empty message";

pub(super) fn is_blank(text: &Text) -> bool {
    trim(&text.lossy()).is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(argv: Argv) -> String {
        argv.0.iter().map(Text::to_string).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_value_that_looks_like_the_version_flag_is_joined_to_its_flag() {
        let resume = |message: &str| line(resume(&"a".into(), &message.into(), &LaunchedBy::default()));
        assert_eq!(resume("-Very bad"), "agent resume a --message=-Very bad");
        assert_eq!(resume("-x"), "agent resume a --message -x");
    }

    #[test]
    fn a_launch_reason_alone_sends_nothing() {
        let launch = LaunchedBy { launched_by: None, launch_reason: Some("why".into()) };
        assert_eq!(line(resume(&"a".into(), &"go".into(), &launch)), "agent resume a --message go");
    }

    #[test]
    fn claude_is_told_to_resume_before_the_options_end() {
        assert_eq!(line(claude_resume(&"id".into(), &"-go".into()).unwrap()), "-p --resume id -- -go");
        assert!(claude_resume(&"-id".into(), &"go".into()).is_err());
    }
}
