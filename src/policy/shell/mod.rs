//! Shell commands.

use std::path::Path;

use super::{Judged, Policy};

pub fn check(policy: &Policy, _: &Path, _: &str) -> Judged {
    let _ = &policy.allowed_commands;
    Err("The command cannot be judged.".to_owned())
}
