//! Folds the layers into the limits for one pool, profile and seat at one moment.

use std::collections::HashSet;
use std::fmt::{self, Display};

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::field::Field;
use super::parse::ParsedLimits;
use super::resolved::{LimitLayer, ResolvedLimits};
use super::shape::{Grant, LimitsOverride, SeatLimits};
use super::value::{Date, Entry, Map, Name, Nullable, Str};

const FIVE_HOURS_MS: f64 = 5.0 * 60.0 * 60.0 * 1000.0;

/// Who would start an agent and when, whichever pool pays.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Spawn {
    pub now: Date,
    pub profile: Option<Str>,
    pub seat: Option<Str>,
    #[serde(default)]
    pub grants: Vec<Entry<Grant>>,
    #[serde(default)]
    pub answered_questions: HashSet<Str>,
}

/// Why a spawn has no limits, and so may not start.
#[derive(Debug)]
pub enum Unresolved<'a> {
    InvalidNow,
    UnknownPool(&'a Str),
    Malformed { kind: &'static str, name: &'a Str, why: &'a Str },
}

impl Display for Unresolved<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::InvalidNow => write!(formatter, "now is not a valid Date"),
            Self::UnknownPool(name) => write!(formatter, "pool {name} has no limits"),
            Self::Malformed { kind, name, why } => write!(formatter, "{kind} {name} is malformed: {}", why.as_prose()),
        }
    }
}

/// The limits that hold, or the reason that nothing may be started.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(untagged)]
#[expect(clippy::large_enum_variant, reason = "it is made once and written out at once")]
pub enum ResolveResult {
    Open {
        /// The block has limits for this input. It does not mean that there is room to spend: ask `admit`.
        #[cfg_attr(test, ts(type = "true"))]
        open: bool,
        /// Those limits.
        limits: ResolvedLimits,
    },
    Closed {
        /// Nothing may be started.
        #[cfg_attr(test, ts(type = "false"))]
        open: bool,
        /// What is wrong, for the person who edits the block.
        reason: String,
    },
}

/// `resets_at` is the end of the pool's five-hour window, if the caller knows it.
pub fn resolve<'a>(
    parsed: &'a ParsedLimits,
    pool_name: &'a Str,
    spawn: &'a Spawn,
    resets_at: Option<Date>,
) -> Result<ResolvedLimits, Unresolved<'a>> {
    let block = &parsed.limits;
    let now = spawn.now.epoch_ms().ok_or(Unresolved::InvalidNow)?;
    let pool = entry("pool", Some(pool_name), &block.pools, &parsed.closed_pools)?;
    let pool = pool.ok_or(Unresolved::UnknownPool(pool_name))?;
    let profile = entry("profile", spawn.profile.as_ref(), &block.profiles, &parsed.closed_profiles)?;
    let seat = entry("seat", spawn.seat.as_ref(), &block.seats, &parsed.closed_seats)?;

    let mut limits = ResolvedLimits::from_code(pool_name, pool);
    if let Some(defaults) = &block.defaults {
        limits.set_human_uses(LimitLayer::Defaults, defaults.human_uses);
        limits.set(LimitLayer::Defaults, defaults.numbers());
    }
    limits.set_human_uses(LimitLayer::Pool, pool.human_uses);
    limits.set(LimitLayer::Pool, pool.tunables());
    if let Some(profile) = profile {
        limits.band_fallback = Nullable(profile.band_fallback.clone());
        limits.context_tokens = Nullable(profile.context_tokens);
        limits.set(LimitLayer::Profile, profile.tunables());
        if let Some(on_pool) = profile.pools.as_ref().and_then(|pools| pools.get(pool_name)) {
            limits.set(LimitLayer::ProfilePool, on_pool.tunables());
        }
    }
    for change in &block.overrides {
        if change.is_live(now) && selects(change, pool_name, spawn) && !change.sets_nothing() {
            limits.set(LimitLayer::Override, change.tunables());
            limits.applied.push(change.decision.labelled(b"override"));
        }
    }
    let window_end = resets_at.map_or(Some(now + FIVE_HOURS_MS), Date::epoch_ms);
    if let (Some(lift), Some(window_end)) = (pool.lift, window_end) {
        for grant in spawn.grants.iter().filter_map(Entry::valid) {
            let ends_in_window = now < grant.until.epoch_ms && grant.until.epoch_ms <= window_end;
            if *grant.pool == *pool_name && ends_in_window && spawn.answered_questions.contains(&*grant.question) {
                // `total_cmp` orders -0 below 0, as `Math.min` does.
                let ceiling = std::cmp::min_by(grant.ceiling_five_hour, lift.ceiling_five_hour, f64::total_cmp);
                limits.set(LimitLayer::Grant, [(Field::CeilingFiveHour, Some(ceiling))]);
                limits.applied.push(grant.question.labelled(b"grant"));
            }
        }
    }
    if limits.applied.len() > 1 {
        limits.applied = IndexSet::<Str>::from_iter(limits.applied).into_iter().collect();
    }
    limits.clamp();
    if let Some(seat) = seat {
        tighten(&mut limits, seat);
    }
    Ok(limits)
}

/// The entry called `name`, if the block has one, or the reason that it is closed.
fn entry<'a, T>(
    kind: &'static str,
    name: Option<&'a Str>,
    valid: &'a Map<T>,
    closed: &'a Map<Str>,
) -> Result<Option<&'a T>, Unresolved<'a>> {
    let Some(name) = name else { return Ok(None) };
    match closed.get(name) {
        Some(why) => Err(Unresolved::Malformed { kind, name, why }),
        None => Ok(valid.get(name)),
    }
}

/// An absent selector matches anything, and a present one never matches a spawn that has no such name.
fn selects(change: &LimitsOverride, pool: &Str, spawn: &Spawn) -> bool {
    let matches = |selector: &Option<Vec<Name>>, wanted: Option<&Str>| {
        selector.as_ref().is_none_or(|names| names.iter().any(|name| Some(&**name) == wanted))
    };
    matches(&change.pools, Some(pool))
        && matches(&change.profiles, spawn.profile.as_ref())
        && matches(&change.seats, spawn.seat.as_ref())
}

fn tighten(limits: &mut ResolvedLimits, seat: &SeatLimits) {
    for (field, cap) in seat.numbers() {
        let Some(cap) = cap else { continue };
        if limits.number(field).is_none_or(|so_far| cap < so_far) {
            limits.set(LimitLayer::Seat, [(field, Some(if cap > Field::MIN { cap } else { Field::MIN }))]);
        }
    }
}

#[cfg(test)]
mod tests;
