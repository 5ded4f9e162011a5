//! The states of a session, and the step that each calls for. Nothing here does any work.

use std::time::Instant;

use crate::harness::conversation::TurnProgress;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// The CLI has not finished its handshake.
    Starting {
        give_up_at: Option<Instant>,
    },
    /// The CLI is waiting for a message.
    Idle,
    Working,
    /// The CLI has been told to stop the turn, and has until then to report it.
    Interrupting {
        give_up_at: Instant,
    },
    /// The CLI is done with the turn, and the caller's schema library is parsing the answer.
    Parsing {
        question: u32,
    },
    /// The turn's verdict is known.
    Checked,
}

/// What the driver sees at one moment.
#[derive(Clone, Copy, Debug)]
pub struct Facts {
    pub now: Instant,
    pub is_ready: bool,
    pub is_closing: bool,
    pub has_session_failed: bool,
    pub has_exited: bool,
    pub turn: Option<TurnFacts>,
}

#[derive(Clone, Copy, Debug)]
pub struct TurnFacts {
    pub progress: TurnProgress,
    pub deadline: Instant,
    /// Absent while silence is expected.
    pub stalls_at: Option<Instant>,
    pub is_aborted: bool,
    pub has_failed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Listen to the CLI and the host, at most until then.
    Wait(Option<Instant>),
    BecomeIdle,
    BeginTurn,
    FailTurn(TurnCut),
    Interrupt,
    CheckOutput,
    FinishTurn,
    End(Ending),
}

/// Why the driver cuts a turn short.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TurnCut {
    Aborted,
    TimedOut,
    Stalled,
}

/// Why a session ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// Its last turn is over.
    Finished,
    Closed,
    /// The conversation holds the cause.
    Failed,
    Exited,
    NeverReady,
    /// The CLI did not stop when it was told to.
    Unresponsive,
}

impl State {
    pub fn next_step(self, facts: Facts) -> Step {
        if facts.has_session_failed {
            return Step::End(Ending::Failed);
        }
        let Some(turn) = facts.turn else { return self.step_between_turns(facts) };
        match self {
            // What the CLI has reported stands, even if it has exited since.
            Self::Working | Self::Interrupting { .. } if turn.progress == TurnProgress::Ended => Step::CheckOutput,
            Self::Checked => Step::FinishTurn,
            Self::Parsing { .. } if turn.has_failed => Step::FinishTurn,
            Self::Parsing { .. } => turn.cut(facts.now).map_or(Step::Wait(Some(turn.deadline)), Step::FailTurn),
            _ if facts.has_exited => Step::End(Ending::Exited),
            Self::Interrupting { give_up_at } if facts.now >= give_up_at => Step::End(Ending::Unresponsive),
            Self::Interrupting { give_up_at } => Step::Wait(Some(give_up_at)),
            Self::Working if turn.has_failed => Step::Interrupt,
            _ if turn.has_failed => Step::FinishTurn,
            _ => match (turn.cut(facts.now), self) {
                (Some(cut), _) => Step::FailTurn(cut),
                (None, Self::Starting { .. }) if facts.is_ready => Step::BecomeIdle,
                (None, Self::Idle) => Step::BeginTurn,
                (None, _) => Step::Wait(Some(turn.stalls_at.map_or(turn.deadline, |at| at.min(turn.deadline)))),
            },
        }
    }

    fn step_between_turns(self, facts: Facts) -> Step {
        match self {
            _ if facts.is_closing => Step::End(Ending::Closed),
            _ if facts.has_exited => Step::End(Ending::Exited),
            Self::Starting { .. } if facts.is_ready => Step::BecomeIdle,
            Self::Starting { give_up_at: Some(at) } if facts.now >= at => Step::End(Ending::NeverReady),
            Self::Starting { give_up_at } => Step::Wait(give_up_at),
            _ => Step::Wait(None),
        }
    }
}

