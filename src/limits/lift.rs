//! Asking the owner to raise a pool's ceiling for the rest of one window.

use serde::{Deserialize, Serialize};

use super::fault::js_number;
use super::field::Field;
use super::shape::Lift;
use super::value::{Entry, Str};
use crate::error::{Class, Result};

/// One five-hour window of one pool.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct UsageWindow {
    pub pool: Str,
    /// Its end as `toISOString` writes it, or `None` for an Invalid Date.
    pub resets_at: Option<Str>,
}

impl UsageWindow {
    pub fn key(&self) -> Result<Str> {
        Ok(self.end()?.labelled(self.pool.as_bytes()))
    }

    fn end(&self) -> Result<&Str> {
        self.resets_at.as_ref().ok_or_else(|| Class::RangeError.error("resetsAt is not a valid Date"))
    }
}

/// The part of a pool's resolved limits that decides whether to ask.
#[derive(Deserialize)]
pub struct Ceiling {
    pub ceiling_five_hour: f64,
    pub lift: Option<Lift>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct LiftQuestion {
    key: Str,
    lift_to: f64,
    text: String,
}

/// The owner's reply.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LiftAnswer {
    pub question_id: Option<Str>,
    pub answer: Option<Entry<Str>>,
}

/// A grant as the caller stores it.
#[derive(Serialize)]
pub struct NewGrant {
    pool: Str,
    ceiling_five_hour: f64,
    until: Str,
    question: Str,
}

/// The question to ask once `used` has reached the ceiling, unless `asked` has the window's key. `NaN` asks nothing.
pub fn question(window: &UsageWindow, limits: &Ceiling, used: f64, asked: &[Str]) -> Result<Option<LiftQuestion>> {
    let Some(lift) = limits.lift else { return Ok(None) };
    let ceiling = limits.ceiling_five_hour;
    let lift_to = lift.ceiling_five_hour.min(Field::CeilingFiveHour.max());
    if used.is_nan() || used < ceiling || ceiling >= lift_to {
        return Ok(None);
    }
    let key = window.key()?;
    if asked.contains(&key) {
        return Ok(None);
    }
    let (pool, end, from, to) = (&window.pool, window.end()?, js_number(ceiling), js_number(lift_to));
    let text = format!("{pool} at {from}% of five_hour, resets {end}: go to {to} until then?");
    Ok(Some(LiftQuestion { key, lift_to, text }))
}

pub fn grant(window: &UsageWindow, lift_to: f64, reply: LiftAnswer) -> Result<Option<NewGrant>> {
    if !matches!(&reply.answer, Some(Entry(Ok(answer))) if answer.as_bytes() == b"yes") {
        return Ok(None);
    }
    Ok(Some(NewGrant {
        pool: window.pool.clone(),
        ceiling_five_hour: lift_to,
        until: window.end()?.clone(),
        question: reply.question_id.ok_or_else(|| Class::TypeError.error("invalid input: questionId is required"))?,
    }))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::limits::samples::typed;

    const END: &str = "2030-01-01T11:00:00.000Z";

    fn window() -> UsageWindow {
        UsageWindow { pool: "main".into(), resets_at: Some(END.into()) }
    }

    fn ceiling(at: f64, lift_to: f64) -> Ceiling {
        typed(json!({ "ceiling_five_hour": at, "lift": { "ceiling_five_hour": lift_to, "ask": "owner" } }))
    }

    fn asks_for(limits: &Ceiling, used: f64) -> Option<f64> {
        question(&window(), limits, used, &[]).unwrap().map(|question| question.lift_to)
    }

    fn granted(reply: Value) -> Result<Option<NewGrant>> {
        grant(&window(), 95.0, typed(reply))
    }

    #[test]
    fn asks_at_the_ceiling_and_not_below_it() {
        assert_eq!(asks_for(&ceiling(80.0, 95.0), 80.0), Some(95.0));
        assert_eq!(asks_for(&ceiling(80.0, 95.0), 79.9), None);
    }

    #[test]
    fn asks_nothing_without_a_lift_or_a_figure() {
        assert_eq!(asks_for(&Ceiling { ceiling_five_hour: 80.0, lift: None }, 90.0), None);
        assert_eq!(asks_for(&ceiling(80.0, 95.0), f64::NAN), None);
    }

    #[test]
    fn a_lift_above_100_counts_as_100() {
        assert_eq!(asks_for(&ceiling(80.0, 150.0), 90.0), Some(100.0));
        assert_eq!(asks_for(&ceiling(100.0, 150.0), 100.0), None);
    }

    #[test]
    fn asks_once_for_each_window() {
        let asks = |asked: &str| question(&window(), &ceiling(80.0, 95.0), 80.0, &[asked.into()]).unwrap().is_some();
        assert!(!asks("main:2030-01-01T11:00:00.000Z"));
        assert!(asks("main:2030-01-01T06:00:00.000Z"));
    }

    #[test]
    fn an_invalid_date_fails_only_when_there_is_a_question() {
        let window = UsageWindow { resets_at: None, ..window() };
        assert!(matches!(question(&window, &ceiling(80.0, 95.0), 10.0, &[]), Ok(None)));
        assert_eq!(question(&window, &ceiling(80.0, 95.0), 80.0, &[]).err().unwrap().class, Class::RangeError);
    }

    #[test]
    fn a_yes_grants_the_lift_until_the_window_ends() {
        let grant = granted(json!({ "questionId": "q1", "answer": "yes" })).unwrap().unwrap();
        assert_eq!((grant.ceiling_five_hour, grant.until, grant.question), (95.0, END.into(), "q1".into()));
    }

    #[test]
    fn nothing_but_yes_grants() {
        for answer in [json!("no"), json!("Yes"), json!(true), Value::Null] {
            assert!(granted(json!({ "questionId": "q1", "answer": answer })).unwrap().is_none());
        }
    }

    #[test]
    fn a_yes_needs_the_id_of_its_question() {
        assert_eq!(granted(json!({ "answer": "yes" })).err().unwrap().class, Class::TypeError);
    }
}
