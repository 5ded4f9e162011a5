//! Bindings for `limits`. Most take their arguments on a tape, and answer over the same cells.

mod calls;
mod files;
mod tape;

use napi::Either;
use napi::bindgen_prelude::{Function, Uint32ArraySlice, Unknown, Utf16String};
use napi_derive::napi;
use serde::Serialize;

use self::calls::Arguments;
use self::tape::Tape;
use super::read::read;
use super::to_json;
use crate::error::{Class, Result};
use crate::limits::report;

/// The text of the answer, or the number of cells that it needs.
type Answer = Either<Utf16String, f64>;

fn over_tape<T: Serialize>(
    mut halves: Uint32ArraySlice,
    text: &[u8],
    work: impl FnOnce(Arguments) -> Result<T>,
) -> napi::Result<Answer> {
    // SAFETY: the array is private to js/limits/tape.ts and not shared, and no JavaScript runs while it is borrowed.
    #[allow(unsafe_code)]
    let (cells, _) = unsafe { halves.as_mut() }.as_chunks_mut();
    let result = work(Arguments::new(Tape { cells, text }.root()))?;
    Ok(match tape::write(&result, cells) {
        Ok(text) => Either::A(text.into()),
        Err(needed) => Either::B(needed as f64),
    })
}

#[napi(catch_unwind)]
pub fn parse_limits(halves: Uint32ArraySlice, text: &[u8]) -> napi::Result<Answer> {
    over_tape(halves, text, calls::parse_limits)
}

#[napi(catch_unwind)]
pub fn load_limits(halves: Uint32ArraySlice, text: &[u8]) -> napi::Result<Answer> {
    over_tape(halves, text, calls::load_limits)
}

#[napi(catch_unwind)]
pub fn read_grants(halves: Uint32ArraySlice, text: &[u8]) -> napi::Result<Answer> {
    over_tape(halves, text, calls::read_grants)
}

#[napi(catch_unwind)]
pub fn resolve_limits(halves: Uint32ArraySlice, text: &[u8]) -> napi::Result<Answer> {
    over_tape(halves, text, calls::resolve_limits)
}

#[napi(catch_unwind)]
pub fn check_limits(halves: Uint32ArraySlice, text: &[u8]) -> napi::Result<Answer> {
    over_tape(halves, text, calls::check_limits)
}

#[napi(catch_unwind)]
pub fn check_limits_strictly(halves: Uint32ArraySlice, text: &[u8]) -> napi::Result<Answer> {
    over_tape(halves, text, calls::check_limits_strictly)
}

#[napi(catch_unwind)]
pub fn admit(halves: Uint32ArraySlice, text: &[u8]) -> napi::Result<Answer> {
    over_tape(halves, text, calls::admit)
}

#[napi(catch_unwind)]
pub fn pick_pool(halves: Uint32ArraySlice, text: &[u8]) -> napi::Result<Answer> {
    over_tape(halves, text, calls::pick_pool)
}

#[napi(catch_unwind)]
pub fn resolve_capacity(halves: Uint32ArraySlice, text: &[u8]) -> napi::Result<Answer> {
    over_tape(halves, text, calls::resolve_capacity)
}

#[napi(catch_unwind)]
pub fn resolve_shepherd(halves: Uint32ArraySlice, text: &[u8]) -> napi::Result<Answer> {
    over_tape(halves, text, calls::resolve_shepherd)
}

#[napi(catch_unwind)]
pub fn resolve_pace(halves: Uint32ArraySlice, text: &[u8]) -> napi::Result<Answer> {
    over_tape(halves, text, calls::resolve_pace)
}

#[napi(catch_unwind)]
pub fn lift_key(halves: Uint32ArraySlice, text: &[u8]) -> napi::Result<Answer> {
    over_tape(halves, text, calls::lift_key)
}

#[napi(catch_unwind)]
pub fn lift_question(halves: Uint32ArraySlice, text: &[u8]) -> napi::Result<Answer> {
    over_tape(halves, text, calls::lift_question)
}

#[napi(catch_unwind)]
pub fn grant_from_answer(halves: Uint32ArraySlice, text: &[u8]) -> napi::Result<Answer> {
    over_tape(halves, text, calls::grant_from_answer)
}

#[napi(catch_unwind)]
pub fn limits_report(
    plan: Unknown,
    ledger: Unknown,
    iso: String,
    epoch_ms: f64,
    parse_date: Function<String, f64>,
) -> napi::Result<String> {
    let (plan, ledger) = (read(plan, "plan", Class::TypeError)?, read(ledger, "ledger", Class::TypeError)?);
    let parse = |text: &str| parse_date.call(text.into()).ok().filter(|epoch_ms| !epoch_ms.is_nan());
    Ok(to_json(&report::report(&plan, &ledger, &report::Clock { iso, epoch_ms, parse: &parse })))
}
