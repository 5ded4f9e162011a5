//! Sharing work among a few threads. When the system has none to spare, the caller's does it all.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{panic, thread};

const MAX_THREADS: usize = 8;

/// A thread is worth starting for this many items.
const ITEMS_PER_THREAD: usize = 4;

static THREADS: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS));

/// `work` on each item, with the results in the items' order.
pub fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let share = || {
        let mut results = Vec::new();
        loop {
            let position = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(position) else { return results };
            results.push((position, work(item)));
        }
    };
    let mut results = thread::scope(|threads| {
        let helpers: Vec<_> = (1..THREADS.min(items.len() / ITEMS_PER_THREAD))
            .filter_map(|_| thread::Builder::new().spawn_scoped(threads, share).ok())
            .collect();
        let mut results = share();
        for helper in helpers {
            results.extend(helper.join().unwrap_or_else(|cause| panic::resume_unwind(cause)));
        }
        results
    });
    results.sort_by_key(|(position, _)| *position);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Does both at once.
pub fn join<A: Send, B>(first: impl Fn() -> A + Sync, second: impl FnOnce() -> B) -> (A, B) {
    thread::scope(|threads| {
        let Ok(helper) = thread::Builder::new().spawn_scoped(threads, &first) else { return (first(), second()) };
        let second = second();
        (helper.join().unwrap_or_else(|cause| panic::resume_unwind(cause)), second)
    })
}
