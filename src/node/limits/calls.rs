//! Each call that crosses on a tape: reads its arguments into types, and calls the rule. `js/limits/` sends them.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::files;
use super::tape::{Children, Node, UnknownKeys};
use crate::error::{Class, Result};
use crate::limits::admit::{self, Admission, GateCode, GateRefusal, Usage};
use crate::limits::check::{self, CheckOptions, LimitsFinding};
use crate::limits::fault::Fault;
use crate::limits::lift::{self, LiftQuestion, NewGrant, UsageWindow};
use crate::limits::parse::{self, GrantsFile, ParsedLimits};
use crate::limits::pick::{self, PoolChoice};
use crate::limits::resolve::{self, ResolveResult, Spawn, Unresolved};
use crate::limits::resolved::ResolvedLimits;
use crate::limits::sections::{self, ResolvedCapacity, ResolvedPace, ResolvedShepherd};
use crate::limits::strict::{self, StrictFinding};
use crate::limits::value::{Date, Entry, Map, Str};

/// A call's arguments, taken in order.
pub struct Arguments<'a>(Children<'a>);

impl<'a> Arguments<'a> {
    pub fn new(array: Node<'a>) -> Self {
        Self(array.children())
    }

    fn node(&mut self) -> Node<'a> {
        self.0.next().expect("js/limits/ sends every argument")
    }

    fn read<T: DeserializeOwned>(&mut self) -> Result<T, Fault> {
        self.node().read(UnknownKeys::Ignored)
    }

    fn named<T: DeserializeOwned>(&mut self, name: &str) -> Result<T, Fault> {
        self.read().map_err(|fault| fault.under_key(name))
    }

    /// Takes a block's entry called `name` and the reason it is closed, and gives the valid and closed maps that hold them.
    fn entry<T: DeserializeOwned>(&mut self, name: Option<&Str>) -> (Map<T>, Map<Str>) {
        let (valid, closed) = match (self.read::<Option<T>>(), self.read::<Option<Str>>()) {
            (_, Ok(Some(why))) => (None, Some(why)),
            (Err(fault), _) | (_, Err(fault)) => (None, Some(fault.to_string().as_str().into())),
            (Ok(valid), Ok(None)) => (valid, None),
        };
        (Map::of(name, valid), Map::of(name, closed))
    }
}

fn invalid_input(fault: Fault) -> String {
    format!("invalid input: {fault}")
}

/// Fails only for a fault that no single entry owns, since then no entry can be trusted.
pub fn parse_block(raw: Node) -> Result<ParsedLimits> {
    match raw.read(UnknownKeys::Refused) {
        Ok(block) => Ok(parse::parse(block)),
        Err(fault) => Err(Class::LimitsConfigError.error(format!("limits block refused: {fault}"))),
    }
}

pub fn parse_limits(mut given: Arguments) -> Result<ParsedLimits> {
    parse_block(given.node())
}

pub fn load_limits(mut given: Arguments) -> Result<ParsedLimits> {
    files::load_limits(&given.named("path")?, given.named::<Option<Str>>("key")?.as_ref())
}

pub fn read_grants(mut given: Arguments) -> Result<GrantsFile> {
    files::read_grants(&given.named("path")?)
}

pub fn resolve_limits(mut given: Arguments) -> Result<ResolveResult> {
    Ok(match resolve_excerpt(&mut given) {
        Ok(limits) => ResolveResult::Open { open: true, limits },
        Err(reason) => ResolveResult::Closed { open: false, reason },
    })
}

/// Only the parts of the block that bear on the spawn cross, and are put together here as a small block. They may have
/// been edited since they were parsed, so each is checked again.
fn resolve_excerpt(given: &mut Arguments) -> Result<ResolvedLimits, String> {
    let pool: Str = given.named("pool").map_err(invalid_input)?;
    let spawn: Spawn = given.read().map_err(invalid_input)?;
    let resets_at = given.read().map_err(invalid_input)?;

    let mut parsed = ParsedLimits::default();
    let block = &mut parsed.limits;
    block.defaults = given.read().map_err(|why| format!("defaults is malformed: {why}"))?;
    (block.pools, parsed.closed_pools) = given.entry(Some(&pool));
    (block.profiles, parsed.closed_profiles) = given.entry(spawn.profile.as_ref());
    (block.seats, parsed.closed_seats) = given.entry(spawn.seat.as_ref());
    for Entry(change) in given.read::<Vec<_>>().map_err(|why| format!("overrides is malformed: {why}"))? {
        block.overrides.push(change.map_err(|why| format!("an override of pool {pool} is malformed: {why}"))?);
    }
    resolve::resolve(&parsed, &pool, &spawn, resets_at).map_err(|why| why.to_string())
}

