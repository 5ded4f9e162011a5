//! Codex's hooks. Each runs `LAUNCHER relay SOCKET`, which brings its question here and waits for the answer.

use std::io::{self, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use agent_dispatch_launcher::relay;
use rustix::event::{PollFd, PollFlags, poll};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::process::{Waker, detach, retry_during_shortage};

const MAX_QUESTION_BYTES: u64 = 64 << 20;
/// The relay writes and reads without a pause, so only a stopped one takes this long.
const TRANSFER_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Deserialize)]
#[serde(tag = "hook_event_name")]
pub enum HookEvent {
    PreToolUse(ToolUse),
    PostToolUse { tool_response: Value },
    PreModelRequest {},
}

#[derive(Deserialize)]
pub struct ToolUse {
    pub tool_use_id: String,
    /// A patch typed as a command comes a second time, as a patch, under that command (Codex 0.177).
    pub parent_tool_use_id: Option<String>,
    pub tool_name: String,
    pub tool_input: Value,
    /// For a command, the folder that the model chose.
    pub cwd: PathBuf,
}

#[derive(Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum HookAnswer<'a> {
    NoObjection {},
    BeforeTool { hook_specific_output: Permission<'a> },
    AfterTool { decision: &'static str, reason: &'a str },
}

#[derive(Serialize)]
#[serde(tag = "hookEventName", rename = "PreToolUse")]
struct Permission<'a> {
    #[serde(flatten)]
    decision: PermissionDecision<'a>,
}

#[derive(Serialize)]
#[serde(tag = "permissionDecision", rename_all = "camelCase", rename_all_fields = "camelCase")]
enum PermissionDecision<'a> {
    Allow { updated_input: Value },
    Deny { permission_decision_reason: &'a str },
}

/// A hook that is waiting for its answer. Dropping this refuses the call.
pub struct WaitingHook(UnixStream);

impl WaitingHook {
    pub fn pass(self) {
        self.answer(&HookAnswer::NoObjection {});
    }

    /// Lets the call run, with this input in place of the model's.
    pub fn allow(self, updated_input: Value) {
        self.decide(PermissionDecision::Allow { updated_input });
    }

    pub fn deny(self, reason: &str) {
        self.decide(PermissionDecision::Deny { permission_decision_reason: reason });
    }

    /// Gives the model `text` in place of a tool's output. Codex 0.177 ignores `updatedToolOutput`.
    pub fn replace_output(self, text: &str) {
        self.answer(&HookAnswer::AfterTool { decision: "block", reason: text });
    }

    fn decide(self, decision: PermissionDecision) {
        self.answer(&HookAnswer::BeforeTool { hook_specific_output: Permission { decision } });
    }

    fn answer(mut self, answer: &HookAnswer) {
        let mut line = serde_json::to_vec(answer).expect("an answer has string keys only");
        line.push(b'\n');
        // Codex ends its hooks when a turn is interrupted. A relay that gets no whole line refuses the call.
        let _ = self.0.write_all(&line);
    }
}

/// The host's end of the relay. It listens until it is dropped.
pub struct HookChannel {
    questions: Receiver<(Vec<u8>, UnixStream)>,
    /// How many more hooks Codex has announced than have been given out.
    announced: usize,
    /// The listening thread ends when this closes.
    _lifeline: UnixStream,
}

impl HookChannel {
    pub fn listen(socket: &Path, waker: Waker) -> io::Result<Self> {
        let listener = UnixListener::bind(socket)?;
        let (lifeline, far_end) = UnixStream::pair()?;
        let (sender, questions) = mpsc::channel();
        // Should the thread fail, the socket closes, and Codex reports the hook's failure.
        detach(move || drop(serve(&listener, &far_end, &sender, &waker)))?;
        Ok(Self { questions, announced: 0, _lifeline: lifeline })
    }

