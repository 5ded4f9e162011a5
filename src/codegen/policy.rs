//! Writes the types of `judgeToolCall`.

use crate::codegen::{declarations, emit};
use crate::policy::{PolicyOptions, ToolCall, ToolIntent, Verdict};

#[test]
#[ignore = "run by `npm run generate`"]
fn types() {
    emit("js/generated/policy.ts", &declarations!(ToolIntent, PolicyOptions, ToolCall, Verdict));
}
