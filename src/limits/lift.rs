//! Asking the owner to raise a pool's ceiling for the rest of one window.
//!
//! A reset time arrives as its `toISOString()`, or absent for an Invalid Date.

use serde::de::Error;
use serde::{Deserialize, Serialize};

use super::fault::{Fault, js_number};
use super::field::Field;
use super::shape::Lift;
use super::tape::{Node, UnknownKeys};
use super::value::{Entry, Str};
use crate::error::{Class, Result};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Window {
    pool: Str,
    resets_at: Option<Str>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reading {
    pool: Str,
    resets_at: Option<Str>,
    ceiling: f64,
    lift: Option<Lift>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Question {
    pool: Str,
    key: Str,
    lift_to: f64,
    text: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Answered {
    pool: Str,
    resets_at: Option<Str>,
    lift_to: f64,
    question_id: Option<Str>,
    answer: Option<Entry<Str>>,
}

#[derive(Serialize)]
pub struct Granted {
    pool: Str,
    ceiling_five_hour: f64,
    until: Str,
    question: Str,
}

pub fn key(window: Node) -> Result<Str> {
    let Window { pool, resets_at } = window.read(UnknownKeys::Ignored)?;
    Ok(window_key(&pool, &valid(resets_at)?))
}

/// The question that a reading calls for, whether or not it has been asked.
pub fn question(reading: Node) -> Result<Option<Question>> {
    let Reading { pool, resets_at, ceiling, lift } = reading.read(UnknownKeys::Ignored)?;
    let five_hour = reading.property(b"fiveHour").and_then(Node::number).filter(|used| !used.is_nan());
    let (Some(lift), Some(five_hour)) = (lift, five_hour) else { return Ok(None) };
    let lift_to = lift.ceiling_five_hour.min(Field::CeilingFiveHour.max());
    if five_hour < ceiling || ceiling >= lift_to {
        return Ok(None);
    }
    let resets_at = valid(resets_at)?;
    let (from, to) = (js_number(ceiling), js_number(lift_to));
    let text = format!("{pool} at {from}% of five_hour, resets {resets_at}: go to {to} until then?");
    Ok(Some(Question { key: window_key(&pool, &resets_at), pool, lift_to, text }))
}

pub fn grant(answered: Node) -> Result<Option<Granted>> {
    let answered: Answered = answered.read(UnknownKeys::Ignored)?;
    if !matches!(&answered.answer, Some(Entry(Ok(answer))) if answer.as_bytes() == b"yes") {
        return Ok(None);
    }
    Ok(Some(Granted {
        pool: answered.pool,
        ceiling_five_hour: answered.lift_to,
        until: valid(answered.resets_at)?,
        question: answered.question_id.ok_or_else(|| Fault::missing_field("questionId"))?,
    }))
}

fn window_key(pool: &Str, resets_at: &Str) -> Str {
    resets_at.labelled(pool.as_bytes())
}

fn valid(resets_at: Option<Str>) -> Result<Str> {
    resets_at.ok_or_else(|| Class::RangeError.error("resetsAt is not a valid Date"))
}
