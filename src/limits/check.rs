//! Everything in a block that its owner should look at.

use std::collections::HashSet;
use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

use super::fault::js_number;
use super::field::{Field, Written};
use super::parse::{LimitsBlock, ParsedLimits};
use super::tape::{Node, UnknownKeys};
use super::value::{Entry, Name, Str};
use crate::error::{Class, Result};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request {
    parsed: ParsedLimits,
    now: Entry<f64>,
    known_config_dirs: Option<HashSet<Str>>,
    known_profiles: Option<HashSet<Str>>,
}

/// Something in a block that its owner should look at.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct LimitsFinding {
    /// What sort of thing it is.
    pub kind: LimitsFindingKind,
    /// Where it is and what is wrong.
    pub message: String,
}

/// The sorts of finding.
#[derive(Clone, Copy, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum LimitsFindingKind {
    InvalidPool,
    InvalidProfile,
    InvalidSeat,
    IgnoredOverride,
    IgnoredSection,
    InvalidPace,
    ExpiredOverride,
    UnknownPool,
    UnknownProfile,
    UnknownConfigDir,
    Clamped,
    DeprecatedKey,
}

use LimitsFindingKind as Kind;

pub fn check(request: Node) -> Result<Vec<LimitsFinding>> {
    let invalid = |why: &dyn Display| Class::TypeError.error(format!("checkLimits: {why}"));
    let Request { parsed, now, known_config_dirs, known_profiles } =
        request.read(UnknownKeys::Ignored).map_err(|fault| invalid(&fault))?;
    let now = now.0.map_err(|_| invalid(&"now is not a valid Date"))?;

    let mut findings = Findings(Vec::new());
    findings.left_out(&parsed);
    findings.expired_overrides(&parsed.limits, now);
    findings.unknown_pools(&parsed);
    if let Some(known) = &known_profiles {
        findings.unknown_profiles(&parsed.limits, known);
    }
    if let Some(known) = &known_config_dirs {
        findings.unknown_config_dirs(&parsed.limits, known);
    }
    findings.numbers(&parsed.limits);
    Ok(findings.0)
}

struct Findings(Vec<LimitsFinding>);

impl Findings {
    fn add(&mut self, kind: Kind, message: String) {
        self.0.push(LimitsFinding { kind, message });
    }

    fn left_out(&mut self, parsed: &ParsedLimits) {
        for (kind, noun, closed) in [
            (Kind::InvalidPool, "pool", &parsed.closed_pools),
            (Kind::InvalidProfile, "profile", &parsed.closed_profiles),
            (Kind::InvalidSeat, "seat", &parsed.closed_seats),
        ] {
            for (name, why) in closed.iter() {
                self.add(kind, format!("{noun} {name} is closed: {why}"));
            }
        }
        for ignored in &parsed.ignored_overrides {
            self.add(Kind::IgnoredOverride, format!("overrides[{}] is ignored: {}", ignored.index.0, ignored.reason));
        }
        for (kind, section, why) in [
            (Kind::IgnoredSection, "capacity", &parsed.ignored_sections.capacity),
            (Kind::IgnoredSection, "shepherd", &parsed.ignored_sections.shepherd),
            (Kind::InvalidPace, "pace", &parsed.ignored_sections.pace),
        ] {
            if let Some(why) = why {
                self.add(kind, format!("{section} is ignored, so its fields stay unset: {why}"));
            }
        }
    }

    fn expired_overrides(&mut self, block: &LimitsBlock, now: f64) {
        for expired in block.overrides.iter().filter(|change| change.until.epoch_ms <= now) {
            let message =
                format!("override for decision {} expired at {}; delete it", *expired.decision, expired.until);
            self.add(Kind::ExpiredOverride, message);
        }
    }

