//! Driving agent-chat through its CLI.
