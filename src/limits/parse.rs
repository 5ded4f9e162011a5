//! Sorts a block's entries into those that hold and those that are closed or ignored.

use serde::{Deserialize, Serialize};

use super::shape::{
    CapacityLimits, Limits, LimitsDefaults, LimitsOverride, PaceLimits, PoolLimits, ProfileLimits, SeatLimits,
    ShepherdLimits,
};
use super::tape::{Node, UnknownKeys};
use super::value::{Count, Entry, Map, Name, Str, VersionOne};
use crate::error::{Class, Result};

/// A block's valid entries, and why each of the others was left out. It is plain data with no hidden state.
#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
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
    /// The invalid overrides. They change nothing, even where they would have tightened a limit.
    pub ignored_overrides: Vec<IgnoredEntry>,
    /// Why each invalid section is ignored. These close nothing.
    #[serde(default)]
    #[cfg_attr(test, ts(type = "Partial<Record<LimitsSection, string>>"))]
    pub ignored_sections: IgnoredSections,
}

/// The valid entries of a block, unclamped.
#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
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
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct IgnoredEntry {
    /// Its place in the list as written, from 0.
    pub index: Count,
    /// What is wrong with it.
    pub reason: Str,
}

#[derive(Default, Serialize, Deserialize)]
pub struct IgnoredSections {
    pub capacity: Option<Str>,
    pub shepherd: Option<Str>,
    pub pace: Option<Str>,
}

/// Fails only for a fault that no single entry owns, since then no entry can be trusted.
pub fn parse(raw: Node) -> Result<ParsedLimits> {
    let block: Limits = raw
        .read(UnknownKeys::Refused)
        .map_err(|fault| Class::LimitsConfigError.error(format!("limits block refused: {fault}")))?;
    let (pools, closed_pools) = sort_map(block.pools);
    let (profiles, closed_profiles) = sort_map(block.profiles.unwrap_or_default());
    let (seats, closed_seats) = sort_map(block.seats.unwrap_or_default());
    let (overrides, ignored_overrides) = sort_list(block.overrides.unwrap_or_default());
    let mut ignored_sections = IgnoredSections::default();
    let limits = LimitsBlock {
        version: block.version,
        defaults: block.defaults,
        pools,
        funds: block.funds.unwrap_or_default(),
        profiles,
        seats,
        overrides,
        capacity: section(block.capacity, &mut ignored_sections.capacity),
        shepherd: section(block.shepherd, &mut ignored_sections.shepherd),
        pace: section(block.pace, &mut ignored_sections.pace),
    };
    Ok(ParsedLimits { limits, closed_pools, closed_profiles, closed_seats, ignored_overrides, ignored_sections })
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

pub(super) fn sort_list<T>(entries: Vec<Entry<T>>) -> (Vec<T>, Vec<IgnoredEntry>) {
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