impl TurnFacts {
    fn cut(&self, now: Instant) -> Option<TurnCut> {
        if self.is_aborted {
            Some(TurnCut::Aborted)
        } else if now >= self.deadline {
            Some(TurnCut::TimedOut)
        } else if self.stalls_at.is_some_and(|at| now >= at) {
            Some(TurnCut::Stalled)
        } else {
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::LazyLock;
    use std::time::Duration;

    use super::*;

    /// That many seconds into the test. `now` is 10.
    fn at(seconds: u64) -> Instant {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        *START + Duration::from_secs(seconds)
    }

    fn quiet() -> Facts {
        Facts {
            now: at(10),
            is_ready: true,
            is_closing: false,
            has_session_failed: false,
            has_exited: false,
            turn: None,
        }
    }

    fn sent() -> TurnFacts {
        TurnFacts {
            progress: TurnProgress::Sent,
            deadline: at(60),
            stalls_at: None,
            is_aborted: false,
            has_failed: false,
        }
    }

    fn during(turn: TurnFacts) -> Facts {
        Facts { turn: Some(turn), ..quiet() }
    }

    #[test]
    fn an_idle_session_has_no_deadline() {
        assert_eq!(State::Idle.next_step(quiet()), Step::Wait(None));
    }

    #[test]
    fn no_message_is_sent_before_the_handshake() {
        let facts = Facts { is_ready: false, ..during(TurnFacts { progress: TurnProgress::NotSent, ..sent() }) };
        assert_eq!(State::Starting { give_up_at: None }.next_step(facts), Step::Wait(Some(at(60))));
    }

    #[test]
    fn a_cli_that_is_never_ready_is_given_up() {
        let state = State::Starting { give_up_at: Some(at(10)) };
        assert_eq!(state.next_step(Facts { is_ready: false, ..quiet() }), Step::End(Ending::NeverReady));
    }

    #[test]
    fn a_turn_that_is_over_before_it_begins_is_never_sent() {
        let turn = TurnFacts { progress: TurnProgress::NotSent, deadline: at(10), ..sent() };
        assert_eq!(State::Idle.next_step(during(turn)), Step::FailTurn(TurnCut::TimedOut));
        assert_eq!(State::Idle.next_step(during(TurnFacts { has_failed: true, ..turn })), Step::FinishTurn);
    }

    #[test]
    fn the_driver_wakes_for_the_nearer_of_deadline_and_stall() {
        let wait = |stalls_at| State::Working.next_step(during(TurnFacts { stalls_at: Some(stalls_at), ..sent() }));
        assert_eq!(wait(at(20)), Step::Wait(Some(at(20))));
        assert_eq!(wait(at(90)), Step::Wait(Some(at(60))));
        assert_eq!(wait(at(10)), Step::FailTurn(TurnCut::Stalled));
    }

    #[test]
    fn an_abort_outranks_a_deadline() {
        let turn = TurnFacts { is_aborted: true, deadline: at(0), ..sent() };
        assert_eq!(State::Working.next_step(during(turn)), Step::FailTurn(TurnCut::Aborted));
    }

    #[test]
    fn a_failed_turn_is_interrupted_and_the_session_lives() {
        let failed = TurnFacts { has_failed: true, ..sent() };
        assert_eq!(State::Working.next_step(during(failed)), Step::Interrupt);
        let reported = during(TurnFacts { progress: TurnProgress::Ended, ..failed });
        assert_eq!(State::Interrupting { give_up_at: at(11) }.next_step(reported), Step::CheckOutput);
    }

    #[test]
    fn a_cli_that_ignores_an_interrupt_is_ended() {
        let facts = during(TurnFacts { has_failed: true, ..sent() });
        assert_eq!(State::Interrupting { give_up_at: at(10) }.next_step(facts), Step::End(Ending::Unresponsive));
    }

    #[test]
    fn a_result_stands_although_the_cli_exits_after_it() {
        let facts = Facts { has_exited: true, ..during(TurnFacts { progress: TurnProgress::Ended, ..sent() }) };
        assert_eq!(State::Working.next_step(facts), Step::CheckOutput);
        assert_eq!(State::Parsing { question: 1 }.next_step(facts), Step::Wait(Some(at(60))));
    }

    #[test]
    fn an_exit_without_a_result_ends_the_session() {
        assert_eq!(State::Working.next_step(Facts { has_exited: true, ..during(sent()) }), Step::End(Ending::Exited));
    }

    #[test]
    fn a_slow_parser_meets_the_deadline() {
        let turn = TurnFacts { progress: TurnProgress::Ended, deadline: at(10), ..sent() };
        assert_eq!(State::Parsing { question: 1 }.next_step(during(turn)), Step::FailTurn(TurnCut::TimedOut));
    }

    #[test]
    fn a_failed_session_ends_from_every_state() {
        let states =
            [State::Starting { give_up_at: None }, State::Idle, State::Working, State::Parsing { question: 1 }];
        for state in states {
            assert_eq!(
                state.next_step(Facts { has_session_failed: true, ..during(sent()) }),
                Step::End(Ending::Failed)
            );
        }
    }
}
