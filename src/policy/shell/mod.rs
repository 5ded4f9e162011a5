//! Judges every command of a Bash script, in each folder and with each value that it might run with.
//!
//! There are two sets of rules, which know nothing of each other. [`allowlist`] is `readOnlyShell`, and denies what it
//! does not understand. [`guard`] is `shell`, and allows what it cannot see to be harmful. The other modules say what
//! Bash would do, and hold no rule of either.

mod allowlist;
mod arg;
mod budget;
mod expand;
mod flags;
mod guard;
mod programs;
mod state;
mod syntax;
#[cfg(test)]
mod testing;
mod walk;
mod wildcard;

use std::path::Path;

use super::{Judged, Policy, ToolIntent};
use budget::WorkBudget;

pub fn check(policy: &Policy, folder: &Path, command: &str) -> Judged {
    let budget = WorkBudget::new();
    let script = syntax::parse(command, 0, &budget)?;
    if policy.has(ToolIntent::Shell) {
        return guard::check(policy, &policy.allowed_commands, &budget, folder, &script);
    }
    allowlist::check(policy, &budget, folder, &script)?;
    // What `allowCommands` lifts for a parent with `shell`, such as `git push`, is not meant for its read-only subagent.
    if policy.parent_has_shell && !policy.allowed_commands.is_empty() {
        guard::check(policy, &[], &budget, folder, &script)?;
    }
    Ok(())
}
