//! Writes the types of `execSafe`.

use crate::codegen::{declarations, emit};
use crate::process::ExecOutput;

#[test]
#[ignore = "run by `npm run generate`"]
fn types() {
    emit("js/generated/exec.ts", &declarations!(ExecOutput));
}
