//! Bounds schema work. It counts this thread's CPU time, so that a busy machine refuses nothing that an idle one takes.

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

const COMPILING_TIME: Duration = Duration::from_secs(2);
const CHECKING_TIME: Duration = Duration::from_secs(1);
/// Reading the clock is a system call.
const STEPS_BETWEEN_READINGS: u32 = 32;

#[derive(Debug)]
pub struct TooCostly;

pub struct Budget {
    end: Duration,
    steps: u32,
}

impl Budget {
    pub fn for_compiling() -> Self {
        Self { end: cpu_time() + COMPILING_TIME, steps: 0 }
    }

    pub fn for_checking() -> Self {
        Self { end: cpu_time() + CHECKING_TIME, steps: 0 }
    }

    /// Counts a small piece of work.
    pub fn step(&mut self) -> Result<(), TooCostly> {
        self.steps += 1;
        if self.steps.is_multiple_of(STEPS_BETWEEN_READINGS) { self.check() } else { Ok(()) }
    }

    /// For before a piece of work that may be large.
    pub fn check(&self) -> Result<(), TooCostly> {
        if cpu_time() > self.end { Err(TooCostly) } else { Ok(()) }
    }
}

fn cpu_time() -> Duration {
    let time = clock_gettime(ClockId::ThreadCPUTime);
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}
