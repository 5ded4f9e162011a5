//! Finds the secret files and values that a run must keep from its model.