    /// Codex has said on stdout that one of our hooks has started.
    pub fn announce(&mut self) {
        self.announced += 1;
    }

    /// A question can overtake stdout. It waits for its announcement, so that what led to it is known first.
    pub fn next(&mut self) -> Option<(serde_json::Result<HookEvent>, WaitingHook)> {
        if self.announced == 0 {
            return None;
        }
        let (question, stream) = self.questions.try_recv().ok()?;
        self.announced -= 1;
        Some((serde_json::from_slice(&question), WaitingHook(stream)))
    }
}

fn serve(
    listener: &UnixListener,
    lifeline: &UnixStream,
    questions: &Sender<(Vec<u8>, UnixStream)>,
    waker: &Waker,
) -> io::Result<()> {
    loop {
        let mut watched = [PollFd::new(lifeline, PollFlags::IN), PollFd::new(listener, PollFlags::IN)];
        rustix::io::retry_on_intr(|| poll(&mut watched, None))?;
        if !watched[0].revents().is_empty() {
            return Ok(());
        }
        // One hook that breaks off says nothing about the next.
        if let Ok(question) = receive(retry_during_shortage(|| listener.accept())?.0) {
            if questions.send(question).is_err() {
                return Ok(());
            }
            waker.wake();
        }
    }
}

fn receive(stream: UnixStream) -> io::Result<(Vec<u8>, UnixStream)> {
    stream.set_read_timeout(Some(TRANSFER_TIMEOUT))?;
    stream.set_write_timeout(Some(TRANSFER_TIMEOUT))?;
    let mut question = Vec::new();
    (&stream).take(MAX_QUESTION_BYTES).read_to_end(&mut question)?;
    Ok((question, stream))
}

/// The hook's shell command. Its second half refuses the call even if the launcher cannot start.
pub fn command(launcher: &Path, socket: &Path) -> String {
    let quoted = |path: &Path| format!("'{}'", path.to_string_lossy().replace('\'', r"'\''"));
    let refuse = format!("echo '{}' >&2; exit {}", relay::FAILED, relay::REFUSE);
    format!("{} {} {} || {{ {refuse}; }}", quoted(launcher), relay::VERB, quoted(socket))
}

#[cfg(test)]
mod tests {
    use std::net::Shutdown;
    use std::process::Command;

    use serde_json::json;

    use super::*;

    fn answer_to(question: &str, answer: impl FnOnce(serde_json::Result<HookEvent>, WaitingHook)) -> String {
        let folder = tempfile::tempdir().unwrap();
        let socket = folder.path().join("hook");
        let channel = HookChannel::listen(&socket, Waker::default()).unwrap();
        let mut relay = UnixStream::connect(socket).unwrap();
        relay.write_all(question.as_bytes()).unwrap();
        relay.shutdown(Shutdown::Write).unwrap();
        let (question, stream) = channel.questions.recv().unwrap();
        answer(serde_json::from_slice(&question), WaitingHook(stream));
        io::read_to_string(relay).unwrap()
    }

    #[test]
    fn a_denial_names_its_event_and_its_reason() {
        let answer: Value = serde_json::from_str(&answer_to("{}", |_, hook| hook.deny("no"))).unwrap();
        let output =
            json!({ "hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": "no" });
        assert_eq!(answer, json!({ "hookSpecificOutput": output }));
    }

    #[test]
    fn a_hook_that_is_dropped_gets_no_line() {
        assert_eq!(answer_to("nonsense", |event, _| assert!(event.is_err())), "");
    }

    #[test]
    fn a_missing_launcher_refuses_the_call() {
        let script = command(Path::new("/no/it's missing"), Path::new("/no/socket"));
        let output = Command::new("/bin/sh").args(["-c", &script]).output().unwrap();
        assert_eq!(output.status.code(), Some(relay::REFUSE.into()));
        assert!(String::from_utf8(output.stderr).unwrap().contains(relay::FAILED));
    }
}
