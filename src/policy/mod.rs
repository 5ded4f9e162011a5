//! May this tool call run?
