//! Text for agents: the data fence, the stable prefix and the boot packet.
//!
//! Text is handled as the WTF-8 bytes of [`Text`](crate::text::Text), so lone surrogates come out as they went in.

pub mod boot;
pub mod fence;
mod lines;
pub mod plan;
pub mod prefix;

#[cfg(test)]
mod tests {
    use super::boot::{self, BootPacket, BootSection, BootSectionId, GitState, ReadinessFacts, TaskCard};
    use super::plan::TouchPoint;
    use super::prefix::{PrefixSection, PrefixViolation, StablePrefix, StablePrefixOptions};
    use crate::codegen::{assert_generated, declarations};

    #[test]
    fn generated_brief_types() {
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
        let boot =
            declarations![BootPacket, BootSection, BootSectionId, GitState, ReadinessFacts, TaskCard, TouchPoint];
        assert_generated("js/generated/brief.ts", &[constants, prefix, boot].concat());
    }
}
