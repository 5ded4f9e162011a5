//! Spend limits as data.
