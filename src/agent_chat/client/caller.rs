//! Whoever is waiting for one call, and the threads that the call runs on.

use std::future::pending;
use std::io;
use std::sync::{Arc, Mutex};

use tokio::runtime::{Builder, Handle};
use tokio::select;
use tokio::sync::{oneshot, watch};

use super::{SendChanges, WakeRoute};
use crate::agent_chat::call::{CallError, CallSupervisor, ChatCli, Notice};
use crate::agent_chat::dispatch_error;
use crate::agent_chat::verbs::PreparedCall;
use crate::error::Result;
use crate::process::{Waker, detach, lock};

/// Asks the caller's `beforeSend` whether an attempt may go ahead. For a wake it is told the route.
/// It refuses by dropping the sender.
pub type BeforeSend = Box<dyn Fn(Option<WakeRoute>) -> oneshot::Receiver<SendChanges> + Send + Sync>;

#[derive(Clone)]
pub struct Caller {
    pub cli: ChatCli,
    pub notify: Arc<dyn Fn(Notice) + Send + Sync>,
    /// Turns true when the caller's signal aborts or its thread ends.
    pub abort: watch::Receiver<bool>,
}

impl Caller {
    pub(super) fn is_aborted(&self) -> bool {
        *self.abort.borrow()
    }

    pub(super) async fn aborted(&self) {
        if self.abort.clone().wait_for(|&aborted| aborted).await.is_err() {
            pending().await
        }
    }

    /// For waits during which nothing is being changed.
    pub(super) async fn unless_aborted<T>(&self, wait: impl Future<Output = T>) -> Result<T> {
        select! {
            biased;
            () = self.aborted() => Err(dispatch_error("the agent-chat call was aborted")),
            value = wait => Ok(value),
        }
    }

    /// Gives what `before_send` wants changed. If it refuses, JavaScript has its error and throws that in place of ours.
    pub(super) async fn ask(&self, before_send: Option<&BeforeSend>, via: Option<WakeRoute>) -> Result<SendChanges> {
        let Some(before_send) = before_send else { return Ok(SendChanges::default()) };
        let answer = self.unless_aborted(async { before_send(via).await }).await?;
        answer.map_err(|_| dispatch_error("nothing was sent, as beforeSend did not allow it"))
    }

    /// Runs `call` on its own thread, and ends the CLI if `stop` comes first.
    pub(super) async fn run<T: Send + 'static>(
        &self,
        call: PreparedCall<T>,
        stop: impl Future,
    ) -> Result<T, CallError> {
        let waker = Waker::default();
        let (send, mut result) = oneshot::channel();
        let (notify, its_waker) = (Arc::clone(&self.notify), waker.clone());
        let work = move || {
            notify(Notice::Began);
            let _ = send.send(call(&CallSupervisor { waker: &its_waker, notify: &*notify }));
        };
        detach(work).map_err(|error| self.cli.not_started(error))?;
        let result = select! {
            result = &mut result => result,
            _ = stop => {
                waker.stop();
                result.await
            }
        };
        result.expect("a call that does not panic sends its result")
    }
}

/// Runs `task` on the one thread that all clients share, which starts on first use. Tasks begin in the order given.
pub fn spawn(task: impl Future<Output = ()> + Send + 'static) -> io::Result<()> {
    static RUNTIME: Mutex<Option<Handle>> = Mutex::new(None);
    let mut current = lock(&RUNTIME);
    if current.is_none() {
        let runtime = Builder::new_current_thread().enable_time().build()?;
        let handle = runtime.handle().clone();
        detach(move || runtime.block_on(pending()))?;
        *current = Some(handle);
    }
    drop(current.as_ref().map(|runtime| runtime.spawn(task)));
    Ok(())
}
