//! How limits cross between JavaScript and Rust: an array of numbers, and all their text in one piece. The text
//! comes in as WTF-8 and goes back as a string.
//!
//! JSON would lose `undefined`, `NaN` and `-0`, which the rules tell apart, and one N-API call per property costs many
//! times the rules themselves. `js/limits/tape.ts` is the other side.
//!
//! A value starts with one [`Cell`]. An array's items follow it, as do an object's keys and values in turn.
//!
//! This folder names no napi, so that `src/codegen/limits/` can compile it for its generator and its tests.

mod json;
mod read;
mod write;

pub use json::{JsonDocument, JsonFault};
pub use read::{Children, Node, Tape, UnknownKeys};
pub use write::write;

/// A value's [`Kind`] plus 16 times its length, then a number whose meaning the kind gives. The length is in bytes or
/// UTF-16 units for text, and in items for an array or object.
pub type Cell = [u32; 2];

pub const KIND_BITS: u32 = 4;
/// No call's arguments are this deep. A deeper array or object crosses as [`Kind::TooDeep`], so a cycle ends too.
#[cfg(test)]
pub const MAX_DEPTH: usize = 8;
/// Enough for any block that fits in a file.
pub const MAX_CELLS: usize = 4_000_000;

macro_rules! kinds {
    ($($(#[$doc:meta])* $kind:ident,)+) => {
        /// What a value is, and so what the second half of its cell holds. From `Number` on, that is how many of the
        /// cells after it belong to it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd)]
        pub enum Kind {
            $($(#[$doc])* $kind,)+
        }

        impl Kind {
            pub const ALL: &[Self] = &[$(Self::$kind),+];
        }
    };
}

kinds! {
    Undefined,
    Null,
    /// A function, symbol or bigint.
    Other,
    /// A `Map`, `Set`, promise or the like, whose content is not in its properties.
    Opaque,
    /// An array or object that was left behind. Reading it is a fault.
    TooDeep,
    /// 0 or 1.
    Boolean,
    /// Where it starts in the text.
    Text,
    /// Its place in [`WORDS`].
    Word,
    /// The next cell is a double.
    Number,
    Array,
    Object,
    /// As `Object`, but made by a class.
    Instance,
    /// A struct's values without their keys. Its length is its place in [`RECORDS`].
    Record,
}

impl Kind {
    fn cell(self, len: usize, second: usize) -> Cell {
        [(len as u32) << KIND_BITS | self as u32, second as u32]
    }
}

/// Low half first, as a `Float64Array` lies in memory on every platform that is supported.
fn double_cell(number: f64) -> Cell {
    [number.to_bits() as u32, (number.to_bits() >> 32) as u32]
}

/// The structs that every resolve returns. They have no absent fields, so JavaScript can build each from one literal,
/// which is several times faster than adding key after key.
pub const RECORDS: [&str; 2] = ["ResolvedLimits", "Sources"];

macro_rules! words {
    ($($word:ident)+) => {
        /// Strings that both sides know, and send as a number. Any other string crosses as text, only more slowly.
        pub const WORDS: &[&str] = &[$(stringify!($word)),+];

        /// Unrolled, so that the compiler works out the answer for a struct's keys.
        #[inline(always)]
        fn word_index(text: &str) -> Option<usize> {
            let mut index = 0..;
            $(if let (found, stringify!($word)) = (index.next(), text) {
                return found;
            })+
            None
        }
    };
}

words! {
    pools funds profiles seats closedPools closedProfiles closedSeats
    version defaults overrides capacity shepherd pace
    ceiling_five_hour reserve_seven_day per_day_points sonnet_band_points dispatch_seven_day_points
    dispatch_five_hour_points pick_margin_five_hour human_uses present_ceiling_five_hour present_within_minutes
    config_dir lift ask owner band_fallback context_tokens pool overflow_pool per_run_points implementers hand_reserve
    brief_gate until decision question max_agents reserve_slots max_worktrees_per_repo reserve_worktrees spawn_gate
    load5 build_load5 review max_concurrent mode buffer_points finish_hours_before_reset
    limits ignoredOverrides ignoredSections index reason
    open code profile profile_pool override grant seat grants answeredQuestions
    reading fiveHour sevenDay at resetsAt started humanActiveAt spentToday spentThisRun fiveHourResetsAt maxReadingAgeMs
    headroom inBand refused severity
    now knownConfigDirs knownProfiles kind message expired_override deprecated_key value source unset present
}
