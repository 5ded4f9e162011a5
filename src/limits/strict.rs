//! The strict check: every finding with a severity, and the slips that leave a block valid but change what it means.

use std::collections::HashSet;

use serde::Serialize;

use super::check::{self, CheckOptions, LimitsFindingKind, Place, names_in};
use super::field::{Field, Written};
use super::parse::{LimitsBlock, ParsedLimits};
use super::shape::LimitsOverride;
use super::value::{Name, Str};

/// Each live override is compared with this many that follow it, so that the work stays linear.
const MAX_LATER_OVERRIDES: usize = 200;

/// A finding of the strict check.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct StrictFinding {
    /// What sort of thing it is.
    #[cfg_attr(test, ts(inline))]
    pub kind: AnyFindingKind,
    /// Where it is and what is wrong.
    pub message: String,
    /// Whether it must be mended.
    pub severity: FindingSeverity,
}

/// An `error` is a part of the block that cannot do what it was written for. A `warning` may be meant.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum FindingSeverity {
    Error,
    Warning,
}

/// The sorts of finding that only the strict check makes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum StrictFindingKind {
    RepeatedKey,
    UnknownSeat,
    EmptySelector,
    EmptyOverride,
    InvalidConfigDir,
    Shadowed,
    LiftableFreeze,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(untagged)]
pub enum AnyFindingKind {
    Plain(LimitsFindingKind),
    Strict(StrictFindingKind),
}

use StrictFindingKind as Kind;

impl AnyFindingKind {
    fn severity(self) -> FindingSeverity {
        use LimitsFindingKind::{Clamped, DeprecatedKey, ExpiredOverride};
        match self {
            Self::Plain(ExpiredOverride | Clamped | DeprecatedKey)
            | Self::Strict(Kind::Shadowed | Kind::LiftableFreeze) => FindingSeverity::Warning,
            _ => FindingSeverity::Error,
        }
    }
}

pub fn check_strictly(parsed: &ParsedLimits, options: &CheckOptions) -> Vec<StrictFinding> {
    let block = &parsed.limits;
    let live: Vec<_> = block.overrides.iter().filter(|change| change.is_live(options.now)).collect();
    let seats = names_in(&block.seats, &parsed.closed_seats);

    let plain = check::check(parsed, options).into_iter();
    let strict = repeated_keys(parsed)
        .chain(block.overrides.iter().flat_map(|change| slips_in(change, &seats)))
        .chain(invalid_config_dirs(block))
        .chain(shadowed_layers(block))
        .chain(shadowed_overrides(block, &live))
        .chain(liftable_freezes(block, &live));
    plain
        .map(|finding| (AnyFindingKind::Plain(finding.kind), finding.message))
        .chain(strict.map(|(kind, message)| (AnyFindingKind::Strict(kind), message)))
        .map(|(kind, message)| StrictFinding { kind, message, severity: kind.severity() })
        .collect()
}

/// The message of the first error that may be a stop gone wrong. Nobody can tell which pool such a stop was meant for.
pub(super) fn error_that_could_hide_a_stop(parsed: &ParsedLimits, now: f64) -> Option<String> {
    if let Some(ignored) = parsed.ignored_overrides.first() {
        return Some(check::ignored_override(ignored));
    }
    if let Some((_, message)) = repeated_keys(parsed).next() {
        return Some(message);
    }
    let pools = names_in(&parsed.limits.pools, &parsed.closed_pools);
    let seats = names_in(&parsed.limits.seats, &parsed.closed_seats);
    for change in parsed.limits.overrides.iter().filter(|change| change.is_live(now)) {
        if let Some(pool) = change.pools.iter().flatten().find(|&pool| !pools.contains(&**pool)) {
            return Some(check::unknown_pool(&Place::Override(&change.decision), pool));
        }
        if let Some((_, message)) = slips_in(change, &seats).into_iter().next() {
            return Some(message);
        }
    }
    None
}

type Slip = (Kind, String);

fn repeated_keys(parsed: &ParsedLimits) -> impl Iterator<Item = Slip> {
    parsed.repeated_keys.iter().flatten().map(|key| {
        (Kind::RepeatedKey, format!("{} is written more than once, and only the last counts", key.as_prose()))
    })
}

fn slips_in(change: &LimitsOverride, seats: &HashSet<&Str>) -> Vec<Slip> {
    let place = Place::Override(&change.decision);
    let mut slips = Vec::new();
    for seat in change.seats.iter().flatten().filter(|&seat| !seats.contains(&**seat)) {
        slips.push((Kind::UnknownSeat, format!("{place} names seat {}, which is not in seats", **seat)));
    }
    for (key, selector) in [("pools", &change.pools), ("profiles", &change.profiles), ("seats", &change.seats)] {
        if selector.as_ref().is_some_and(Vec::is_empty) {
            let message = format!("{place} selects nothing, as its {key} is empty; leave {key} out to select all");
            slips.push((Kind::EmptySelector, message));
        }
    }
    if change.sets_nothing() {
        slips.push((Kind::EmptyOverride, format!("{place} sets no limit; a freeze sets ceiling_five_hour to 0")));
    }
    slips
}

fn invalid_config_dirs(block: &LimitsBlock) -> impl Iterator<Item = Slip> {
    block.pools.iter().filter_map(|(name, pool)| {
        // Reading a file turns each byte that is not UTF-8 into U+FFFD.
        let folder = pool.config_dir.lossy();
        let fault = if folder.contains(char::REPLACEMENT_CHARACTER) {
            "was not valid UTF-8; save the file as UTF-8"
        } else if folder.starts_with(['~', '$']) {
            "is not an absolute path; neither ~ nor a variable is expanded"
        } else if !folder.starts_with('/') {
            "is not an absolute path"
        } else {
            return None;
        };
        Some((Kind::InvalidConfigDir, format!("pool {name} config_dir {} {fault}", *pool.config_dir)))
    })
}

