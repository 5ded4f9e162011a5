//! Starting, feeding and ending child processes. Knows nothing about agents.
