//! How much judging one command may cost. `judgeToolCall` blocks its caller, and the text comes from a model.

use std::cell::Cell;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

use crate::policy::Judged;

/// Of words expanded, path names followed and folder entries matched.
const MAX_WORK: usize = 100_000;

/// Some texts take the grammar quadratic time. It is processor time, so that a busy machine gives the same verdicts.
const MAX_TIME: Duration = Duration::from_millis(150);

/// Reading the clock is a system call.
const WORK_PER_READING: usize = 128;

const SPENT: &str = "The command is too large to judge. Narrow its wildcards and loops, or split it up.";

pub struct WorkBudget {
    work: Cell<usize>,
    ends: Duration,
}

impl WorkBudget {
    pub fn new() -> Self {
        Self { work: Cell::new(0), ends: thread_time() + MAX_TIME }
    }

    pub fn spend(&self, work: usize) -> Judged {
        let before = self.work.replace(self.work.get() + work);
        if self.work.get() > MAX_WORK {
            return Err(SPENT.to_owned());
        }
        if before / WORK_PER_READING == self.work.get() / WORK_PER_READING { Ok(()) } else { self.check_time() }
    }

    pub fn check_time(&self) -> Judged {
        if thread_time() > self.ends { Err(SPENT.to_owned()) } else { Ok(()) }
    }
}

fn thread_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}
