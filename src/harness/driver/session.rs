//! The turns of a session, from the queue to their outcomes, and the session's one ending.

use std::path::Path;
use std::time::Instant;

use super::STARTUP_LIMIT;
use super::link::Link;
use super::state::{Ending, TurnCut};
use crate::error::{FailureKind, Result};
use crate::harness::conversation::Conversation;
use crate::harness::mailbox::{Mailbox, Message, QueuedTurn};
use crate::harness::message::{Attachment, UserMessage};
use crate::harness::outcome::Outcome;
use crate::harness::plan::Plan;
use crate::harness::result::{Failure, RunResult};
use crate::harness::session_lock::SessionLock;
use crate::harness::workspace::Workspace;
use crate::process::Exit;

const ABORTED: &str = "the run was aborted";

/// The turn that a caller is waiting for.
pub struct ActiveTurn {
    pub id: u32,
    /// Until it has been sent.
    pub message: Option<UserMessage>,
    pub deadline: Instant,
    started_at: Instant,
    is_prepared: bool,
}

pub struct Session<'a> {
    pub plan: &'a Plan,
    pub mailbox: &'a Mailbox,
    pub conversation: Conversation<'a>,
    pub turn: Option<ActiveTurn>,
    /// From the options, until the first turn takes them.
    first_attachments: Vec<Attachment>,
    workspace: Workspace,
    lock: SessionLock,
}

impl<'a> Session<'a> {
    pub fn new(plan: &'a Plan, mailbox: &'a Mailbox, first_attachments: Vec<Attachment>) -> Result<Self> {
        let conversation = Conversation::new(plan, mailbox);
        Ok(Self {
            plan,
            mailbox,
            conversation,
            turn: None,
            first_attachments,
            workspace: Workspace::default(),
            lock: SessionLock::new(plan)?,
        })
    }

    pub fn open_turn(&mut self, id: u32, mut message: UserMessage, started_at: Instant) {
        message.attachments.append(&mut self.first_attachments);
        let deadline = started_at + self.plan.timeout;
        self.turn = Some(ActiveTurn { id, message: Some(message), deadline, started_at, is_prepared: false });
        self.conversation.open_turn();
    }

    /// Takes the next turn if none is active, and does what must come before its message: the spend check, a new look
    /// for secrets, and the checkpoint. For a first turn this overlaps the CLI's start-up.
    pub fn prepare_turn(&mut self, private_folder: Option<&Path>) {
        while self.turn.is_none() && !self.mailbox.is_closing() {
            let Some(QueuedTurn { id, message }) = self.mailbox.next_turn() else { return };
            match message.load(self.plan) {
                Ok(message) => self.open_turn(id, message, Instant::now()),
                Err(error) => self.mailbox.post(&Message::TurnEnded { turn: id, outcome: Outcome::refused(error) }),
            }
        }
        let Some(turn) = self.turn.as_mut().filter(|turn| !turn.is_prepared) else { return };
        turn.is_prepared = true;
        let (id, deadline, mailbox) = (turn.id, turn.deadline, self.mailbox);
        let stop = || Instant::now() >= deadline || mailbox.is_aborted(id);
        let conversation = &mut self.conversation;
        conversation.check_spend();
        match conversation.safeguards.rescan(&stop) {
            Ok(warnings) => warnings.into_iter().for_each(|warning| conversation.warn(warning)),
            // The driver sees that for itself.
            Err(_) if stop() => {}
            Err(Failure { kind, message }) => conversation.fail_turn(kind, message),
        }
        if conversation.turn.result.success && conversation.failure.is_none() {
            self.workspace.before_turn(self.plan, conversation, private_folder, &stop);
        }
    }

    pub fn cut_turn(&mut self, cut: TurnCut) {
        let Failure { kind, message } = self.failure_for(cut);
        self.conversation.fail_turn(kind, message);
    }

    pub fn failure_for(&self, cut: TurnCut) -> Failure {
        match cut {
            TurnCut::Aborted => Failure::new(FailureKind::Aborted, ABORTED),
            TurnCut::TimedOut if self.turn.is_none() => never_ready(),
            TurnCut::TimedOut => Failure::new(
                FailureKind::Timeout,
                format!("the run timed out after {} ms", self.plan.timeout.as_millis()),
            ),
            TurnCut::Stalled => {
                let silence = self.plan.idle_timeout.as_millis();
                Failure::new(FailureKind::Stalled, format!("the CLI was silent for {silence} ms with no tool running"))
            }
        }
    }

