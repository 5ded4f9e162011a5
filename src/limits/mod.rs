//! Spend limits as data: what a block may hold, and what it allows a pool, profile and seat at one moment.

pub mod check;
pub mod fault;
pub mod field;
pub mod file;
pub mod instant;
pub mod lift;
pub mod parse;
pub mod report;
pub mod resolve;
pub mod sections;
pub mod shape;
pub mod tape;
pub mod value;
