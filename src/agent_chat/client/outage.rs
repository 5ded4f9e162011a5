//! Backing off while the broker is down.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use super::Caller;
use super::monitor::BrokerMonitor;
use crate::agent_chat::call::CallError;
use crate::process::lock;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// All of a client's calls keep one schedule, so that those who want the roster go on sharing one read.
pub struct Outage {
    max_wait: Duration,
    monitor: Arc<BrokerMonitor>,
    schedule: Mutex<Option<Schedule>>,
}

#[derive(Clone, Copy)]
struct Schedule {
    next_try: Instant,
    pause: Duration,
}

impl Outage {
    pub fn new(max_wait: Duration, monitor: Arc<BrokerMonitor>) -> Self {
        Self { max_wait, monitor, schedule: Mutex::default() }
    }

    /// Repeats `attempt` for as long as it fails in the one way which proves that the broker got nothing.
    pub async fn retry_while_down<T, F: Future<Output = Result<T, CallError>>>(
        &self,
        caller: &Caller,
        attempt: impl Fn() -> F,
    ) -> Result<T, CallError> {
        let mut result = attempt().await;
        let give_up_at = Instant::now() + self.max_wait;
        let mut waiting = None;
        while result.as_ref().is_err_and(CallError::is_broker_down) && Instant::now() < give_up_at {
            waiting.get_or_insert_with(|| self.monitor.count_waiting());
            caller.unless_aborted(sleep_until(self.next_try(Instant::now()).min(give_up_at))).await?;
            result = attempt().await;
        }
        if result.is_ok() {
            *lock(&self.schedule) = None;
        }
        result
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

#[cfg(test)]
mod tests {
    use super::*;

    fn outage() -> Outage {
        Outage::new(Duration::ZERO, Arc::default())
    }

    #[test]
    fn pauses_double_up_to_the_longest() {
        let (outage, mut now) = (outage(), Instant::now());
        let mut pauses = Vec::new();
        for _ in 0..11 {
            let next = outage.next_try(now);
            pauses.push((next - now).as_millis());
            now = next;
        }
        assert_eq!(pauses, [100, 200, 400, 800, 1600, 3200, 6400, 12_800, 25_600, 30_000, 30_000]);
    }

    #[test]
    fn a_caller_who_comes_during_a_pause_wakes_with_the_others() {
        let (outage, now) = (outage(), Instant::now());
        assert_eq!(outage.next_try(now), outage.next_try(now + FIRST_PAUSE / 2));
    }

    #[test]
    fn a_later_outage_starts_from_the_first_pause() {
        let outage = outage();
        let later = outage.next_try(Instant::now()) + LONGEST_PAUSE;
        assert_eq!(outage.next_try(later), later + FIRST_PAUSE);
    }
}
