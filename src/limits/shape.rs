//! What a limits block may hold. The validation, the TypeScript types, the zod objects and the JSON Schema all come
//! from these definitions, so the doc comments here are what an editor shows.

use serde::{Deserialize, Serialize};

use super::field::{Field, Number, Written, number_fields};
use super::instant::Instant;
use super::value::{
    Amount, Count, Entry, HoursOfWeek, Map, Name, Nullable, PositiveAmount, PositiveCount, Str, VersionOne,
};

/// A limits block as it is written.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS, schemars::JsonSchema), ts(optional_fields))]
pub struct Limits {
    /// Where an editor finds the JSON Schema. Nothing else reads it.
    #[serde(rename = "$schema")]
    pub _schema: Option<Str>,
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

fn written(field: Field, value: Option<impl Number>) -> Option<Written> {
    value.map(|value| (field, value.get()))
}

/// A struct that starts with the numbers that any layer may set. `serde(flatten)` would lose the list of known keys.
macro_rules! layer {
    (
        { $(#[$doc:meta])* $name:ident(required: $required_type:ty, cap: $cap_type:ty) { $($own:tt)* } }
        required { $($(#[$required_doc:meta])* $required:ident as $required_field:ident $_required:tt)+ }
        caps { $($(#[$cap_doc:meta])* $cap:ident as $cap_field:ident $_cap:tt)+ }
        optional { $($(#[$optional_doc:meta])* $optional:ident as $optional_field:ident $_optional:tt)+ }
        $($_other_groups:tt)*
    ) => {
        $(#[$doc])*
        #[derive(Serialize, Deserialize)]
        #[cfg_attr(test, derive(ts_rs::TS, schemars::JsonSchema), ts(optional_fields))]
        pub struct $name {
            $($(#[$required_doc])* pub $required: $required_type,)+
            $($(#[$cap_doc])* pub $cap: Option<$cap_type>,)+
            $($(#[$optional_doc])* pub $optional: Option<f64>,)+
            $($own)*
        }

        impl $name {
            pub fn tunables(&self) -> impl Iterator<Item = Written> + use<> {
                [
                    $(written(Field::$required_field, Option::<f64>::from(self.$required)),)+
                    $(written(Field::$cap_field, self.$cap),)+
                    $(written(Field::$optional_field, self.$optional),)+
                ]
                .into_iter()
                .flatten()
            }
        }
    };
}

/// The two structs that have numbers of their own.
macro_rules! defaults_and_seat {
    (
        {} required $required:tt caps $caps:tt optional $optional:tt
        defaults_only { $($(#[$doc:meta])* $key:ident as $field:ident $_default:tt)+ }
        seat_only { $($(#[$seat_doc:meta])* $seat_key:ident as $seat_field:ident $_seat:tt)+ }
    ) => {
        layer! {
            {
                /// Values for every pool that does not set its own.
                LimitsDefaults(required: Option<f64>, cap: f64) {
                    /// Whether a person also works on the account.
                    pub human_uses: Option<bool>,
                    $($(#[$doc])* pub $key: Option<f64>,)+
                }
            }
            required $required caps $caps optional $optional
        }

        impl LimitsDefaults {
            pub fn numbers(&self) -> impl Iterator<Item = Written> + use<> {
                self.tunables().chain([$(written(Field::$field, self.$key)),+].into_iter().flatten())
            }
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
            $($(#[$seat_doc])* pub $seat_key: Option<f64>,)+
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
                let per_day = written(Field::PerDayPoints, self.per_day_points);
                [$(written(Field::$seat_field, self.$seat_key),)+ per_day].into_iter().flatten()
            }
        }
    };
}

number_fields!(defaults_and_seat! {});

number_fields!(layer! {
    /// One account and its limits.
    PoolLimits(required: f64, cap: f64) {
        /// The account's Claude config folder.
        pub config_dir: Name,
        /// Whether a person also works on the account.
        pub human_uses: Option<bool>,
        /// How far the owner may raise the ceiling for one window.
        pub lift: Option<Lift>,
    }
});

/// How far the owner may raise a pool's ceiling for one window.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS, schemars::JsonSchema))]
pub struct Lift {
    /// The highest ceiling that a grant can give.
    pub ceiling_five_hour: f64,
    /// Who is asked.
    #[cfg_attr(test, ts(inline))]
    pub ask: Approver,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS, schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Approver {
    Owner,
}

number_fields!(layer! {
    /// Limits for one agent profile.
    ProfileLimits(required: Option<f64>, cap: f64) {
        /// Limits for this profile on single pools.
        pub pools: Option<Map<ProfilePoolLimits>>,
        /// The profile to use instead inside the cheaper-model band.
        pub band_fallback: Option<Name>,
        /// The size of the profile's context window.
        pub context_tokens: Option<PositiveCount>,
    }
});

number_fields!(layer! {
    /// Limits for one profile on one pool.
    ProfilePoolLimits(required: Option<f64>, cap: f64) {}
});

/// Whether briefs are checked: not at all, only to report, or to refuse.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS, schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum BriefGate {
    Off,
    Shadow,
    On,
}

number_fields!(layer! {
    /// A change that ends by itself. Here `per_day_points` may be `null`, which takes the cap away.
    LimitsOverride(required: Option<f64>, cap: Nullable<f64>) {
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
});

impl LimitsOverride {
    /// Whether it has yet to end.
    pub fn is_live(&self, now: f64) -> bool {
        now < self.until.epoch_ms
    }

    pub fn sets_nothing(&self) -> bool {
        self.tunables().next().is_none()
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
