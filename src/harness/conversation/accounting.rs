//! What a session has spent, and how much of its subscription is left.
//!
//! The CLIs report running totals, which after `resume` include earlier runs. A turn's share is the difference.

use std::time::{SystemTime, UNIX_EPOCH};

use indexmap::IndexMap;

use super::Conversation;
use crate::error::FailureKind;
use crate::harness::events::Event;
use crate::harness::options::Limits;
use crate::harness::result::{Reading, RunResult, Usage};

/// All that a session has spent so far.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Totals {
    /// Absent if the provider reports no cost.
    pub cost_usd: Option<f64>,
    /// By model.
    pub usage: IndexMap<String, Usage>,
}

/// One of a subscription's allowances.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Window {
    pub percent: f64,
    /// In milliseconds since 1970.
    pub resets_at: Option<f64>,
}

#[derive(Default)]
pub(super) struct Account {
    /// What earlier runs of a resumed session had cost.
    cost_before_open: f64,
    before_turn: Totals,
    /// The last report during this turn, if there was one.
    latest: Option<Totals>,
    five_hour: Option<Window>,
    seven_day: Option<Window>,
    read_at: f64,
}

/// A spend limit that has been reached.
#[derive(Debug, PartialEq)]
struct Breach {
    reason: String,
    ends_at: Option<f64>,
}

impl Account {
    pub fn close_turn(&mut self, result: &mut RunResult) {
        result.reading = self.reading();
        if result.failure == Some(FailureKind::RateLimit) && result.retry_at.is_none() {
            result.retry_at = self.used_up_until();
        }
        if !matches!(result.failure, Some(FailureKind::RateLimit | FailureKind::Limit)) {
            result.retry_at = None;
        }
        if let Some(latest) = self.latest.take() {
            let spent = latest.since(&self.before_turn);
            result.cost_usd = spent.cost_usd;
            result.usage = Some(spent.usage.values().copied().sum());
            if !spent.usage.is_empty() {
                result.models = spent.usage.into_keys().collect();
            }
            self.before_turn = latest;
        }
        result.session_cost_usd = self.before_turn.cost_usd;
    }

    fn record(&mut self, totals: Totals) {
        // A CLI that is crashing may report zeros (Claude Code 2.1.358).
        let known = self.latest.as_ref().unwrap_or(&self.before_turn);
        if totals.cost_usd >= known.cost_usd {
            self.latest = Some(totals);
        }
    }

    fn reading(&self) -> Option<Reading> {
        let five_hour = self.five_hour?;
        Some(Reading {
            five_hour: five_hour.percent,
            seven_day: self.seven_day.map(|window| window.percent),
            resets_at: five_hour.resets_at?,
            at: self.read_at,
        })
    }

    /// When the last of the windows that are used up resets.
    fn used_up_until(&self) -> Option<f64> {
        let used_up = [self.five_hour, self.seven_day].into_iter().flatten().filter(|window| window.percent >= 100.0);
        used_up.filter_map(|window| window.resets_at).reduce(f64::max)
    }

    /// A window that has reset since it was read, by `now`, no longer counts.
    fn breach(&self, limits: &Limits, now: f64) -> Option<Breach> {
        let Limits { ceiling_five_hour: ceiling, reserve_seven_day: reserve, .. } = *limits;
        let has_reset = |window: &Window| window.resets_at.is_some_and(|at| self.read_at < at && at <= now);
        let five_hour = self.five_hour.filter(|window| window.percent >= ceiling && !has_reset(window));
        let seven_day = self.seven_day.filter(|window| window.percent + reserve >= 100.0 && !has_reset(window));
        let reason = match (five_hour, seven_day) {
            (Some(window), _) => {
                format!("the five-hour window is {}% used, and the ceiling is {ceiling}%", window.percent)
            }
            (None, Some(window)) => {
                format!("the seven-day window is {}% used, and {reserve}% is reserved", window.percent)
            }
            (None, None) => return None,
        };
        let resets = [five_hour, seven_day].into_iter().flatten().filter_map(|window| window.resets_at);
        Some(Breach { reason, ends_at: resets.reduce(f64::max) })
    }
}

impl Totals {
    /// Models that were not used in between are left out.
    fn since(&self, earlier: &Self) -> Self {
        let spent = |(model, usage): (&String, &Usage)| {
            (model.clone(), usage.since(earlier.usage.get(model).copied().unwrap_or_default()))
        };
        Self {
            cost_usd: self.cost_usd.map(|cost| cost - earlier.cost_usd.unwrap_or_default()),
            usage: self.usage.iter().map(spent).filter(|(_, usage)| *usage != Usage::default()).collect(),
        }
    }
}

