//! Writes the types and constants of the text helpers.

use crate::brief::boot::{self, BootPacket, BootSection, BootSectionId, GitState, ReadinessFacts, TaskCard};
use crate::brief::plan::TouchPoint;
use crate::brief::prefix::{PrefixSection, PrefixViolation, StablePrefix, StablePrefixOptions};
use crate::codegen::{declarations, emit};

#[test]
#[ignore = "run by `npm run generate`"]
fn brief_types() {
    let constants = format!(
        r#"
/** How many tokens a boot packet may take, unless `options.budget` says otherwise. */
export const BOOT_PACKET_BUDGET: number = {budget};

/** The sections of a boot packet, most important first. The last ones are dropped to fit the budget. */
export const DEFAULT_BOOT_PRIORITY: readonly BootSectionId[] = {priority};

/** The UTF-16 units that `estimateTokens` counts as one token. */
export const UNITS_PER_TOKEN: number = {units};
"#,
        budget = boot::DEFAULT_BUDGET,
        priority = serde_json::to_string(&boot::DEFAULT_PRIORITY).unwrap(),
        units = boot::UNITS_PER_TOKEN,
    );
    let prefix = declarations![PrefixSection, PrefixViolation, StablePrefix, StablePrefixOptions];
    let boot = declarations![BootPacket, BootSection, BootSectionId, GitState, ReadinessFacts, TaskCard, TouchPoint];
    emit("js/generated/brief.ts", &[constants, prefix, boot].concat());
}
