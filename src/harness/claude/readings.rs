//! The subscription's use, as the CLI reports it.

use super::protocol::{RateLimitInfo, RateWindow};
use crate::harness::conversation::{Conversation, Window};

/// Past this a number is nonsense, and as seconds it would not make a valid `Date`.
const LARGEST_READING: f64 = 1e12;

pub fn report(info: RateLimitInfo, conversation: &mut Conversation) {
    // The window that is used up may be one that readings leave out, such as a single model's week.
    if info.status == "rejected" {
        conversation.turn.result.retry_at = milliseconds(info.resets_at);
    }
    let (five_hour, seven_day) = (window(&info, "five_hour"), window(&info, "seven_day"));
    conversation.rate_limit(info.status, five_hour, seven_day);
}

fn window(info: &RateLimitInfo, name: &str) -> Option<Window> {
    let nearest = RateWindow { utilization: info.utilization, resets_at: info.resets_at };
    let is_nearest = info.rate_limit_type.as_deref() == Some(name);
    let window = info.unified_windows.get(name).copied().or(is_nearest.then_some(nearest))?;
    // Rounded, since 0.57 * 100 falls just short of a ceiling of 57.
    let percent = (sensible(window.utilization)? * 1e6).round() / 1e4;
    Some(Window { percent, resets_at: milliseconds(window.resets_at) })
}

fn milliseconds(seconds: Option<f64>) -> Option<f64> {
    sensible(seconds).map(|seconds| seconds * 1000.0)
}

fn sensible(number: Option<f64>) -> Option<f64> {
    number.filter(|number| number.abs() < LARGEST_READING)
}
