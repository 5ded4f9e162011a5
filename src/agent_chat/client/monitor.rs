//! What the client has seen of the broker, for `status()`.

use std::sync::{Arc, Mutex};
use std::time::{SystemTime, UNIX_EPOCH};

use super::{BrokerAvailability, ClientStatus};
use crate::agent_chat::call::CallError;
use crate::process::{ExecFault, lock};

pub struct BrokerMonitor {
    state_since: Mutex<(BrokerAvailability, SystemTime)>,
    /// Has one more owner for each call that is waiting.
    waiting: Arc<()>,
}

impl Default for BrokerMonitor {
    fn default() -> Self {
        Self { state_since: Mutex::new((BrokerAvailability::Unknown, SystemTime::now())), waiting: Arc::default() }
    }
}

impl BrokerMonitor {
    /// To be called after each run of the CLI.
    pub fn record(&self, failure: Option<&CallError>) {
        let seen = match failure {
            None | Some(CallError::Refused(_)) => BrokerAvailability::Up,
            Some(CallError::Exec(run)) if matches!(run.fault, ExecFault::Aborted | ExecFault::AbortedEarly) => return,
            Some(error) if error.is_broker_down() => BrokerAvailability::Down,
            Some(_) => BrokerAvailability::Unknown,
        };
        let mut state_since = lock(&self.state_since);
        if state_since.0 != seen {
            *state_since = (seen, SystemTime::now());
        }
    }

    /// Counts one call as waiting until the result is dropped.
    pub fn count_waiting(&self) -> Arc<()> {
        Arc::clone(&self.waiting)
    }

    pub fn status(&self) -> ClientStatus {
        let (broker, since) = *lock(&self.state_since);
        let since = since.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64;
        ClientStatus { broker, since, waiting: Arc::strong_count(&self.waiting) - 1 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::Class;
    use crate::process::ExecFailure;

    fn state_after(failures: &[Option<CallError>]) -> BrokerAvailability {
        let monitor = BrokerMonitor::default();
        for failure in failures {
            monitor.record(failure.as_ref());
        }
        monitor.status().broker
    }

    #[test]
    fn the_last_run_decides() {
        assert_eq!(state_after(&[]), BrokerAvailability::Unknown);
        assert_eq!(
            state_after(&[None, Some(Class::BrokerUnavailableError.error("").into())]),
            BrokerAvailability::Down
        );
        assert_eq!(
            state_after(&[None, Some(Class::DispatchTimeoutError.error("").into())]),
            BrokerAvailability::Unknown
        );
    }

    #[test]
    fn an_abort_says_nothing_of_the_broker() {
        let aborted = CallError::Exec(ExecFailure { program: String::new(), fault: ExecFault::Aborted });
        assert_eq!(state_after(&[None, Some(aborted)]), BrokerAvailability::Up);
    }
}
