//! Writes the types of a turn's changes.

use crate::changes::Changes;
use crate::codegen::{declarations, emit};

#[test]
#[ignore = "run by `npm run generate`"]
fn types() {
    emit("js/generated/changes.ts", &declarations!(Changes));
}
