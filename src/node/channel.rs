//! Sending values from native threads to a JavaScript callback.

use napi::Status;
use napi::bindgen_prelude::{FnArgs, Function, ToNapiValue};
use napi::threadsafe_function::{ThreadsafeCallContext, ThreadsafeFunction, ThreadsafeFunctionCallMode};

use super::to_json;
use crate::error::Result;

/// A JavaScript function that takes `(failure, value)`. It must not throw.
pub type Callback<'env> = Function<'env, (), ()>;

type Arguments<T> = FnArgs<(Option<String>, Option<T>)>;

/// Delivers results in order. It keeps Node alive until dropped, unless it is `WEAK`.
pub struct Channel<T: ToNapiValue + 'static, const WEAK: bool = false>(
    ThreadsafeFunction<Result<T>, (), Arguments<T>, Status, false, WEAK>,
);

impl<T: ToNapiValue + Send + 'static, const WEAK: bool> Channel<T, WEAK> {
    /// `on_close` runs on the JavaScript thread once the channel is dropped and drained, or once that thread ends.
    /// The second case is how work learns that its Worker was terminated.
    pub fn open(callback: &Callback, on_close: impl FnOnce() + 'static) -> napi::Result<Self> {
        let guard = OnDrop(Some(on_close));
        let deliver = move |call: ThreadsafeCallContext<Result<T>>| {
            let _owned_by_this_closure = &guard;
            Ok(FnArgs::from(match call.value {
                Ok(value) => (None, Some(value)),
                Err(error) => (Some(to_json(&error)), None),
            }))
        };
        callback.build_threadsafe_function().weak::<WEAK>().build_callback(deliver).map(Self)
    }

    /// Never blocks. A result sent after the JavaScript thread has ended is discarded.
    pub fn send(&self, result: Result<T>) {
        self.0.call(result, ThreadsafeFunctionCallMode::NonBlocking);
    }
}

struct OnDrop<F: FnOnce()>(Option<F>);

impl<F: FnOnce()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        if let Some(action) = self.0.take() {
            action();
        }
    }
}