    pub fn check_output(&mut self) {
        let result = &mut self.conversation.turn.result;
        let Some(schema) = self.plan.schema.as_ref().filter(|_| result.success) else { return };
        let Some(output) = &result.output else {
            return result.fail(FailureKind::NoOutput, "the run ended without a structured answer");
        };
        if let Some(rule) = schema.broken_rule(output) {
            result.fail(FailureKind::InvalidOutput, format!("the answer breaks the schema at {rule}"));
        }
    }

    /// Reports the active turn, if there is one.
    pub fn finish_turn(&mut self) {
        let Some(ActiveTurn { id, deadline, started_at, .. }) = self.turn.take() else { return };
        let (conversation, mailbox) = (&mut self.conversation, self.mailbox);
        conversation.return_tickets();
        for warning in conversation.safeguards.settle_turn() {
            conversation.warn(warning);
        }
        if let Some(Failure { kind, message }) = conversation.failure.clone() {
            conversation.fail_turn(kind, message);
        }
        self.workspace.after_turn(self.plan, conversation, &|| Instant::now() >= deadline || mailbox.is_aborted(id));
        let mut result = conversation.close_turn();
        result.duration_ms = started_at.elapsed().as_millis() as u64;
        mailbox.post(&Message::TurnEnded { turn: id, outcome: Outcome::of(result, self.plan) });
        mailbox.notify();
    }

    /// Reports a turn that was aborted while it waited.
    pub fn drop_turn(&self, id: u32) {
        let result = self.unsent_turn(Failure::new(FailureKind::Aborted, ABORTED));
        self.mailbox.post(&Message::TurnEnded { turn: id, outcome: Outcome::of(result, self.plan) });
    }

    /// A transcript that is kept can be resumed by others from the moment that its id is known.
    pub fn lock_new_id(&mut self) {
        let id = self.conversation.session_id().filter(|_| self.plan.keeps_session());
        if let Some(Err(error)) = id.map(|id| self.lock.hold(id)) {
            self.conversation.warn(format!("the session could not be locked against other writers: {error}"));
        }
    }

    /// Ends all that the session started, and reports the active turn. Gives the outcome of every later one.
    pub fn end(mut self, ending: Ending, mut link: Option<Link<'a>>) -> Result<Outcome> {
        let failure = self.failure_of(ending, link.as_mut());
        if ending != Ending::Finished {
            self.conversation.fail_turn(failure.kind, failure.message.clone());
        }
        self.conversation.withdraw_questions();
        let mut later = self.unsent_turn(failure);

        // The CLI's own exit takes about as long as a short run. Nobody need wait for it when nothing depends on it.
        let is_at_rest = matches!(ending, Ending::Finished | Ending::Closed);
        if is_at_rest {
            self.end_commands();
        }
        let may_linger = is_at_rest && self.conversation.turn.result.success && !self.plan.needs_clean_exit();
        let lingering = link.take_if(|link| may_linger && link.is_harmless());
        if let Some(link) = link {
            let remains = link.shut_down(is_at_rest, &mut self)?;
            for result in [&mut self.conversation.turn.result, &mut later] {
                remains.explain(result);
            }
        }
        self.end_commands();
        self.lock.release();
        self.finish_turn();
        if let Some(link) = lingering {
            link.shut_down(true, &mut self)?;
        }
        self.conversation.release_warnings();
        Ok(Outcome::of(later, self.plan))
    }

    fn end_commands(&mut self) {
        for warning in self.conversation.safeguards.end_commands() {
            self.conversation.warn(warning);
        }
    }

    fn failure_of(&mut self, ending: Ending, link: Option<&mut Link>) -> Failure {
        let program = self.plan.cli.name.provider().program;
        let mut exit = Exit::Unknown;
        if let Some(link) = link.filter(|_| ending == Ending::Exited) {
            exit = link.explain_exit(&mut self.conversation);
        }
        self.conversation.failure.clone().unwrap_or_else(|| match ending {
            Ending::Exited => {
                Failure::new(FailureKind::Cli, format!("{program} {exit} without a result; stderr may say why"))
            }
            Ending::NeverReady => never_ready(),
            Ending::Unresponsive if !self.mailbox.is_closing() => {
                Failure::new(FailureKind::Cli, format!("{program} was ended, since it did not stop an earlier turn"))
            }
            _ => Failure::new(FailureKind::Aborted, "the session was closed"),
        })
    }

    /// The result of a turn that never reached the CLI.
    fn unsent_turn(&self, Failure { kind, message }: Failure) -> RunResult {
        let mut result = RunResult::new(self.plan);
        result.session_id = self.conversation.session_id().map(str::to_owned);
        result.fail(kind, message);
        result
    }
}

fn never_ready() -> Failure {
    Failure::new(FailureKind::Cli, format!("the CLI was not ready after {} s", STARTUP_LIMIT.as_secs()))
}
