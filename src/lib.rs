//! The native core of `@titan-design/agent-dispatch`. ARCHITECTURE.md is the map.

// Tests are built without the binding, which is the only caller of much of the core.
#![cfg_attr(test, allow(dead_code, unused_imports))]

mod agent_chat;
mod brief;
mod build_output;
mod changes;
mod confinement;
mod error;
mod fs;
mod git;
mod harness;
mod limits;
mod parallel;
mod policy;
mod process;
mod secrets;
mod text;

#[cfg(test)]
mod codegen;
#[cfg(not(test))]
mod node;