impl Conversation<'_> {
    /// What a resumed session had spent before it was opened here. Call it before the first turn's totals.
    pub fn set_earlier_totals(&mut self, totals: Totals) {
        self.account.cost_before_open = totals.cost_usd.unwrap_or_default();
        self.account.before_turn = totals;
    }

    pub fn set_totals(&mut self, totals: Totals) {
        self.account.record(totals);
    }

    /// Reports a reading of the subscription, and stops the turn if it is past the caller's `limits`.
    /// `status` is `allowed`, `allowed_warning` or `rejected`.
    pub fn rate_limit(&mut self, status: String, five_hour: Option<Window>, seven_day: Option<Window>) {
        let account = &mut self.account;
        if five_hour.is_some() || seven_day.is_some() {
            account.read_at = now_in_milliseconds();
        }
        account.five_hour = five_hour.or(account.five_hour);
        account.seven_day = seven_day.or(account.seven_day);
        let reading = account.reading();
        self.emit(Event::RateLimit { status, reading });
        self.check_limits();
    }

    pub fn has_reading(&self) -> bool {
        self.account.five_hour.is_some() || self.account.seven_day.is_some()
    }

    /// Fails the turn, before it is sent, if the session has reached `maxBudgetUsd` or `limits`.
    pub(in crate::harness) fn check_spend(&mut self) {
        let spent = self.account.before_turn.cost_usd.unwrap_or_default() - self.account.cost_before_open;
        if self.plan.options.max_budget_usd.is_some_and(|budget| spent >= budget) {
            self.fail_turn(FailureKind::MaxBudget, "the session has passed maxBudgetUsd");
        }
        self.check_limits();
    }

    fn check_limits(&mut self) {
        let Some(limits) = &self.plan.options.limits else { return };
        if let Some(Breach { reason, ends_at }) = self.account.breach(limits, now_in_milliseconds()) {
            self.fail_turn(FailureKind::Limit, format!("the run was stopped at its spend limit: {reason}"));
            self.turn.result.retry_at = ends_at;
        }
    }
}

fn now_in_milliseconds() -> f64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as f64
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn totals(cost: f64, models: &[(&str, u64)]) -> Totals {
        let usage =
            |&(model, input_tokens): &(&str, u64)| (model.to_owned(), Usage { input_tokens, ..Usage::default() });
        Totals { cost_usd: Some(cost), usage: models.iter().map(usage).collect() }
    }

    fn account(five_hour: f64, seven_day: f64) -> Account {
        Account {
            five_hour: Some(Window { percent: five_hour, resets_at: Some(5.0) }),
            seven_day: Some(Window { percent: seven_day, resets_at: Some(7.0) }),
            ..Account::default()
        }
    }

    fn limits() -> Limits {
        serde_json::from_value(json!({ "config_dir": "/", "ceiling_five_hour": 90, "reserve_seven_day": 10 })).unwrap()
    }

    #[test]
    fn a_turn_is_charged_only_for_the_models_it_used() {
        let spent = totals(3.0, &[("big", 10), ("small", 7)]).since(&totals(1.0, &[("big", 10), ("small", 2)]));
        assert_eq!(spent, totals(2.0, &[("small", 5)]));
    }

    #[test]
    fn zeros_from_a_crash_do_not_make_a_turn_negative() {
        let mut account = Account { before_turn: totals(1.0, &[]), ..Account::default() };
        account.record(totals(0.0, &[]));
        assert_eq!(account.latest, None);
    }

    #[test]
    fn a_used_up_week_gives_the_weekly_reset() {
        assert_eq!(account(40.0, 100.0).used_up_until(), Some(7.0));
        assert_eq!(account(100.0, 40.0).used_up_until(), Some(5.0));
        assert_eq!(account(99.0, 99.0).used_up_until(), None);
    }

    #[test]
    fn a_limit_ends_when_every_window_past_it_has_reset() {
        let ends_at = |account: Account| account.breach(&limits(), 1.0).map(|breach| breach.ends_at);
        assert_eq!(ends_at(account(89.9, 89.9)), None);
        assert_eq!(ends_at(account(90.0, 0.0)), Some(Some(5.0)));
        assert_eq!(ends_at(account(90.0, 90.0)), Some(Some(7.0)));
    }

    #[test]
    fn a_window_that_has_reset_since_its_reading_no_longer_stops_a_session() {
        assert_eq!(account(95.0, 0.0).breach(&limits(), 6.0), None);
        assert!(account(95.0, 95.0).breach(&limits(), 6.0).is_some());
    }

    #[test]
    fn a_fresh_reading_counts_even_if_this_clock_is_ahead() {
        assert!(Account { read_at: 6.0, ..account(95.0, 0.0) }.breach(&limits(), 6.0).is_some());
    }
}
