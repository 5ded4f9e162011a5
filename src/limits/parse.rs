//! Sorts a block's entries into those that hold and those that are closed or ignored.

use serde::{Deserialize, Serialize};

use super::shape::{
    CapacityLimits, Grant, Limits, LimitsDefaults, LimitsOverride, PaceLimits, PoolLimits, ProfileLimits, SeatLimits,
    ShepherdLimits,
};
use super::value::{Count, Entry, Map, Name, Str, VersionOne};

/// A block's valid entries, and why each of the others was left out. It is plain data with no hidden state.
#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS, schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct ParsedLimits {
    /// The valid entries, as written.
    pub limits: LimitsBlock,
    /// Why each invalid pool is closed.
    pub closed_pools: Map<Str>,
    /// Why each invalid profile is closed.
    pub closed_profiles: Map<Str>,
    /// Why each invalid seat is closed.
    pub closed_seats: Map<Str>,
    /// The invalid overrides. `resolveLimits` ignores them, and `admit` stays closed while there are any.
    pub ignored_overrides: Vec<IgnoredEntry>,
    /// Why each invalid section is ignored. These close nothing.
    #[serde(default)]
    #[cfg_attr(test, ts(type = "Partial<Record<LimitsSection, string>>"))]
    pub ignored_sections: IgnoredSections,
    /// The keys that the file wrote more than once, such as `pools.main.lift`, if any. Only `loadLimits` can tell.
    #[cfg_attr(test, ts(optional))]
    pub repeated_keys: Option<Vec<Str>>,
}

/// The valid entries of a block, unclamped.
#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS, schemars::JsonSchema), ts(optional_fields))]
pub struct LimitsBlock {
    /// The version of the format.
    pub version: VersionOne,
    /// Values for every pool that does not set its own.
    pub defaults: Option<LimitsDefaults>,
    /// The valid pools.
    pub pools: Map<PoolLimits>,
    /// The pools that may pay for each initiative.
    pub funds: Map<Vec<Name>>,
    /// The valid profiles.
    pub profiles: Map<ProfileLimits>,
    /// The valid seats.
    pub seats: Map<SeatLimits>,
    /// The valid overrides, expired ones too.
    pub overrides: Vec<LimitsOverride>,
    /// The capacity section, if it was given and valid.
    pub capacity: Option<CapacityLimits>,
    /// The shepherd section, if it was given and valid.
    pub shepherd: Option<ShepherdLimits>,
    /// The pace section, if it was given and valid.
    pub pace: Option<PaceLimits>,
}

/// An item of a list that was left out.
#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS, schemars::JsonSchema))]
pub struct IgnoredEntry {
    /// Its place in the list as written, from 0.
    pub index: Count,
    /// What is wrong with it.
    pub reason: Str,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct IgnoredSections {
    pub capacity: Option<Str>,
    pub shepherd: Option<Str>,
    pub pace: Option<Str>,
}

pub fn parse(block: Limits) -> ParsedLimits {
    // Every key is named, so that a new one cannot be left out of the result.
    let Limits { _schema, version, defaults, pools, funds, profiles, seats, overrides, capacity, shepherd, pace } =
        block;
    let (pools, closed_pools) = sort_map(pools);
    let (profiles, closed_profiles) = sort_map(profiles.unwrap_or_default());
    let (seats, closed_seats) = sort_map(seats.unwrap_or_default());
    let (overrides, ignored_overrides) = sort_list(overrides.unwrap_or_default());
    let mut ignored_sections = IgnoredSections::default();
    let limits = LimitsBlock {
        version,
        defaults,
        pools,
        funds: funds.unwrap_or_default(),
        profiles,
        seats,
        overrides,
        capacity: section(capacity, &mut ignored_sections.capacity),
        shepherd: section(shepherd, &mut ignored_sections.shepherd),
        pace: section(pace, &mut ignored_sections.pace),
    };
    ParsedLimits {
        limits,
        closed_pools,
        closed_profiles,
        closed_seats,
        ignored_overrides,
        ignored_sections,
        repeated_keys: None,
    }
}

/// A grants file as it is written.
#[derive(Default, Deserialize)]
pub struct WrittenGrants {
    grants: Option<Vec<Entry<Grant>>>,
    asked: Option<Vec<Str>>,
}

/// What a grants file holds.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct GrantsFile {
    /// The valid grants in order, expired ones too.
    pub grants: Vec<Grant>,
    /// The `liftKey` of each window that the owner has been asked about.
    pub asked: Vec<Str>,
    /// The invalid grants.
    pub ignored: Vec<IgnoredEntry>,
}

pub fn parse_grants(written: WrittenGrants) -> GrantsFile {
    let (grants, ignored) = sort_list(written.grants.unwrap_or_default());
    GrantsFile { grants, asked: written.asked.unwrap_or_default(), ignored }
}

fn sort_map<T>(entries: Map<Entry<T>>) -> (Map<T>, Map<Str>) {
    let mut closed = Vec::new();
    let valid = entries.0.into_iter().filter_map(|(name, entry)| match entry.0 {
        Ok(value) => Some((name, value)),
        Err(reason) => {
            closed.push((name, reason.as_str().into()));
            None
        }
    });
    (Map(valid.collect()), Map(closed))
}

fn sort_list<T>(entries: Vec<Entry<T>>) -> (Vec<T>, Vec<IgnoredEntry>) {
    let mut ignored = Vec::new();
    let valid = entries.into_iter().enumerate().filter_map(|(index, entry)| {
        entry
            .0
            .map_err(|reason| ignored.push(IgnoredEntry { index: index.into(), reason: reason.as_str().into() }))
            .ok()
    });
    (valid.collect(), ignored)
}

fn section<T>(entry: Option<Entry<T>>, ignored: &mut Option<Str>) -> Option<T> {
    entry?.0.map_err(|reason| *ignored = Some(reason.as_str().into())).ok()
}