fn sets(mut written: impl Iterator<Item = Written>, wanted: Field) -> bool {
    written.any(|(field, _)| field == wanted)
}

/// Values in `defaults` or a profile that the next layer replaces on every pool.
fn shadowed_layers(block: &LimitsBlock) -> Vec<Slip> {
    let mut slips = Vec::new();
    if block.pools.0.is_empty() {
        return slips;
    }
    let mut add = |place: Place, key: &str, why: &str| {
        slips.push((Kind::Shadowed, format!("{place}.{key} has no effect, as {why}")));
    };
    if let Some(defaults) = &block.defaults {
        for (field, _) in defaults.tunables() {
            if block.pools.iter().all(|(_, pool)| sets(pool.tunables(), field)) {
                add(Place::Defaults, field.key(), "every pool sets its own");
            }
        }
        if defaults.human_uses.is_some() && block.pools.iter().all(|(_, pool)| pool.human_uses.is_some()) {
            add(Place::Defaults, "human_uses", "every pool sets its own");
        }
    }
    for (name, profile) in block.profiles.iter() {
        for (field, _) in profile.tunables() {
            let on_pools = profile.pools.iter().flat_map(|pools| pools.iter());
            let replaced: HashSet<&Str> =
                on_pools.filter(|(_, on_pool)| sets(on_pool.tunables(), field)).map(|(pool, _)| pool).collect();
            if block.pools.iter().all(|(pool, _)| replaced.contains(pool)) {
                add(Place::Profile(name), field.key(), "the profile sets another for every pool");
            }
        }
    }
    slips
}

/// The pools, profiles and seats that an override selects. `None` is all of them.
struct Scope<'a>([Option<HashSet<&'a Str>>; 3]);

impl<'a> Scope<'a> {
    fn of(change: &'a LimitsOverride, block: &LimitsBlock) -> Self {
        let set = |selector: &'a Option<Vec<Name>>| -> Option<HashSet<&Str>> {
            selector.as_ref().map(|names| names.iter().map(|name| &**name).collect())
        };
        let some_pools = set(&change.pools).filter(|pools| block.pools.iter().any(|(pool, _)| !pools.contains(pool)));
        Self([some_pools, set(&change.profiles), set(&change.seats)])
    }

    fn covers(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).all(|pair| match pair {
            (None, _) => true,
            (Some(_), None) => false,
            (Some(ours), Some(theirs)) => ours.is_superset(theirs),
        })
    }
}

/// Whether this value alone lets nothing start.
fn is_freeze((field, value): Written) -> bool {
    match (field, value) {
        (Field::CeilingFiveHour | Field::PerDayPoints, Some(limit)) => limit <= 0.0,
        (Field::ReserveSevenDay, Some(reserve)) => reserve >= 100.0,
        _ => false,
    }
}

/// Values that a later override replaces for as long as they last, and freezes that one undoes for any time at all.
fn shadowed_overrides(block: &LimitsBlock, live: &[&LimitsOverride]) -> Vec<Slip> {
    let scoped: Vec<_> = live.iter().map(|&change| (change, Scope::of(change, block))).collect();
    let mut slips = Vec::new();
    for (index, (change, scope)) in scoped.iter().enumerate() {
        let following = scoped[index + 1..].iter().take(MAX_LATER_OVERRIDES);
        let covering: Vec<_> = following.filter(|(_, wider)| wider.covers(scope)).map(|(later, _)| later).collect();
        for written @ (field, _) in change.tunables() {
            let shadow = covering.iter().find(|later| {
                let Some(replacement) = later.tunables().find(|&(other, _)| other == field) else { return false };
                later.until.epoch_ms >= change.until.epoch_ms || (is_freeze(written) && !is_freeze(replacement))
            });
            if let Some(later) = shadow {
                let (place, winner) = (Place::Override(&change.decision), Place::Override(&later.decision));
                let (key, until) = (field.key(), &later.until);
                let message = format!("{place}.{key} has no effect until {until}, as {winner} comes later and wins");
                slips.push((Kind::Shadowed, message));
            }
        }
    }
    slips
}

/// A grant sets only the ceiling, so it can undo only a freeze of the ceiling.
fn liftable_freezes(block: &LimitsBlock, live: &[&LimitsOverride]) -> Vec<Slip> {
    let with_lift = block.pools.iter().filter(|(_, pool)| pool.lift.is_some_and(|lift| lift.ceiling_five_hour > 0.0));
    let liftable: indexmap::IndexSet<&Str> = with_lift.map(|(name, _)| name).collect();
    let mut slips = Vec::new();
    for change in live {
        let mut freezes = change.tunables().filter(|&written| is_freeze(written)).peekable();
        if freezes.peek().is_none() || freezes.any(|(field, _)| field != Field::CeilingFiveHour) {
            continue;
        }
        let pool = match &change.pools {
            Some(pools) => pools.iter().map(|pool| &**pool).find(|pool| liftable.contains(pool)),
            None => liftable.first().copied(),
        };
        if let Some(pool) = pool {
            let place = Place::Override(&change.decision);
            let message = format!(
                "{place} freezes pool {pool}, whose lift lets a grant undo that; also set reserve_seven_day to 100"
            );
            slips.push((Kind::LiftableFreeze, message));
        }
    }
    slips
}

#[cfg(test)]
mod tests;
