//! What a limits block may hold. The validation, the TypeScript types, the zod objects and the JSON Schema all come
//! from these definitions, so the doc comments here are what an editor shows.

use serde::{Deserialize, Serialize};

use super::field::{Field, Written};
use super::instant::Instant;
use super::value::{Amount, Count, Entry, HoursOfWeek, Map, Name, Nullable, PositiveAmount, PositiveCount, VersionOne};

/// A limits block as it is written.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS, schemars::JsonSchema), ts(optional_fields))]
pub struct Limits {
    /// The version of the format.
    pub version: VersionOne,
    /// Values for every pool that does not set its own.
    pub defaults: Option<LimitsDefaults>,
    /// The accounts that agents may spend from, by name.
    pub pools: Map<Entry<PoolLimits>>,
    /// The pools that may pay for each initiative. Resolving does not read this.
    pub funds: Option<Map<Vec<Name>>>,
    /// Limits for each agent profile.
    pub profiles: Option<Map<Entry<ProfileLimits>>>,
    /// Limits for each coordinator seat.
    pub seats: Option<Map<Entry<SeatLimits>>>,
    /// Changes that end by themselves. A later one wins.
    pub overrides: Option<Vec<Entry<LimitsOverride>>>,
    /// How many agents and worktrees the host holds.
    pub capacity: Option<Entry<CapacityLimits>>,
    /// Limits on the shepherd's own spawns.
    pub shepherd: Option<Entry<ShepherdLimits>>,
    /// How spending is spread over the week.
    pub pace: Option<Entry<PaceLimits>>,
}

/// A field's type, as something that may or may not set a number.
trait Setting {
    fn sets(&self, field: Field) -> Option<Written>;
}

impl Setting for f64 {
    fn sets(&self, field: Field) -> Option<Written> {
        Some((field, Some(*self)))
    }
}

impl Setting for Nullable<f64> {
    fn sets(&self, field: Field) -> Option<Written> {
        Some((field, self.0))
    }
}

impl<T: Setting> Setting for Option<T> {
    fn sets(&self, field: Field) -> Option<Written> {
        self.as_ref()?.sets(field)
    }
}

