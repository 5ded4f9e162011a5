//! Bindings for `agent_chat`.
