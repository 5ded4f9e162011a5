//! Confines, filters and tracks each shell command of an agent run.
//!
//! ```text
//! host ── supervisor      answers the host, restores git's files, and outlives the host to clean up
//!          └ holder       holds the run's namespaces, its tickets and its secret values
//!             ├ mounter   on Linux, makes each command's view of the files
//!             └ keeper    one for each command: confines it, filters its output, adopts its orphans
//!                └ bash
//! CLI ─── client          shows a ticket to the holder, lends its stdout, and exits as the command did
//! ```
//!
//! Neither a command nor a secret value passes through a file or reaches the client, so a ticket is good for nothing but
//! running the command that the host approved.

mod channel;
mod client;
mod guard;
mod holder;
mod keeper;
mod process;
#[cfg(any(test, target_os = "macos"))]
mod seatbelt;
mod supervisor;

#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
mod os;

use std::env;
use std::process::ExitCode;

use agent_dispatch_launcher::protocol::{NOT_RUN, SUPERVISE};
use agent_dispatch_launcher::relay;

fn main() -> ExitCode {
    let mut args = env::args_os();
    let program = args.next().unwrap_or_default();
    let args: Vec<_> = args.collect();
    let outcome = match args.first().and_then(|first| first.to_str()) {
        Some(relay::VERB) => return relay::main(args.into_iter().skip(1)),
        Some(SUPERVISE) => supervisor::main().map(|()| 0),
        _ => client::main(program.as_ref(), &args),
    };
    ExitCode::from(outcome.unwrap_or_else(|error| {
        eprintln!("agent-dispatch: {error}");
        NOT_RUN
    }))
}
