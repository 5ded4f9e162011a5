//! A thread for each piece of work. Unlike a pool this never queues, and it reports a shortage of threads.

use std::sync::Mutex;
use std::sync::mpsc::{self, Sender};
use std::{io, thread};

use super::lock;

type Work = Box<dyn FnOnce() + Send>;

/// Starting a thread is a tenth of a short call, so a few that have finished wait for more.
const MAX_SPARE: usize = 4;

static SPARE: Mutex<Vec<Sender<Work>>> = Mutex::new(Vec::new());

/// Starts `work` at once, on a thread that does nothing else meanwhile.
pub fn detach(work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let work: Work = Box::new(work);
    let spare = lock(&SPARE).pop();
    match spare {
        Some(spare) => spare.send(work).map_err(|_| io::Error::other("a spare thread has ended")),
        None => thread::Builder::new().name("agent-dispatch".into()).spawn(|| serve(work)).map(drop),
    }
}

fn serve(first: Work) {
    let (sender, more) = mpsc::channel();
    for work in [first].into_iter().chain(more) {
        work();
        let mut spare = lock(&SPARE);
        if spare.len() == MAX_SPARE {
            return;
        }
        spare.push(sender.clone());
    }
}
