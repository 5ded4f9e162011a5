//! Tokens and subscription readings.

use serde_json::json;

use super::protocol::{RateLimits, RateWindow, TokenUsage, Tokens};
use crate::harness::conversation::{Conversation, Totals, Window};
use crate::harness::events::Event;
use crate::harness::result::Usage;

const FIVE_HOURS_IN_MINUTES: u64 = 5 * 60;
const SEVEN_DAYS_IN_MINUTES: u64 = 7 * 24 * 60;
/// The allowance of the whole account. Some models have a further one of their own.
const MAIN_LIMIT: &str = "codex";

#[derive(Default)]
pub struct Meter {
    /// The thread's total as last reported.
    thread_total: Option<Tokens>,
    /// What this session has used.
    totals: Totals,
    /// What the running turn has used, as Codex counts it.
    turn_total: Tokens,
    rate_limits: Option<RateLimits>,
}

impl Meter {
    pub fn begin_turn(&mut self) {
        self.turn_total = Tokens::default();
    }

    /// Takes what the thread had used before this turn.
    pub fn start_from(&mut self, total: Tokens) {
        self.thread_total = Some(total);
    }

    /// False if this repeats the last report, as Codex does after a request that failed.
    pub fn count(&mut self, usage: &TokenUsage, model: &str, conversation: &mut Conversation) -> bool {
        if self.thread_total.replace(usage.total) == Some(usage.total) {
            return false;
        }
        let used = Usage::from(usage.last);
        let sum = self.totals.usage.entry(model.to_owned()).or_default();
        *sum = [*sum, used].into_iter().sum();
        conversation.set_totals(self.totals.clone());
        conversation.emit(Event::Usage { model: model.to_owned(), usage: used });
        self.turn_total.add(usage.last);
        conversation.turn.result.provider_native_usage = Some(json!(self.turn_total));
        true
    }

    /// Codex sends the readings after every response. They are passed on when they change.
    pub fn read(&mut self, limits: RateLimits, conversation: &mut Conversation) {
        if limits.limit_id.as_ref().is_some_and(|id| id != MAIN_LIMIT) || self.rate_limits.as_ref() == Some(&limits) {
            return;
        }
        let windows = [limits.window(FIVE_HOURS_IN_MINUTES), limits.window(SEVEN_DAYS_IN_MINUTES)];
        if windows != [None, None] {
            let is_used_up = windows.iter().flatten().any(|window| window.percent >= 100.0);
            let status = if is_used_up { "rejected" } else { "allowed" };
            conversation.rate_limit(status.to_owned(), windows[0], windows[1]);
            self.rate_limits = Some(limits);
        }
    }
}

impl RateLimits {
    /// Either window may come first, since some plans have only the weekly one.
    fn window(&self, minutes: u64) -> Option<Window> {
        let mut windows = [self.primary, self.secondary].into_iter().flatten();
        let RateWindow { used_percent, resets_at, .. } =
            windows.find(|window| window.window_duration_mins == Some(minutes))?;
        Some(Window { percent: used_percent, resets_at: resets_at.map(|seconds| seconds * 1000.0) })
    }
}

impl Tokens {
    fn add(&mut self, more: Self) {
        self.input_tokens = self.input_tokens.saturating_add(more.input_tokens);
        self.cached_input_tokens = self.cached_input_tokens.saturating_add(more.cached_input_tokens);
        self.cache_write_input_tokens = self.cache_write_input_tokens.saturating_add(more.cache_write_input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(more.output_tokens);
        self.reasoning_output_tokens = self.reasoning_output_tokens.saturating_add(more.reasoning_output_tokens);
    }
}

impl From<Tokens> for Usage {
    fn from(tokens: Tokens) -> Self {
        let (cache_read_tokens, cache_write_tokens) = (tokens.cached_input_tokens, tokens.cache_write_input_tokens);
        let input_tokens = tokens.input_tokens.saturating_sub(cache_read_tokens).saturating_sub(cache_write_tokens);
        Self { input_tokens, output_tokens: tokens.output_tokens, cache_read_tokens, cache_write_tokens }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cached_tokens_are_not_counted_as_input_too() {
        let tokens =
            Tokens { input_tokens: 100, cached_input_tokens: 30, cache_write_input_tokens: 5, ..Tokens::default() };
        assert_eq!(Usage::from(tokens).input_tokens, 65);
    }

    #[test]
    fn a_window_is_known_by_its_length() {
        let weekly = json!({ "primary": { "usedPercent": 7, "windowDurationMins": 10080, "resetsAt": 2 } });
        let limits: RateLimits = serde_json::from_value(weekly).unwrap();
        assert_eq!(limits.window(FIVE_HOURS_IN_MINUTES), None);
        assert_eq!(limits.window(SEVEN_DAYS_IN_MINUTES), Some(Window { percent: 7.0, resets_at: Some(2000.0) }));
    }
}
