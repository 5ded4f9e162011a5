//! Spend limits as data: what a block may hold, what it allows at one moment, and whether a dispatch may start.
//!
//! Everything here is pure and takes typed arguments. `src/node/limits/` reads the files and carries the values.

pub mod admit;
pub mod check;
pub mod fault;
pub mod field;
pub mod instant;
pub mod lift;
pub mod parse;
pub mod pick;
pub mod report;
pub mod resolve;
pub mod resolved;
#[cfg(test)]
pub mod samples;
pub mod sections;
pub mod shape;
pub mod strict;
pub mod value;
