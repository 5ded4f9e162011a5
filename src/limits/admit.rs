//! The gate: may one more dispatch start on this pool? Whatever is unknown closes it.

use serde::{Deserialize, Serialize};

use super::fault::js_number;
use super::field::Field;
use super::parse::ParsedLimits;
use super::resolve::{Spawn, resolve};
use super::resolved::{LimitLayer, ResolvedLimits};
use super::strict::error_that_could_hide_a_stop;
use super::value::{Amount, Date, Entry, Str};

const MINUTE_MS: f64 = 60_000.0;
const DEFAULT_MAX_READING_AGE_MS: f64 = 15.0 * MINUTE_MS;
/// Two clocks may differ by this much. A reading from further ahead would stay fresh for too long.
const MAX_CLOCK_SKEW_MS: f64 = MINUTE_MS;

/// What the caller knows of one pool's use. A part that is invalid closes the gate when it is needed.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    pub reading: Option<Entry<UsageReading>>,
    pub started: Option<Entry<Amount>>,
    pub human_active_at: Option<Date>,
    pub spent_today: Option<Entry<Amount>>,
    pub spent_this_run: Option<Entry<Amount>>,
    pub five_hour_resets_at: Option<Date>,
    pub max_reading_age_ms: Option<Entry<Amount>>,
}

/// The percentage of each window that was used at one moment.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct UsageReading {
    pub five_hour: Amount,
    pub seven_day: Amount,
    pub at: Date,
    pub resets_at: Option<Date>,
}

/// A dispatch may start.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Admission {
    /// The pool's limits now.
    pub limits: ResolvedLimits,
    /// The points left before each limit.
    pub headroom: Headroom,
    /// Whether either headroom is at most `sonnet_band_points`. If so, use the profile in `limits.band_fallback`.
    pub in_band: bool,
}

/// The points left in each window, after charging the dispatches in `started`.
#[derive(Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Headroom {
    /// Before the five-hour ceiling.
    pub five_hour: f64,
    /// Before the seven-day reserve.
    pub seven_day: f64,
}

/// Why nothing may start on a pool.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct GateRefusal {
    /// The first test that failed.
    pub code: GateCode,
    /// The figures, and the layer that set the limit.
    pub reason: String,
}

/// The gate's tests, in the order they are made. Only `pickPool` gives `margin`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum GateCode {
    Config,
    Closed,
    NoReading,
    FiveHour,
    SevenDay,
    PerRun,
    PerDay,
    Margin,
}

impl GateCode {
    pub fn because(self, reason: impl ToString) -> GateRefusal {
        GateRefusal { code: self, reason: reason.to_string() }
    }
}

pub fn admit(parsed: &ParsedLimits, pool: &Str, spawn: &Spawn, usage: &Usage) -> Result<Admission, GateRefusal> {
    Gate::new(parsed, spawn)?.admit(pool, usage)
}

/// A block in which no slip could be hiding a stop, and the spawn that asks.
pub(super) struct Gate<'a> {
    parsed: &'a ParsedLimits,
    spawn: &'a Spawn,
    now: f64,
}

impl<'a> Gate<'a> {
    pub fn new(parsed: &'a ParsedLimits, spawn: &'a Spawn) -> Result<Self, GateRefusal> {
        // Without a valid `now` no override counts as live here, and resolving then closes the gate.
        let now = spawn.now.epoch_ms().unwrap_or(f64::INFINITY);
        match error_that_could_hide_a_stop(parsed, now) {
            Some(error) => Err(GateCode::Config.because(format!("the limits need mending: {error}"))),
            None => Ok(Self { parsed, spawn, now }),
        }
    }

    pub fn admit(&self, pool: &Str, usage: &Usage) -> Result<Admission, GateRefusal> {
        let resets_at = usage.five_hour_resets_at.or_else(|| usage.reading.as_ref()?.valid()?.resets_at);
        let limits = resolve(self.parsed, pool, self.spawn, resets_at).map_err(|why| GateCode::Closed.because(why))?;
        let unknown = |why: String| GateCode::NoReading.because(format!("pool {pool} has no usable reading: {why}"));
        let reading = self.fresh_reading(usage).map_err(unknown)?;
        let started = given("started", &usage.started).map_err(unknown)?.unwrap_or(0.0);

        let meter = Meter { limits: &limits, started };
        let headroom = Headroom {
            five_hour: meter.five_hour(reading.five_hour.0, self.person_may_be_present(&limits, usage))?,
            seven_day: meter.seven_day(reading.seven_day.0)?,
        };
        meter.cap(GateCode::PerRun, Field::PerRunPoints, "spentThisRun", &usage.spent_this_run)?;
        meter.cap(GateCode::PerDay, Field::PerDayPoints, "spentToday", &usage.spent_today)?;
        let in_band = headroom.five_hour.min(headroom.seven_day) <= limits.sonnet_band_points;
        Ok(Admission { limits, headroom, in_band })
    }

