//! Outlasting a shortage of file descriptors, processes or memory. Such a shortage usually passes in moments.

use std::time::{Duration, Instant};
use std::{io, thread};

use rustix::io::Errno;

/// How long a call waits for a shortage to pass, so that its clean-up is done by the time it settles.
pub(super) const SHORTAGE_PATIENCE: Duration = Duration::from_secs(10);

/// Whether the same call may well succeed once something else has finished.
pub fn is_shortage(error: &io::Error) -> bool {
    matches!(
        Errno::from_io_error(error),
        Some(Errno::MFILE | Errno::NFILE | Errno::AGAIN | Errno::NOMEM | Errno::NOBUFS)
    )
}

/// Repeats `step` while it fails for a shortage, for up to ten seconds. For clean-up, which no deadline may skip.
pub fn retry_during_shortage<T>(step: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    retry_for(SHORTAGE_PATIENCE, step)
}

pub(super) fn retry_for<T>(patience: Duration, mut step: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    let began = Instant::now();
    loop {
        match step() {
            Err(error) if is_shortage(&error) && began.elapsed() < patience => thread::sleep(next_pause(began)),
            outcome => return outcome,
        }
    }
}

/// The pause before looking again at something awaited `since` then: short at first, and longer as the wait goes on.
pub(super) fn next_pause(since: Instant) -> Duration {
    (since.elapsed() / 2).clamp(Duration::from_millis(1), Duration::from_millis(25))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_is_repeated_until_the_shortage_has_passed() {
        let mut outcomes = [Err(Errno::MFILE), Err(Errno::AGAIN), Err(Errno::NOMEM), Ok(7)].into_iter();
        assert_eq!(retry_during_shortage(|| Ok(outcomes.next().unwrap()?)).unwrap(), 7);
    }

    #[test]
    fn any_other_failure_is_reported_at_once() {
        let mut outcomes = [Err(Errno::ACCESS), Ok(())].into_iter();
        assert!(retry_during_shortage(|| Ok(outcomes.next().unwrap()?)).is_err());
    }

    #[test]
    fn a_shortage_that_lasts_is_reported_as_one() {
        let error = retry_for::<()>(Duration::from_millis(5), || Err(Errno::NFILE.into())).unwrap_err();
        assert!(is_shortage(&error));
    }
}
