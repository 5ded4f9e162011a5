//! Folds the layers into the limits for one pool, profile and seat at one moment.
//!
//! A `ParsedLimits` may have been edited or built by hand, so each call reads and checks the entries it uses. One that
//! does not hold closes the gate.

use std::fmt::Display;

use indexmap::IndexSet;
use serde::ser::SerializeStruct;
use serde::{Deserialize, Serialize};

use super::field::{DEFAULT_HUMAN_USES, Field, Written};
use super::shape::{Grant, Lift, LimitsDefaults, LimitsOverride, PoolLimits, ProfileLimits, SeatLimits};
use super::tape::{Node, UnknownKeys};
use super::value::{Entry, Name, Nullable, PositiveCount, Str};

const FIVE_HOURS_MS: f64 = 5.0 * 60.0 * 60.0 * 1000.0;

/// The caller's input, with the parts of the block that it names. Times are milliseconds since 1970.
/// js/limits/block.ts sends the fields in this order.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    now: Entry<f64>,
    pool: Str,
    profile: Option<Str>,
    seat: Option<Str>,
    defaults: Option<Entry<LimitsDefaults>>,
    pool_limits: Option<Entry<PoolLimits>>,
    profile_limits: Option<Entry<ProfileLimits>>,
    seat_limits: Option<Entry<SeatLimits>>,
    pool_closed: Option<Str>,
    profile_closed: Option<Str>,
    seat_closed: Option<Str>,
    /// Those that [`overrides_for_pool`] picked.
    overrides: Vec<Entry<LimitsOverride>>,
    grants: Option<Vec<Entry<Grant>>>,
    /// For each grant, whether `answeredQuestions` has its question.
    answered: Option<Vec<bool>>,
    five_hour_resets_at: Option<Entry<f64>>,
}

impl Request {
    /// The valid, answered grants for the pool that end after `now` and within the window.
    fn grants_that_hold(&self, now: f64) -> impl Iterator<Item = &Grant> {
        let resets_at = self.five_hour_resets_at.as_ref();
        let window_end = resets_at.map_or(Some(now + FIVE_HOURS_MS), |given| given.valid().copied());
        let answered =
            self.grants.iter().flatten().zip(self.answered.iter().flatten()).filter(|&(_, &answered)| answered);
        answered.filter_map(|(grant, _)| grant.valid()).filter(move |grant| {
            let until = grant.until.epoch_ms;
            *grant.pool == self.pool && now < until && window_end.is_some_and(|end| until <= end)
        })
    }
}

/// The limits that hold, or the reason that nothing may be started.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(untagged)]
#[expect(clippy::large_enum_variant, reason = "it is made once and written out at once")]
pub enum ResolveResult {
    Open {
        /// The block has limits for this input. Compare them with a usage reading before spending.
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

/// The limits for one pool, profile and seat at one moment, each within its bounds.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ResolvedLimits {
    /// Whether a person also works on the account.
    pub human_uses: bool,
    /// The percentage of the five-hour window at which new work stops.
    pub ceiling_five_hour: f64,
    /// The percentage of the seven-day window to leave unspent.
    pub reserve_seven_day: f64,
    /// The seven-day points that one day may spend, or `null` for no cap.
    pub per_day_points: Nullable<f64>,
    /// The width, in points, of the band before a limit in which work moves to a cheaper model.
    pub sonnet_band_points: f64,
    /// The seven-day points that one dispatch is expected to spend.
    pub dispatch_seven_day_points: f64,
    /// The five-hour points that one dispatch is expected to spend.
    pub dispatch_five_hour_points: f64,
    /// The five-hour points that a pool needs in hand to be picked.
    pub pick_margin_five_hour: f64,
    /// The five-hour ceiling while a person is present.
    pub present_ceiling_five_hour: f64,
    /// How recent, in minutes, their last activity must be for them to count as present.
    pub present_within_minutes: f64,
    /// The pool's name.
    pub pool: Str,
    /// The account's Claude config folder.
    pub config_dir: Name,
    /// The seven-day points that one run of the seat may spend, or `null` for no cap.
    pub per_run_points: Nullable<f64>,
    /// The pool's lift as written, or `null`.
    pub lift: Nullable<Lift>,
    /// The profile to use instead inside the cheaper-model band, or `null`.
    pub band_fallback: Nullable<Name>,
    /// The size of the profile's context window, or `null`.
    pub context_tokens: Nullable<PositiveCount>,
    /// The layer that set each field.
    #[cfg_attr(test, ts(type = "Record<ResolvedField, LimitLayer>"))]
    pub sources: Sources,
    /// `override:<decision>` and `grant:<question>` for each one that set a field, even if a later layer set it again.
    #[cfg_attr(test, ts(type = "string[]"))]
    pub applied: Vec<Str>,
    /// The fields that were pulled into their bounds.
    #[cfg_attr(test, ts(type = "ResolvedField[]"))]
    pub clamped: Vec<Field>,
}

/// Where a value came from. A later layer wins.
#[derive(Clone, Copy, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum LimitLayer {
    Code,
    Defaults,
    Pool,
    Profile,
    ProfilePool,
    Override,
    Grant,
    Seat,
}