    fn fresh_reading<'u>(&self, usage: &'u Usage) -> Result<&'u UsageReading, String> {
        let Entry(reading) = usage.reading.as_ref().ok_or("none was given")?;
        let reading = reading.as_ref()?;
        let age = self.now - reading.at.epoch_ms().ok_or("its `at` is not a valid Date")?;
        let max_age = given("maxReadingAgeMs", &usage.max_reading_age_ms)?.unwrap_or(DEFAULT_MAX_READING_AGE_MS);
        let seconds = |ms: f64| js_number(ms / 1000.0);
        if age > max_age {
            return Err(format!("it is {} s old, and maxReadingAgeMs allows {} s", seconds(age), seconds(max_age)));
        }
        if -age > MAX_CLOCK_SKEW_MS {
            return Err(format!("its `at` is {} s after `now`", seconds(-age)));
        }
        Ok(reading)
    }

    fn person_may_be_present(&self, limits: &ResolvedLimits, usage: &Usage) -> bool {
        let last_active = usage.human_active_at.and_then(Date::epoch_ms);
        limits.human_uses && last_active.is_none_or(|at| self.now - at < limits.present_within_minutes * MINUTE_MS)
    }
}

/// An optional figure, or what is wrong with it.
fn given(name: &str, figure: &Option<Entry<Amount>>) -> Result<Option<f64>, String> {
    match figure {
        None => Ok(None),
        Some(Entry(Ok(amount))) => Ok(Some(amount.0)),
        Some(Entry(Err(why))) => Err(format!("{name}: {why}")),
    }
}

/// Compares use with each limit, after charging the dispatches that the figures do not show yet.
struct Meter<'a> {
    limits: &'a ResolvedLimits,
    started: f64,
}

impl Meter<'_> {
    /// Gives the headroom.
    fn five_hour(&self, used: f64, person_may_be_present: bool) -> Result<f64, GateRefusal> {
        let limits = self.limits;
        let (ceiling, field, note) =
            if person_may_be_present && limits.present_ceiling_five_hour < limits.ceiling_five_hour {
                (limits.present_ceiling_five_hour, Field::PresentCeilingFiveHour, ", as a person may be at work")
            } else {
                (limits.ceiling_five_hour, Field::CeilingFiveHour, "")
            };
        let charge = self.started * limits.dispatch_five_hour_points;
        if used + charge < ceiling {
            return Ok(ceiling - (used + charge));
        }
        let (used, limit) = (self.describe_use(used, charge), describe_limit(limits, field));
        Err(GateCode::FiveHour.because(format!("pool {} has used {used} of five hours; {limit}{note}", limits.pool)))
    }

    /// Gives the headroom.
    fn seven_day(&self, used: f64) -> Result<f64, GateRefusal> {
        let limits = self.limits;
        let (line, charge) = (100.0 - limits.reserve_seven_day, self.started * limits.dispatch_seven_day_points);
        if used + charge < line {
            return Ok(line - (used + charge));
        }
        let (used, limit) = (self.describe_use(used, charge), describe_limit(limits, Field::ReserveSevenDay));
        let line = describe_points(line);
        let reason = format!("pool {} has used {used} of seven days, and stops at {line}%; {limit}", limits.pool);
        Err(GateCode::SevenDay.because(reason))
    }

    fn cap(&self, code: GateCode, field: Field, input: &str, spent: &Option<Entry<Amount>>) -> Result<(), GateRefusal> {
        let limits = self.limits;
        let Some(cap) = limits.number(field) else { return Ok(()) };
        let charge = self.started * limits.dispatch_seven_day_points;
        let fact = match given(input, spent) {
            Ok(Some(spent)) if spent + charge < cap => return Ok(()),
            Ok(Some(spent)) => format!("{input} is {} of seven days", self.describe_use(spent, charge)),
            Ok(None) => format!("{input} was not given"),
            Err(why) => why,
        };
        Err(code.because(format!("on pool {}, {fact}; {}", limits.pool, describe_limit(limits, field))))
    }

    fn describe_use(&self, used: f64, charge: f64) -> String {
        if charge == 0.0 {
            return format!("{}%", describe_points(used));
        }
        let [total, used, charge, started] = [used + charge, used, charge, self.started].map(describe_points);
        format!("{total}% ({used}, plus {charge} for {started} started)")
    }
}

/// Such as `ceiling_five_hour is 90, set by the pool`.
pub(super) fn describe_limit(limits: &ResolvedLimits, field: Field) -> String {
    let layer = match limits.source(field) {
        LimitLayer::Code => "the default in code",
        LimitLayer::Defaults => "defaults",
        LimitLayer::Pool => "the pool",
        LimitLayer::Profile => "the profile",
        LimitLayer::ProfilePool => "the profile's entry for the pool (profile_pool)",
        LimitLayer::Override => "an override",
        LimitLayer::Grant => "a grant",
        LimitLayer::Seat => "the seat",
    };
    format!("{} is {}, set by {layer}", field.key(), limits.number(field).map_or("null".into(), describe_points))
}

/// Rounded, so that a sum does not print as 0.30000000000000004.
pub(super) fn describe_points(points: f64) -> String {
    js_number((points * 1000.0).round() / 1000.0)
}

#[cfg(test)]
mod tests;
