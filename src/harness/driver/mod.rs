//! Drives one session from launch to its last message, on a thread of its own.
//!
//! [`state`] says what to do next, [`link`] talks to the CLI, and [`session`] keeps the turns. However a session ends,
//! it goes through [`Session::end`].

mod link;
mod session;
mod state;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{io, thread};

use self::link::Link;
use self::session::Session;
use self::state::{Ending, Facts, State, Step, TurnFacts};
use super::conversation::TurnProgress;
use super::mailbox::{Answer, Mailbox, Message, Question};
use super::message::{GivenAttachment, UserMessage, load_attachments};
use super::outcome::Outcome;
use super::plan::{Plan, SessionKind};
use super::{failed, safeguards};
use crate::error::{FailureKind, Result};

/// How long a CLI with no message yet may take to start. A turn's own deadline begins only with its message.
const STARTUP_LIMIT: Duration = Duration::from_secs(60);
/// How long an interrupted CLI has to report what it spent, when it is about to be ended anyway.
const LAST_REPORT_GRACE: Duration = Duration::from_millis(250);
/// The same, when the session should live on. Claude Code 2.1.358 gives a stubborn command 1.5 s.
const INTERRUPT_GRACE: Duration = Duration::from_secs(5);
/// Schemas are compiled and applied recursively. Only the pages that are touched take memory.
const STACK_BYTES: usize = 64 << 20;
/// JavaScript numbers its turns from here.
const FIRST_TURN: u32 = 1;

/// What the caller has said with the options.
#[derive(Default)]
pub struct Opening {
    /// The first message, unless it comes later.
    pub text: Option<String>,
    /// These go with the first message, whenever it comes.
    pub attachments: Vec<GivenAttachment>,
}

/// Starts a session, whose options are checked on its own thread. The mailbox gets `Closed` in the end, whatever happens.
pub fn start(
    make_plan: impl FnOnce() -> Result<Plan> + Send + 'static,
    opening: Opening,
    mailbox: Arc<Mailbox>,
) -> io::Result<()> {
    let called_at = Instant::now();
    let work = move || {
        let outcome = catch_unwind(AssertUnwindSafe(|| run(make_plan()?, opening, called_at, &mailbox)));
        let bug = |_| Err(failed(FailureKind::Cli, "a bug in agent-dispatch ended the run"));
        mailbox.post(&Message::Closed(outcome.unwrap_or_else(bug).unwrap_or_else(Outcome::refused)));
        mailbox.notify();
    };
    thread::Builder::new().name("agent-session".into()).stack_size(STACK_BYTES).spawn(work).map(drop)
}

fn run(mut plan: Plan, opening: Opening, called_at: Instant, mailbox: &Mailbox) -> Result<Outcome> {
    let attachments = load_attachments(opening.attachments, &plan)?;
    let run_folder = safeguards::create_run_folder(&mut plan);
    let mut session = Session::new(&plan, mailbox, attachments)?;
    let give_up_at = opening.text.is_none().then(|| called_at + STARTUP_LIMIT);
    if let Some(text) = opening.text {
        session.open_turn(FIRST_TURN, UserMessage { text, attachments: Vec::new() }, called_at);
    }
    let deadline = give_up_at.unwrap_or(called_at + plan.timeout);
    match Link::start(&mut session, run_folder, deadline)? {
        Some(link) => {
            let mut driver = Driver { session, link, state: State::Starting { give_up_at } };
            let ending = driver.converse();
            driver.session.end(ending, Some(driver.link))
        }
        None => session.end(Ending::Failed, None),
    }
}

struct Driver<'a> {
    session: Session<'a>,
    link: Link<'a>,
    state: State,
}

