//! Which files a run created, updated or deleted.