pub struct Sources {
    human_uses: LimitLayer,
    numbers: [LimitLayer; Field::ALL.len()],
}

impl Serialize for Sources {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut sources = serializer.serialize_struct("Sources", 1 + self.numbers.len())?;
        sources.serialize_field("human_uses", &self.human_uses)?;
        for (field, layer) in Field::ALL.iter().zip(&self.numbers) {
            sources.serialize_field(field.key(), layer)?;
        }
        sources.end()
    }
}

/// Takes a pool's name and a list of each override's `pools`, and gives the places of the overrides that concern that
/// pool, so that only those need cross in full. Any that cannot be read is kept, for [`resolve`] to refuse.
pub fn overrides_for_pool(request: Node) -> Vec<f64> {
    let Some(mut values) = request.items() else { return Vec::new() };
    let pool = values.next().and_then(Node::text);
    let concerns = |selector: Node| {
        selector.items().is_none_or(|mut names| names.any(|name| name.text().is_none_or(|name| Some(name) == pool)))
    };
    let Some(selectors) = values.next().and_then(Node::items) else { return Vec::new() };
    selectors.enumerate().filter(|&(_, selector)| concerns(selector)).map(|(place, _)| place as f64).collect()
}

pub fn resolve(request: Node) -> ResolveResult {
    let limits = match &request.read_in_order(UnknownKeys::Ignored) {
        Ok(request) => fold(request),
        Err(fault) => Err(format!("invalid input: {fault}")),
    };
    match limits {
        Ok(limits) => ResolveResult::Open { open: true, limits },
        Err(reason) => ResolveResult::Closed { open: false, reason },
    }
}

pub fn fold(request: &Request) -> Result<ResolvedLimits, String> {
    let now = request.now.valid().ok_or("now is not a valid Date").copied()?;
    let pool = named("pool", Some(&request.pool), &request.pool_closed, &request.pool_limits)?
        .ok_or_else(|| format!("pool {} has no limits", request.pool))?;
    let profile = named("profile", request.profile.as_ref(), &request.profile_closed, &request.profile_limits)?;
    let seat = named("seat", request.seat.as_ref(), &request.seat_closed, &request.seat_limits)?;

    let mut stack = Stack::new();
    if let Some(Entry(defaults)) = &request.defaults {
        let defaults = defaults.as_ref().map_err(|why| malformed("defaults", why))?;
        stack.set_human_uses(LimitLayer::Defaults, defaults.human_uses);
        stack.set(LimitLayer::Defaults, defaults.numbers());
    }
    stack.set_human_uses(LimitLayer::Pool, pool.human_uses);
    stack.set(LimitLayer::Pool, pool.tunables());
    if let Some(profile) = profile {
        stack.set(LimitLayer::Profile, profile.tunables());
        if let Some(on_pool) = profile.pools.as_ref().and_then(|pools| pools.get(&request.pool)) {
            stack.set(LimitLayer::ProfilePool, on_pool.tunables());
        }
    }

    let mut applied = Vec::new();
    for Entry(change) in &request.overrides {
        let change =
            change.as_ref().map_err(|why| malformed(format_args!("an override of pool {}", request.pool), why))?;
        let selected = selects(&change.profiles, &request.profile) && selects(&change.seats, &request.seat);
        if selected && now < change.until.epoch_ms && stack.set(LimitLayer::Override, change.tunables()) {
            applied.push(change.decision.labelled(b"override"));
        }
    }
    if let Some(lift) = pool.lift {
        for grant in request.grants_that_hold(now) {
            // `total_cmp` orders -0 below 0, as `Math.min` does.
            let ceiling = std::cmp::min_by(grant.ceiling_five_hour, lift.ceiling_five_hour, f64::total_cmp);
            stack.set(LimitLayer::Grant, [(Field::CeilingFiveHour, Some(ceiling))]);
            applied.push(grant.question.labelled(b"grant"));
        }
    }
    if applied.len() > 1 {
        applied = IndexSet::<Str>::from_iter(applied).into_iter().collect();
    }

    let clamped = stack.clamp();
    if let Some(seat) = seat {
        stack.tighten(seat);
    }

    let cap = |field: Field| Nullable(stack.numbers[field as usize]);
    let number = |field: Field| cap(field).0.expect("only the two caps default to null or take it");
    Ok(ResolvedLimits {
        human_uses: stack.human_uses,
        ceiling_five_hour: number(Field::CeilingFiveHour),
        reserve_seven_day: number(Field::ReserveSevenDay),
        per_day_points: cap(Field::PerDayPoints),
        sonnet_band_points: number(Field::SonnetBandPoints),
        dispatch_seven_day_points: number(Field::DispatchSevenDayPoints),
        dispatch_five_hour_points: number(Field::DispatchFiveHourPoints),
        pick_margin_five_hour: number(Field::PickMarginFiveHour),
        present_ceiling_five_hour: number(Field::PresentCeilingFiveHour),
        present_within_minutes: number(Field::PresentWithinMinutes),
        pool: request.pool.clone(),
        config_dir: pool.config_dir.clone(),
        per_run_points: cap(Field::PerRunPoints),
        lift: Nullable(pool.lift),
        context_tokens: Nullable(profile.and_then(|profile| profile.context_tokens)),
        band_fallback: Nullable(profile.and_then(|profile| profile.band_fallback.clone())),
        sources: stack.sources,
        applied,
        clamped,
    })
}

