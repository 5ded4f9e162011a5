//! The host's side of the launcher: what each command may touch, and the tickets that let it run.
