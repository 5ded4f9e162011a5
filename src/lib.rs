//! The native core of `@titan-design/agent-dispatch`. ARCHITECTURE.md is the map.

pub mod agent_chat;
pub mod brief;
pub mod changes;
pub mod error;
pub mod harness;
pub mod limits;
pub mod policy;
pub mod process;
pub mod text;

#[cfg(test)]
mod codegen;
#[cfg(not(test))]
mod node;
