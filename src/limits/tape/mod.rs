//! How values cross between JavaScript and this module: an array of numbers, and one string that holds all their text.
//!
//! JSON would lose `undefined`, `NaN` and `-0`, which the rules tell apart, and one N-API call per property costs many
//! times the rules themselves. `js/limits/tape.ts` is the other side.
//!
//! Each value is two cells. The first is its [`Kind`] plus 16 times its length, in UTF-16 units for text and in items
//! for an array or object. An array's items follow it, as do an object's keys and values in turn.

mod read;
mod write;

pub use read::{Node, Tape, UnknownKeys};
pub use write::write;

const KIND_BITS: u32 = 4;
const CELLS_PER_VALUE: usize = 2;

/// What a value is, and so what its second cell holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Undefined,
    Null,
    /// 0 or 1.
    Boolean,
    /// The number.
    Number,
    /// Where it starts in the string.
    Text,
    /// Its place in [`WORDS`].
    Word,
    /// The cell after its last item.
    Array,
    /// The cell after its last value.
    Object,
    /// As `Object`, but made by a class such as `Map`.
    Instance,
    /// A function, symbol or bigint.
    Other,
}

impl Kind {
    pub const ALL: [Self; 10] = [
        Self::Undefined,
        Self::Null,
        Self::Boolean,
        Self::Number,
        Self::Text,
        Self::Word,
        Self::Array,
        Self::Object,
        Self::Instance,
        Self::Other,
    ];
}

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
    version defaults pools funds profiles seats overrides capacity shepherd pace
    ceiling_five_hour reserve_seven_day per_day_points sonnet_band_points dispatch_seven_day_points
    dispatch_five_hour_points pick_margin_five_hour human_uses present_ceiling_five_hour present_within_minutes
    config_dir lift ask owner band_fallback context_tokens pool overflow_pool per_run_points implementers hand_reserve
    brief_gate until decision question max_agents reserve_slots max_worktrees_per_repo reserve_worktrees spawn_gate
    load5 build_load5 review max_concurrent mode buffer_points finish_hours_before_reset
    limits closedPools closedProfiles closedSeats ignoredOverrides ignoredSections index reason
    now profile seat poolLimits profileLimits seatLimits poolClosed profileClosed seatClosed grants answered
    fiveHourResetsAt open sources applied clamped code profile_pool override grant
    parsed knownConfigDirs knownProfiles kind message expired_override deprecated_key value source unset present
}
