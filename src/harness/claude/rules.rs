//! The policy in the syntax of Claude Code's own permission rules.

use crate::policy::Policy;

/// The secret patterns as rules for `--disallowedTools`.
pub fn deny_rules(policy: &Policy) -> Vec<String> {
    policy.deny_rules()
}
