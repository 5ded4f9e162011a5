//! Backing off while the broker is down.

use std::sync::Mutex;
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use super::Caller;
use crate::error::{Class, Result};
use crate::process::lock;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// All of a client's calls keep one schedule, so that those who want the roster go on sharing one read.
pub struct Outage {
    patience: Duration,
    schedule: Mutex<Option<Schedule>>,
}

#[derive(Clone, Copy)]
struct Schedule {
    next_try: Instant,
    pause: Duration,
}

impl Outage {
    pub fn new(patience: Duration) -> Self {
        Self { patience, schedule: Mutex::default() }
    }

    /// Repeats `attempt` for as long as it fails in the one way which proves that the broker got nothing.
    pub async fn ride_out<T, F: Future<Output = Result<T>>>(
        &self,
        caller: &Caller,
        attempt: impl Fn() -> F,
    ) -> Result<T> {
        let mut give_up_at = None;
        loop {
            let error = match attempt().await {
                Err(error) if error.class == Class::BrokerUnavailableError => error,
                settled => return settled.inspect(|_| *lock(&self.schedule) = None),
            };
            let now = Instant::now();
            let give_up_at = *give_up_at.get_or_insert(now + self.patience);
            if now >= give_up_at {
                return Err(error);
            }
            caller.unless_aborted(sleep_until(self.next_try(now).min(give_up_at))).await?;
        }
    }

    fn next_try(&self, now: Instant) -> Instant {
        let mut schedule = lock(&self.schedule);
        let pause = match *schedule {
            Some(Schedule { next_try, .. }) if next_try > now => return next_try,
            Some(Schedule { next_try, pause }) if now - next_try < LONGEST_PAUSE => (pause * 2).min(LONGEST_PAUSE),
            _ => FIRST_PAUSE,
        };
        schedule.insert(Schedule { next_try: now + pause, pause }).next_try
    }
}