fn check_arguments(mut given: Arguments) -> Result<(ParsedLimits, CheckOptions)> {
    let invalid = |why: &dyn std::fmt::Display| Class::TypeError.error(format!("checkLimits: {why}"));
    let parsed = given.named("parsed").map_err(|fault| invalid(&fault))?;
    let options = CheckOptions {
        now: given.read::<Date>()?.epoch_ms().ok_or_else(|| invalid(&Unresolved::InvalidNow))?,
        known_config_dirs: given.named("knownConfigDirs").map_err(|fault| invalid(&fault))?,
        known_profiles: given.named("knownProfiles").map_err(|fault| invalid(&fault))?,
    };
    Ok((parsed, options))
}

pub fn check_limits(given: Arguments) -> Result<Vec<LimitsFinding>> {
    check_arguments(given).map(|(parsed, options)| check::check(&parsed, &options))
}

pub fn check_limits_strictly(given: Arguments) -> Result<Vec<StrictFinding>> {
    check_arguments(given).map(|(parsed, options)| strict::check_strictly(&parsed, &options))
}

/// An argument that cannot be read closes the gate, like anything else that is unknown.
fn gate_arguments(given: &mut Arguments) -> Result<(ParsedLimits, Spawn), GateRefusal> {
    let not_parsed =
        |fault| GateCode::Config.because(format!("expected a result of parseLimits or loadLimits: {fault}"));
    Ok((given.read().map_err(not_parsed)?, given.read().map_err(closed)?))
}

fn closed(fault: Fault) -> GateRefusal {
    GateCode::Closed.because(invalid_input(fault))
}

#[derive(Serialize)]
pub struct Verdict {
    admission: Option<Admission>,
    refusal: Option<GateRefusal>,
}

pub fn admit(mut given: Arguments) -> Result<Verdict> {
    let mut verdict = || {
        let (parsed, spawn) = gate_arguments(&mut given)?;
        admit::admit(&parsed, &given.named("pool").map_err(closed)?, &spawn, &given.read().map_err(closed)?)
    };
    Ok(match verdict() {
        Ok(admission) => Verdict { admission: Some(admission), refusal: None },
        Err(refusal) => Verdict { admission: None, refusal: Some(refusal) },
    })
}

pub fn pick_pool(mut given: Arguments) -> Result<PoolChoice> {
    let candidates: Vec<(Str, Usage)> = given.named("usage")?;
    Ok(match gate_arguments(&mut given) {
        Ok((parsed, spawn)) => pick::pick_pool(&parsed, &spawn, &candidates),
        Err(refusal) => PoolChoice::none_of(&candidates, &refusal),
    })
}

// A section or seat that was edited into an invalid one is left out, as parsing would have left it out.

pub fn resolve_capacity(mut given: Arguments) -> Result<ResolvedCapacity> {
    let section = given.read().unwrap_or(None);
    let seat: Option<Str> = given.read().unwrap_or(None);
    let (seats, closed_seats) = given.entry(seat.as_ref());
    Ok(sections::capacity(section, &seats, &closed_seats, seat.as_ref()))
}

pub fn resolve_shepherd(mut given: Arguments) -> Result<ResolvedShepherd> {
    Ok(sections::shepherd(given.read().unwrap_or(None)))
}

pub fn resolve_pace(mut given: Arguments) -> Result<ResolvedPace> {
    Ok(sections::pace(given.read().unwrap_or(None)))
}

pub fn lift_key(mut given: Arguments) -> Result<Str> {
    given.read::<UsageWindow>()?.key()
}

pub fn lift_question(mut given: Arguments) -> Result<Option<LiftQuestion>> {
    let (window, limits) = (given.named("limits")?, given.named("limits")?);
    let used = given.node().number().unwrap_or(f64::NAN);
    lift::question(&window, &limits, used, &given.named::<Vec<Str>>("asked")?)
}

pub fn grant_from_answer(mut given: Arguments) -> Result<Option<NewGrant>> {
    lift::grant(&given.named("question")?, given.named("question.liftTo")?, given.read()?)
}