/// The entry that the input names, if the block has one, or the reason that it is closed.
fn named<'a, T>(
    kind: &str,
    name: Option<&Str>,
    closed: &Option<Str>,
    entry: &'a Option<Entry<T>>,
) -> Result<Option<&'a T>, String> {
    match (name, closed, entry) {
        (Some(name), Some(why), _) => Err(malformed(format_args!("{kind} {name}"), why)),
        (Some(name), None, Some(Entry(Err(why)))) => Err(malformed(format_args!("{kind} {name}"), why)),
        (Some(_), None, Some(Entry(Ok(entry)))) => Ok(Some(entry)),
        _ => Ok(None),
    }
}

fn malformed(what: impl Display, why: impl Display) -> String {
    format!("{what} is malformed: {why}")
}

/// An absent selector matches anything, and a present one never matches an input that has no such name.
fn selects(selector: &Option<Vec<Name>>, wanted: &Option<Str>) -> bool {
    selector.as_ref().is_none_or(|names| names.iter().any(|name| Some(&**name) == wanted.as_ref()))
}

/// The values so far, and the layer that set each.
struct Stack {
    human_uses: bool,
    numbers: [Option<f64>; Field::ALL.len()],
    sources: Sources,
}

impl Stack {
    fn new() -> Self {
        let sources = Sources { human_uses: LimitLayer::Code, numbers: [LimitLayer::Code; Field::ALL.len()] };
        Self { human_uses: DEFAULT_HUMAN_USES, numbers: Field::ALL.map(Field::default), sources }
    }

    fn set_human_uses(&mut self, layer: LimitLayer, written: Option<bool>) {
        if let Some(human_uses) = written {
            self.human_uses = human_uses;
            self.sources.human_uses = layer;
        }
    }

    /// Tells whether anything was set.
    fn set(&mut self, layer: LimitLayer, written: impl IntoIterator<Item = Written>) -> bool {
        let mut any = false;
        written.into_iter().for_each(|(field, value)| {
            self.numbers[field as usize] = value;
            self.sources.numbers[field as usize] = layer;
            any = true;
        });
        any
    }

    fn clamp(&mut self) -> Vec<Field> {
        let mut clamped = Vec::new();
        for (field, number) in Field::ALL.into_iter().zip(&mut self.numbers) {
            if let Some(bound) = number.and_then(|value| field.bound_passed(value)) {
                *number = Some(bound);
                clamped.push(field);
            }
        }
        clamped
    }

    fn tighten(&mut self, seat: &SeatLimits) {
        for (field, cap) in seat.numbers() {
            if let Some(cap) = cap.filter(|&cap| self.numbers[field as usize].is_none_or(|so_far| cap < so_far)) {
                self.set(LimitLayer::Seat, [(field, Some(if cap > Field::MIN { cap } else { Field::MIN }))]);
            }
        }
    }
}
