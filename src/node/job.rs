//! Native work that JavaScript can stop.

use napi::bindgen_prelude::External;
use napi_derive::napi;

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
