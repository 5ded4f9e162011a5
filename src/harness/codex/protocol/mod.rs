//! The part of `codex app-server`'s protocol that we speak: JSON-RPC, one object a line.
//!
//! `codex app-server generate-ts --experimental` prints the whole of it. Fields and variants that we have no use for
//! are left out and ignored, so that a newer Codex may add more.

mod incoming;
mod outgoing;
mod results;

pub use self::incoming::*;
pub use self::outgoing::*;
pub use self::results::*;