impl Driver<'_> {
    fn converse(&mut self) -> Ending {
        loop {
            self.take_mail();
            self.session.prepare_turn(self.link.private_folder());
            let now = Instant::now();
            let wake_at = self.link.poll(now, &mut self.session.conversation);
            match self.state.next_step(self.facts(now)) {
                Step::Wait(until) => self.wait(until.into_iter().chain(wake_at).min()),
                Step::BecomeIdle => {
                    self.state = State::Idle;
                    self.session.mailbox.post(&Message::Ready {});
                }
                Step::BeginTurn => self.begin_turn(),
                Step::FailTurn(cut) => self.session.cut_turn(cut),
                Step::Interrupt => self.interrupt(),
                Step::CheckOutput => self.check_output(),
                Step::FinishTurn if self.is_last_turn() => return Ending::Finished,
                Step::FinishTurn => self.finish_turn(),
                Step::End(ending) => return ending,
            }
        }
    }

    fn facts(&self, now: Instant) -> Facts {
        let Session { conversation, mailbox, plan, .. } = &self.session;
        let expects_output = self.state == State::Working && !conversation.is_tool_running() && !self.link.is_paused();
        let silent_since = conversation.turn.retry_ends.map_or(self.link.last_heard, |at| at.max(self.link.last_heard));
        Facts {
            now,
            is_ready: conversation.is_ready,
            is_closing: mailbox.is_closing(),
            has_session_failed: conversation.failure.is_some(),
            has_exited: self.link.exit().is_some(),
            turn: self.session.turn.as_ref().map(|turn| TurnFacts {
                progress: conversation.turn.progress,
                deadline: turn.deadline,
                stalls_at: silent_since.checked_add(plan.idle_timeout).filter(|_| expects_output),
                is_aborted: mailbox.is_aborted(turn.id),
                has_failed: !conversation.turn.result.success,
            }),
        }
    }

    fn take_mail(&mut self) {
        let inbox = self.session.mailbox.collect();
        for turn in inbox.dropped_turns {
            self.session.drop_turn(turn);
        }
        for (question, answer) in inbox.answers {
            if self.state == (State::Parsing { question }) {
                self.take_parser_answer(&answer);
            } else {
                self.session.conversation.take_answer(question, answer, &*self.link.adapter);
            }
        }
        for (turn, text) in inbox.steers {
            let delivered = self.steer(turn, &text);
            self.session.mailbox.post(&Message::Steered { delivered });
        }
    }

    fn wait(&mut self, until: Option<Instant>) {
        let must_pause = self.state == State::Working && self.session.mailbox.is_full();
        self.link.exchange(&mut self.session, until, must_pause);
        self.session.lock_new_id();
    }

    fn begin_turn(&mut self) {
        let Some(message) = self.session.turn.as_mut().and_then(|turn| turn.message.take()) else { return };
        self.state = State::Working;
        self.session.conversation.turn.progress = TurnProgress::Sent;
        self.link.last_heard = Instant::now();
        self.link.adapter.begin_turn(&message, &mut self.session.conversation);
    }

    /// False if that turn is over.
    fn steer(&mut self, id: u32, text: &str) -> bool {
        let Session { turn, conversation, mailbox, .. } = &mut self.session;
        // A turn that has not reached the CLI yet takes the text along.
        let addition = format!("\n\n{text}");
        match turn.as_mut().filter(|turn| turn.id == id).map(|turn| &mut turn.message) {
            None => mailbox.append_to_queued(id, &addition),
            Some(Some(unsent)) => {
                unsent.text += &addition;
                true
            }
            Some(None) if conversation.is_working() => {
                self.link.adapter.steer(text, conversation);
                true
            }
            Some(None) => false,
        }
    }

    fn interrupt(&mut self) {
        let grace = if self.is_last_turn() { LAST_REPORT_GRACE } else { INTERRUPT_GRACE };
        self.state = State::Interrupting { give_up_at: Instant::now() + grace };
        // First, so that a refusal below does not send the CLI back to the model.
        self.link.adapter.interrupt(&mut self.session.conversation);
        self.session.conversation.withdraw_questions();
    }

    /// Checks the answer against the JSON Schema, and then has the schema's own library parse it.
    fn check_output(&mut self) {
        self.session.check_output();
        let Session { conversation, plan, .. } = &mut self.session;
        let result = &conversation.turn.result;
        self.state = match result.output.clone().filter(|_| plan.parses_output && result.success) {
            Some(output) => State::Parsing { question: conversation.ask(Question::ParseOutput { output }) },
            None => State::Checked,
        };
    }

    fn take_parser_answer(&mut self, answer: &Answer) {
        // The parser's own messages are left out, since they may quote the answer.
        if !matches!(answer, Answer::Returned(is_valid) if *is_valid == true) {
            self.session
                .conversation
                .fail_turn(FailureKind::InvalidOutput, "the schema's own parser refused the answer");
        }
        self.state = State::Checked;
    }

    fn is_last_turn(&self) -> bool {
        self.session.plan.kind != SessionKind::Open || self.session.mailbox.is_closing()
    }

    fn finish_turn(&mut self) {
        self.session.conversation.withdraw_questions();
        self.session.finish_turn();
        if !matches!(self.state, State::Starting { .. }) {
            self.state = State::Idle;
        }
    }
}
