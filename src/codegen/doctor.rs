//! The types that the `doctor` command reads.

use crate::codegen::{declarations, emit};
use crate::confinement::{Check, Finding};

#[test]
#[ignore = "run by `npm run generate`"]
fn doctor_types() {
    emit("js/generated/doctor.ts", &declarations![Finding, Check]);
}
