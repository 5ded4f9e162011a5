//! Native work that JavaScript can stop.

use std::panic::{AssertUnwindSafe, catch_unwind};

use napi::bindgen_prelude::{External, ToNapiValue};
use napi_derive::napi;

use super::channel::{Callback, Channel};
use crate::error::{Class, Error, Result};
use crate::process::{StartError, Waker, detach};

/// Lives until it is garbage collected, so what it captures must hold no descriptor or thread.
pub struct Job(Box<dyn Fn()>);

impl Job {
    pub fn stopped_by(stop: impl Fn() + 'static) -> External<Self> {
        External::new(Self(Box::new(stop)))
    }
}

#[napi(catch_unwind)]
pub fn stop_job(job: &External<Job>) {
    (job.0)();
}

/// Calls `callback` in the next turn of the event loop. Unlike `setImmediate`, fake timers cannot hold it back.
#[napi(catch_unwind)]
pub fn on_next_turn(callback: Callback) -> napi::Result<()> {
    Channel::<()>::open(&callback, || {})?.send(Ok(()));
    Ok(())
}

/// Runs `work` on its own thread and sends its result to `done`. It is stopped if the JavaScript thread ends first.
pub fn start<T: ToNapiValue + Send + 'static>(
    aborted: bool,
    done: &Callback,
    work: impl FnOnce(&Waker, &Channel<T>) -> Result<T> + Send + 'static,
    no_thread: impl FnOnce(StartError) -> Error,
) -> napi::Result<External<Job>> {
    let waker = Waker::default();
    if aborted {
        waker.stop();
    }
    let (on_close, on_abort) = (waker.clone(), waker.clone());
    let channel = Channel::<T>::open(done, move || on_close.stop())?;
    let answer =
        move || channel.send(catch_unwind(AssertUnwindSafe(|| work(&waker, &channel))).unwrap_or_else(panicked));
    detach(answer).map_err(|error| no_thread(error.into()))?;
    Ok(Job::stopped_by(move || on_abort.stop()))
}

/// Even a bug of ours must settle the caller's promise.
pub fn panicked<T>(_: impl Sized) -> Result<T> {
    Err(Class::Error.error("internal error in @titan-design/agent-dispatch; stderr has the details"))
}