/// A shape that starts with the seven tunable numbers. `serde(flatten)` would lose the list of known keys.
macro_rules! layer {
    ($(#[$doc:meta])* $name:ident(ceiling_and_reserve: $main:ty, per_day: $per_day:ty) { $($own:tt)* }) => {
        $(#[$doc])*
        #[derive(Serialize, Deserialize)]
        #[cfg_attr(test, derive(ts_rs::TS, schemars::JsonSchema), ts(optional_fields))]
        pub struct $name {
            /// The percentage of the five-hour window at which new work stops. Clamped to 0 to 100.
            pub ceiling_five_hour: $main,
            /// The percentage of the seven-day window to leave unspent. Clamped to 0 to 100.
            pub reserve_seven_day: $main,
            /// The seven-day points that one day may spend. Deprecated in favour of `pace`.
            pub per_day_points: $per_day,
            /// The width, in points, of the band before a limit in which work moves to a cheaper model.
            pub sonnet_band_points: Option<f64>,
            /// The seven-day points that one dispatch is expected to spend.
            pub dispatch_seven_day_points: Option<f64>,
            /// The five-hour points that one dispatch is expected to spend.
            pub dispatch_five_hour_points: Option<f64>,
            /// The five-hour points that a pool needs in hand to be picked.
            pub pick_margin_five_hour: Option<f64>,
            $($own)*
        }

        impl $name {
            pub fn tunables(&self) -> impl Iterator<Item = Written> + use<> {
                [
                    self.ceiling_five_hour.sets(Field::CeilingFiveHour),
                    self.reserve_seven_day.sets(Field::ReserveSevenDay),
                    self.per_day_points.sets(Field::PerDayPoints),
                    self.sonnet_band_points.sets(Field::SonnetBandPoints),
                    self.dispatch_seven_day_points.sets(Field::DispatchSevenDayPoints),
                    self.dispatch_five_hour_points.sets(Field::DispatchFiveHourPoints),
                    self.pick_margin_five_hour.sets(Field::PickMarginFiveHour),
                ]
                .into_iter()
                .flatten()
            }
        }
    };
}

layer! {
    /// Values for every pool that does not set its own.
    LimitsDefaults(ceiling_and_reserve: Option<f64>, per_day: Option<f64>) {
        /// Whether a person also works on the account.
        pub human_uses: Option<bool>,
        /// The five-hour ceiling while that person is present. Clamped to 0 to 100.
        pub present_ceiling_five_hour: Option<f64>,
        /// How recent, in minutes, their last activity must be for them to count as present.
        pub present_within_minutes: Option<f64>,
    }
}

impl LimitsDefaults {
    pub fn numbers(&self) -> impl Iterator<Item = Written> + use<> {
        self.tunables()
            .chain(self.present_ceiling_five_hour.sets(Field::PresentCeilingFiveHour))
            .chain(self.present_within_minutes.sets(Field::PresentWithinMinutes))
    }
}

layer! {
    /// One account and its limits.
    PoolLimits(ceiling_and_reserve: f64, per_day: Option<f64>) {
        /// The account's Claude config folder.
        pub config_dir: Name,
        /// Whether a person also works on the account.
        pub human_uses: Option<bool>,
        /// How far the owner may raise the ceiling for one window.
        pub lift: Option<Lift>,
    }
}

/// How far the owner may raise a pool's ceiling for one window.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS, schemars::JsonSchema))]
pub struct Lift {
    /// The highest ceiling that a grant can give.
    pub ceiling_five_hour: f64,
    /// Who is asked.
    #[cfg_attr(test, ts(inline))]
    pub ask: Approver,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS, schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Approver {
    Owner,
}

layer! {
    /// Limits for one agent profile.
    ProfileLimits(ceiling_and_reserve: Option<f64>, per_day: Option<f64>) {
        /// Limits for this profile on single pools.
        pub pools: Option<Map<ProfilePoolLimits>>,
        /// The profile to use instead inside the cheaper-model band.
        pub band_fallback: Option<Name>,
        /// The size of the profile's context window.
        pub context_tokens: Option<PositiveCount>,
    }
}

layer! {
    /// Limits for one profile on one pool.
    ProfilePoolLimits(ceiling_and_reserve: Option<f64>, per_day: Option<f64>) {}
}

/// Limits for one coordinator seat. A seat can tighten its pool's limits but never loosen them.
#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS, schemars::JsonSchema), ts(optional_fields))]
pub struct SeatLimits {
    /// The seat's usual pool.
    pub pool: Option<Name>,
    /// The pool to use when that one is full.
    pub overflow_pool: Option<Name>,
    /// Every pool that the seat may use.
    pub pools: Option<Vec<Name>>,
    /// The seven-day points that one run may spend. Deprecated in favour of `pace`.
    pub per_run_points: Option<f64>,
    /// The seven-day points that one day may spend, if that is less than the pool allows. Deprecated in favour of `pace`.
    pub per_day_points: Option<f64>,
    /// How many implementers the seat may run at once.
    pub implementers: Option<Count>,
    /// How many of those are kept for agents started by hand.
    pub hand_reserve: Option<Count>,
    /// Whether the seat's briefs are checked before a dispatch.
    pub brief_gate: Option<BriefGate>,
}

impl SeatLimits {
    pub fn numbers(&self) -> impl Iterator<Item = Written> + use<> {
        self.per_run_points.sets(Field::PerRunPoints).into_iter().chain(self.per_day_points.sets(Field::PerDayPoints))
    }
}

/// Whether briefs are checked: not at all, only to report, or to refuse.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS, schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum BriefGate {
    Off,
    Shadow,
    On,
}

layer! {
    /// A change that ends by itself. Here `per_day_points` may be `null`, which takes the cap away.
    LimitsOverride(ceiling_and_reserve: Option<f64>, per_day: Option<Nullable<f64>>) {
        /// The pools it applies to. Absent means all, and `[]` none.
        pub pools: Option<Vec<Name>>,
        /// The profiles it applies to. Absent means all, and `[]` none.
        pub profiles: Option<Vec<Name>>,
        /// The seats it applies to. Absent means all, and `[]` none.
        pub seats: Option<Vec<Name>>,
        /// When it ends, with a zone, such as `2030-01-31T18:00:00Z`.
        pub until: Instant,
        /// The decision that called for it.
        pub decision: Name,
    }
}

/// An owner's yes to a lift question.
#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS, schemars::JsonSchema))]
pub struct Grant {
    /// The pool whose ceiling it sets.
    pub pool: Name,
    /// The ceiling granted. The pool's lift caps it.
    pub ceiling_five_hour: f64,
    /// When it ends, which must be within the current five-hour window.
    pub until: Instant,
    /// The id of the question that the owner answered.
    pub question: Name,
}

/// How many agents and worktrees the host holds.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS, schemars::JsonSchema), ts(optional_fields))]
pub struct CapacityLimits {
    /// The most agents at once.
    pub max_agents: Option<PositiveCount>,
    /// How many agent slots to leave free.
    pub reserve_slots: Option<Count>,
    /// The most worktrees in one repository.
    pub max_worktrees_per_repo: Option<PositiveCount>,
    /// How many worktrees to leave free.
    pub reserve_worktrees: Option<Count>,
}

/// Limits on the shepherd's own spawns.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS, schemars::JsonSchema), ts(optional_fields))]
pub struct ShepherdLimits {
    /// The load above which it starts nothing.
    pub spawn_gate: Option<SpawnGateLimits>,
    /// Limits on its reviews.
    pub review: Option<ReviewLimits>,
}

/// The load above which the shepherd starts nothing.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS, schemars::JsonSchema), ts(optional_fields))]
pub struct SpawnGateLimits {
    /// The five-minute load average, for any agent.
    pub load5: Option<PositiveAmount>,
    /// The five-minute load average, for an agent that builds.
    pub build_load5: Option<PositiveAmount>,
}

/// Limits on the shepherd's reviews.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS, schemars::JsonSchema), ts(optional_fields))]
pub struct ReviewLimits {
    /// The most reviews at once.
    pub max_concurrent: Option<PositiveCount>,
}

/// How spending is spread over the week.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS, schemars::JsonSchema), ts(optional_fields))]
pub struct PaceLimits {
    /// Whether the pace is enforced.
    pub mode: PaceMode,
    /// How many points spending may run ahead of the pace.
    pub buffer_points: Option<Amount>,
    /// How many hours before the weekly reset the budget should be spent.
    pub finish_hours_before_reset: Option<HoursOfWeek>,
}

/// Whether the pace is followed: not at all, only to report, or to hold work back.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS, schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum PaceMode {
    Off,
    Shadow,
    On,
}