    fn unknown_pools(&mut self, parsed: &ParsedLimits) {
        let block = &parsed.limits;
        let valid = block.pools.iter().map(|(name, _)| name);
        let known: HashSet<&Str> = valid.chain(parsed.closed_pools.iter().map(|(name, _)| name)).collect();
        let mut look_up = |place: &dyn Display, pool: &Str| {
            if !known.contains(pool) {
                self.add(Kind::UnknownPool, format!("{place} names pool {pool}, which has no limits"));
            }
        };
        for (fund, pools) in block.funds.iter() {
            for pool in pools {
                look_up(&format_args!("funds.{fund}"), pool);
            }
        }
        for change in &block.overrides {
            for pool in change.pools.iter().flatten() {
                look_up(&Place::Override(&change.decision), pool);
            }
        }
        for (name, seat) in block.seats.iter() {
            for pool in seat.pool.iter().chain(&seat.overflow_pool).chain(seat.pools.iter().flatten()) {
                look_up(&Place::Seat(name), pool);
            }
        }
        for (name, profile) in block.profiles.iter() {
            for (pool, _) in profile.pools.iter().flat_map(|pools| pools.iter()) {
                look_up(&format_args!("profiles.{name}.pools"), pool);
            }
        }
    }

    fn unknown_profiles(&mut self, block: &LimitsBlock, known: &HashSet<Str>) {
        let mut look_up = |place: &dyn Display, profile: &Str| {
            if !known.contains(profile) {
                self.add(Kind::UnknownProfile, format!("{place} names unknown profile {profile}"));
            }
        };
        for (name, _) in block.profiles.iter() {
            look_up(&"profiles", name);
        }
        for (name, profile) in block.profiles.iter() {
            if let Some(fallback) = &profile.band_fallback {
                look_up(&format_args!("profiles.{name}.band_fallback"), fallback);
            }
        }
        for change in &block.overrides {
            for profile in change.profiles.iter().flatten() {
                look_up(&Place::Override(&change.decision), profile);
            }
        }
    }

    fn unknown_config_dirs(&mut self, block: &LimitsBlock, known: &HashSet<Str>) {
        for (name, pool) in block.pools.iter().filter(|(_, pool)| !known.contains(&*pool.config_dir)) {
            let message = format!("pool {name} config_dir {} is not a discovered profile", *pool.config_dir);
            self.add(Kind::UnknownConfigDir, message);
        }
    }

    /// Every clamped number, then every deprecated key.
    fn numbers(&mut self, block: &LimitsBlock) {
        let mut deprecated = Findings(Vec::new());
        each_written_number(block, |place, (field, value)| {
            let key = field.key();
            if let Some((value, bound)) = value.and_then(|value| Some((value, field.bound_passed(value)?))) {
                self.add(Kind::Clamped, format!("{place}.{key} {} is clamped to {bound}", js_number(value)));
            }
            if matches!(field, Field::PerRunPoints | Field::PerDayPoints) {
                let message =
                    format!("{place}.{key} is deprecated; it still applies, but pace is the way to spread spending");
                deprecated.add(Kind::DeprecatedKey, message);
            }
        });
        self.0.append(&mut deprecated.0);
    }
}

fn each_written_number(block: &LimitsBlock, mut visit: impl FnMut(Place, Written)) {
    if let Some(defaults) = &block.defaults {
        defaults.numbers().for_each(|written| visit(Place::Defaults, written));
    }
    for (name, pool) in block.pools.iter() {
        pool.tunables().for_each(|written| visit(Place::Pool(name), written));
    }
    for (name, profile) in block.profiles.iter() {
        profile.tunables().for_each(|written| visit(Place::Profile(name), written));
        for (pool, on_pool) in profile.pools.iter().flat_map(|pools| pools.iter()) {
            on_pool.tunables().for_each(|written| visit(Place::ProfilePool(name, pool), written));
        }
    }
    for (name, seat) in block.seats.iter() {
        seat.numbers().for_each(|written| visit(Place::Seat(name), written));
    }
    for change in &block.overrides {
        change.tunables().for_each(|written| visit(Place::Override(&change.decision), written));
    }
}

#[derive(Clone, Copy)]
enum Place<'a> {
    Defaults,
    Pool(&'a Str),
    Profile(&'a Str),
    ProfilePool(&'a Str, &'a Str),
    Seat(&'a Str),
    Override(&'a Name),
}

impl Display for Place<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Defaults => write!(formatter, "defaults"),
            Self::Pool(name) => write!(formatter, "pools.{name}"),
            Self::Profile(name) => write!(formatter, "profiles.{name}"),
            Self::ProfilePool(name, pool) => write!(formatter, "profiles.{name}.pools.{pool}"),
            Self::Seat(name) => write!(formatter, "seats.{name}"),
            Self::Override(decision) => write!(formatter, "override {}", **decision),
        }
    }
}
