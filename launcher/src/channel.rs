//! Messages and descriptors between the launcher's processes.

use std::io::{self, BufRead, IoSlice, IoSliceMut, Write};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use agent_dispatch_launcher::protocol::to_line;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{FdFlags, fcntl_setfd, retry_on_intr};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
    recvmsg, sendmsg,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The holder's socket. Both ends name it from inside the run's folder, as a socket's path has room for about 100 bytes.
pub const SOCKET: &str = "socket";

pub fn send(mut writer: impl Write, message: &impl Serialize) -> io::Result<()> {
    writer.write_all(&to_line(message)?)
}

/// The next message, or `None` once the other end has closed.
pub fn receive<T: DeserializeOwned>(reader: &mut impl BufRead) -> io::Result<Option<T>> {
    let mut line = Vec::new();
    if reader.read_until(b'\n', &mut line)? == 0 {
        return Ok(None);
    }
    Ok(Some(serde_json::from_slice(&line)?))
}

/// `text` must not be empty.
pub fn send_descriptor(socket: &UnixStream, text: &[u8], descriptor: BorrowedFd) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    let descriptors = [descriptor];
    control.push(SendAncillaryMessage::ScmRights(&descriptors));
    sendmsg(socket, &[IoSlice::new(text)], &mut control, SendFlags::empty())?;
    Ok(())
}

/// A short text, and the descriptor that came with it. One read never goes past a descriptor.
pub fn receive_descriptor(socket: &UnixStream) -> io::Result<(String, Option<OwnedFd>)> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let mut text = [0; 1024];
    let received = recvmsg(socket, &mut [IoSliceMut::new(&mut text)], &mut control, RecvFlags::empty())?;
    let descriptor = match control.drain().next() {
        Some(RecvAncillaryMessage::ScmRights(mut descriptors)) => descriptors.next(),
        _ => None,
    };
    if let Some(descriptor) = &descriptor {
        // A command that inherited the client's stdout could write past the filter.
        fcntl_setfd(descriptor, FdFlags::CLOEXEC)?;
    }
    Ok((String::from_utf8_lossy(&text[..received.bytes]).into_owned(), descriptor))
}

/// Waits until one of `sources` can be read or has been closed, and says which. All are false after a timeout.
pub fn wait_readable(sources: &[Option<BorrowedFd>], timeout: Option<Duration>) -> io::Result<Vec<bool>> {
    let mut watched: Vec<_> = sources.iter().flatten().map(|&fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)).collect();
    let timeout = timeout.and_then(|timeout| Timespec::try_from(timeout).ok());
    retry_on_intr(|| poll(&mut watched, timeout.as_ref()))?;
    let mut ready = watched.iter().map(|each| !each.revents().is_empty());
    Ok(sources.iter().map(|source| source.is_some() && ready.next() == Some(true)).collect())
}

pub fn is_readable(source: BorrowedFd) -> io::Result<bool> {
    Ok(wait_readable(&[Some(source)], Some(Duration::ZERO))?[0])
}
