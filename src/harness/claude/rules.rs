//! The policy in the syntax of Claude Code's own permission rules.

use crate::policy::{Policy, ToolIntent};

/// The secret patterns as rules for `--disallowedTools`.
pub fn deny_rules(policy: &Policy) -> Vec<String> {
    let folders = policy.read_paths().iter().map(AsRef::as_ref).filter(|path: &&std::path::Path| !path.is_file());
    let roots: Vec<_> = folders.chain(policy.has(ToolIntent::ReadOnlyShell).then_some(policy.cwd())).collect();
    let mut rules = Vec::new();
    for pattern in policy.secret_patterns() {
        if pattern.starts_with('/') {
            rules.push(format!("/{pattern}"));
            continue;
        }
        let literal = |root: &std::path::Path| root.to_string_lossy().replace(['*', '[', ']', '{', '}', '\\'], "?");
        rules.extend(roots.iter().map(|root| format!("/{}/{pattern}", literal(root))));
        rules.push(pattern);
    }
    // A parenthesis would end the rule, and the CLI drops a malformed rule without a word.
    rules.iter().map(|rule| format!("Read({})", rule.replace(['(', ')'], "?"))).collect()
}
