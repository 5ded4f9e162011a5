//! Everything in a block that its owner should look at.

use std::collections::HashSet;
use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

use super::fault::js_number;
use super::field::{Field, Written};
use super::parse::{IgnoredEntry, LimitsBlock, ParsedLimits};
use super::value::{Map, Name, Str};

/// What to check a block against. A list that is `None` is not checked.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CheckOptions {
    /// Milliseconds since 1970.
    pub now: f64,
    pub known_config_dirs: Option<HashSet<Str>>,
    pub known_profiles: Option<HashSet<Str>>,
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
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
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

pub fn check(parsed: &ParsedLimits, options: &CheckOptions) -> Vec<LimitsFinding> {
    let mut findings = Findings(Vec::new());
    findings.left_out(parsed);
    findings.expired_overrides(&parsed.limits, options.now);
    findings.unknown_pools(parsed);
    if let Some(known) = &options.known_profiles {
        findings.unknown_profiles(&parsed.limits, known);
    }
    if let Some(known) = &options.known_config_dirs {
        findings.unknown_config_dirs(&parsed.limits, known);
    }
    findings.numbers(&parsed.limits);
    findings.0
}

/// The names of a block's pools or seats, valid or not.
pub(super) fn names_in<'a, T>(valid: &'a Map<T>, closed: &'a Map<Str>) -> HashSet<&'a Str> {
    valid.iter().map(|(name, _)| name).chain(closed.iter().map(|(name, _)| name)).collect()
}

pub(super) fn ignored_override(ignored: &IgnoredEntry) -> String {
    format!("overrides[{}] is ignored: {}", ignored.index.0, ignored.reason.as_prose())
}

pub(super) fn unknown_pool(place: &dyn Display, pool: &Str) -> String {
    format!("{place} names pool {pool}, which has no limits")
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
                self.add(kind, format!("{noun} {name} is closed: {}", why.as_prose()));
            }
        }
        for ignored in &parsed.ignored_overrides {
            self.add(Kind::IgnoredOverride, ignored_override(ignored));
        }
        for (kind, section, why) in [
            (Kind::IgnoredSection, "capacity", &parsed.ignored_sections.capacity),
            (Kind::IgnoredSection, "shepherd", &parsed.ignored_sections.shepherd),
            (Kind::InvalidPace, "pace", &parsed.ignored_sections.pace),
        ] {
            if let Some(why) = why {
                self.add(kind, format!("{section} is ignored, so its fields stay unset: {}", why.as_prose()));
            }
        }
    }

    fn expired_overrides(&mut self, block: &LimitsBlock, now: f64) {
        for expired in block.overrides.iter().filter(|change| !change.is_live(now)) {
            let message =
                format!("override for decision {} expired at {}; delete it", *expired.decision, expired.until);
            self.add(Kind::ExpiredOverride, message);
        }
    }

    fn unknown_pools(&mut self, parsed: &ParsedLimits) {
        let block = &parsed.limits;
        let known = names_in(&block.pools, &parsed.closed_pools);
        let mut look_up = |place: &dyn Display, pool: &Str| {
            if !known.contains(pool) {
                self.add(Kind::UnknownPool, unknown_pool(place, pool));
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

/// Where in a block a value is written, as a message names it.
#[derive(Clone, Copy)]
pub(super) enum Place<'a> {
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

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::limits::samples::{AT_NOW, NOW, block, freeze, pool, typed};

    fn messages(changes: Value, mut options: Value) -> Vec<String> {
        options["now"] = json!(NOW);
        check(&block(changes), &typed(options)).into_iter().map(|finding| finding.message).collect()
    }

    #[test]
    fn a_live_override_is_no_finding_and_one_that_ends_now_has_expired() {
        let overrides = [freeze(json!({})), freeze(json!({ "until": AT_NOW, "decision": "old" }))];
        let expected = format!("override for decision old expired at {AT_NOW}; delete it");
        assert_eq!(messages(json!({ "overrides": overrides }), json!({})), [expected]);
    }

    #[test]
    fn an_ignored_override_keeps_its_place_as_written() {
        let found = messages(json!({ "overrides": [freeze(json!({})), 7] }), json!({}));
        assert!(matches!(&found[..], [only] if only.starts_with("overrides[1] is ignored: ")));
    }

    #[test]
    fn a_closed_pool_is_not_also_unknown() {
        let found = messages(json!({ "pools": { "main": 7 }, "funds": { "all": ["main", "gone"] } }), json!({}));
        assert_eq!(found[1..], ["funds.all names pool gone, which has no limits"]);
    }

    #[test]
    fn profiles_are_checked_only_against_a_list_that_was_given() {
        let changes = json!({ "profiles": { "a": { "band_fallback": "b" } } });
        assert!(messages(changes.clone(), json!({})).is_empty());
        let found = messages(changes, json!({ "knownProfiles": ["a"] }));
        assert_eq!(found, ["profiles.a.band_fallback names unknown profile b"]);
    }

    #[test]
    fn clamped_numbers_come_before_deprecated_keys() {
        let pools = json!({ "main": pool(json!({ "ceiling_five_hour": 1e21 })) });
        let found = messages(json!({ "defaults": { "per_day_points": 1 }, "pools": pools }), json!({}));
        assert_eq!(found[0], "pools.main.ceiling_five_hour 1e+21 is clamped to 100");
        assert!(found[1].starts_with("defaults.per_day_points is deprecated"));
    }

    #[test]
    fn a_huge_name_is_not_quoted_whole() {
        let found = messages(json!({ "funds": { "all": ["x".repeat(100_000)] } }), json!({}));
        assert!(found[0].len() < 300);
    }
}
