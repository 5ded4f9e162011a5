//! Moving bytes to and from a child's streams, none of which ever blocks.

use std::collections::VecDeque;
use std::os::fd::OwnedFd;
use std::thread;
use std::time::Duration;

use rustix::buffer::spare_capacity;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, read, retry_on_intr, write};

use super::is_shortage;

/// A stream is not read while its buffer holds more than this.
pub const MAX_OUTPUT_BYTES: usize = 64 << 20;

/// A child that prints without pause must not keep its owner from the clock.
const BYTES_PER_CAPTURE: usize = 1 << 20;

/// Our end of a child's stdin, and what is still to be sent.
pub struct Stdin {
    pipe: Option<OwnedFd>,
    unsent: VecDeque<u8>,
    close_when_sent: bool,
}

impl Stdin {
    pub fn new(pipe: OwnedFd) -> Self {
        Self { pipe: Some(pipe), unsent: VecDeque::new(), close_when_sent: false }
    }

    pub fn write(&mut self, bytes: &[u8]) {
        self.unsent.extend(bytes);
        self.flush();
    }

    pub fn close_when_sent(&mut self) {
        self.close_when_sent = true;
        self.flush();
    }

    pub fn close_now(&mut self) {
        self.pipe = None;
    }

    /// Gives up what is unsent, and the closing that was to follow it.
    pub fn hold_open(&mut self) {
        self.unsent = VecDeque::new();
        self.close_when_sent = false;
    }

    /// Ready when [`flush`](Self::flush) can make progress.
    pub fn poll_fd(&self) -> Option<PollFd<'_>> {
        self.pipe.as_ref().filter(|_| !self.unsent.is_empty()).map(|pipe| PollFd::new(pipe, PollFlags::OUT))
    }

    /// Sends what fits now.
    pub fn flush(&mut self) {
        while let Some(pipe) = &self.pipe
            && !self.unsent.is_empty()
        {
            match retry_on_intr(|| write(pipe, self.unsent.as_slices().0)) {
                Ok(sent) => drop(self.unsent.drain(..sent)),
                // The pipe is full, or the kernel is short of memory.
                Err(errno) if is_shortage(&errno.into()) => return,
                // The child has closed its end. Node ignores SIGPIPE, as Rust programs do, so that is only an error.
                Err(_) => self.pipe = None,
            }
        }
        self.unsent = VecDeque::new();
        if self.close_when_sent {
            self.pipe = None;
        }
    }
}

/// Adds what `pipe` holds now to `buffer`, and closes it at its end.
pub fn capture(pipe: &mut Option<OwnedFd>, buffer: &mut Vec<u8>) {
    let enough = (buffer.len() + BYTES_PER_CAPTURE).min(MAX_OUTPUT_BYTES + 1);
    while let Some(fd) = pipe
        && buffer.len() < enough
    {
        buffer.reserve(8192);
        match read(&*fd, spare_capacity(buffer)) {
            Ok(1..) | Err(Errno::INTR) => {}
            // The pipe is empty, or the kernel is short of memory.
            Err(errno) if is_shortage(&errno.into()) => return,
            Ok(0) | Err(_) => *pipe = None,
        }
    }
}

/// Waits at most `timeout` for one of `watched` to be ready, and says which are.
pub fn wait_for<const N: usize>(watched: [Option<PollFd>; N], timeout: Option<Duration>) -> [bool; N] {
    let mut fds: Vec<PollFd> = watched.iter().flatten().cloned().collect();
    let timeout = timeout.and_then(|timeout| Timespec::try_from(timeout).ok());
    if poll(&mut fds, timeout.as_ref()).is_err_and(|error| error != Errno::INTR) {
        // Short of memory or descriptors. Every descriptor is non-blocking, so trying them all is safe.
        thread::sleep(Duration::from_millis(5));
        return watched.map(|fd| fd.is_some());
    }
    let mut ready = fds.iter().map(|fd| !fd.revents().is_empty());
    watched.map(|fd| fd.is_some() && ready.next() == Some(true))
}
