//! The capacity, shepherd and pace sections, which stand outside the layers.

use serde::Serialize;

use super::shape::{BriefGate, CapacityLimits, PaceLimits, PaceMode, SeatLimits, ShepherdLimits};
use super::value::{Amount, Count, HoursOfWeek, Map, Nullable, PositiveAmount, PositiveCount, Str};

#[cfg(test)]
pub const DEFAULT_PACE_MODE: PaceMode = PaceMode::Shadow;
pub const DEFAULT_BUFFER_POINTS: Amount = Amount(3.0);
pub const DEFAULT_FINISH_HOURS: HoursOfWeek = HoursOfWeek(24.0);

/// One value from a section, with where it came from.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ResolvedSetting<T> {
    /// The value, or `null` when it is unset and the caller's own default applies.
    pub value: Nullable<T>,
    /// Where it came from.
    pub source: SettingSource,
}

/// Where a setting came from.
#[derive(Clone, Copy, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum SettingSource {
    Capacity,
    Shepherd,
    Seat,
    Unset,
}

impl SettingSource {
    fn gives<T>(self, value: Option<T>) -> ResolvedSetting<T> {
        ResolvedSetting { source: if value.is_some() { self } else { Self::Unset }, value: Nullable(value) }
    }
}

/// The host's capacity, with one seat's share of it.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ResolvedCapacity {
    /// The most agents at once.
    pub max_agents: ResolvedSetting<PositiveCount>,
    /// How many agent slots to leave free.
    pub reserve_slots: ResolvedSetting<Count>,
    /// The most worktrees in one repository.
    pub max_worktrees_per_repo: ResolvedSetting<PositiveCount>,
    /// How many worktrees to leave free.
    pub reserve_worktrees: ResolvedSetting<Count>,
    /// How many of the seat's implementers are kept for agents started by hand.
    pub hand_reserve: ResolvedSetting<Count>,
    /// Whether the seat's briefs are checked before a dispatch.
    pub brief_gate: ResolvedSetting<BriefGate>,
}

/// The shepherd's limits.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ResolvedShepherd {
    /// The load above which it starts nothing.
    #[cfg_attr(test, ts(inline))]
    pub spawn_gate: ResolvedSpawnGate,
    /// Limits on its reviews.
    #[cfg_attr(test, ts(inline))]
    pub review: ResolvedReview,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ResolvedSpawnGate {
    /// The five-minute load average, for any agent.
    pub load5: ResolvedSetting<PositiveAmount>,
    /// The five-minute load average, for an agent that builds.
    pub build_load5: ResolvedSetting<PositiveAmount>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ResolvedReview {
    /// The most reviews at once.
    pub max_concurrent: ResolvedSetting<PositiveCount>,
}

/// The pace section with its gaps filled, if there is a valid one.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(untagged)]
pub enum ResolvedPace {
    Absent {
        /// The block has no valid pace section.
        #[cfg_attr(test, ts(type = "false"))]
        present: bool,
    },
    Present {
        /// The block has a valid pace section.
        #[cfg_attr(test, ts(type = "true"))]
        present: bool,
        /// Whether the pace is enforced.
        mode: PaceMode,
        /// How many points spending may run ahead of the pace.
        buffer_points: Amount,
        /// How many hours before the weekly reset the budget should be spent.
        finish_hours_before_reset: HoursOfWeek,
    },
}

pub fn capacity(
    section: Option<CapacityLimits>,
    seats: &Map<SeatLimits>,
    closed_seats: &Map<Str>,
    seat: Option<&Str>,
) -> ResolvedCapacity {
    let section = section.unwrap_or_default();
    let seat = seat.filter(|name| closed_seats.get(name).is_none()).and_then(|name| seats.get(name));
    ResolvedCapacity {
        max_agents: SettingSource::Capacity.gives(section.max_agents),
        reserve_slots: SettingSource::Capacity.gives(section.reserve_slots),
        max_worktrees_per_repo: SettingSource::Capacity.gives(section.max_worktrees_per_repo),
        reserve_worktrees: SettingSource::Capacity.gives(section.reserve_worktrees),
        hand_reserve: SettingSource::Seat.gives(seat.and_then(|seat| seat.hand_reserve)),
        brief_gate: SettingSource::Seat.gives(seat.and_then(|seat| seat.brief_gate)),
    }
}

pub fn shepherd(section: Option<ShepherdLimits>) -> ResolvedShepherd {
    let section = section.unwrap_or_default();
    let (gate, review) = (section.spawn_gate.unwrap_or_default(), section.review.unwrap_or_default());
    let source = SettingSource::Shepherd;
    ResolvedShepherd {
        spawn_gate: ResolvedSpawnGate { load5: source.gives(gate.load5), build_load5: source.gives(gate.build_load5) },
        review: ResolvedReview { max_concurrent: source.gives(review.max_concurrent) },
    }
}

pub fn pace(section: Option<PaceLimits>) -> ResolvedPace {
    match section {
        None => ResolvedPace::Absent { present: false },
        Some(pace) => ResolvedPace::Present {
            present: true,
            mode: pace.mode,
            buffer_points: pace.buffer_points.unwrap_or(DEFAULT_BUFFER_POINTS),
            finish_hours_before_reset: pace.finish_hours_before_reset.unwrap_or(DEFAULT_FINISH_HOURS),
        },
    }
}
