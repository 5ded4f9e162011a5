//! The native core of `@titan-design/agent-dispatch`. ARCHITECTURE.md is the map.

// Tests are built without the binding, which is the only caller of much of the core.
#![cfg_attr(test, allow(dead_code, unused_imports))]

mod agent_chat;
mod brief;
mod changes;
mod error;
mod harness;
mod limits;
mod policy;
mod process;
mod text;

#[cfg(test)]
mod codegen;
#[cfg(not(test))]
mod node;
