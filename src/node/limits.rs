//! Bindings for `limits`. Most take a tape, and answer over the same cells.

use napi::Either;
use napi::bindgen_prelude::{Function, Uint32ArraySlice, Unknown, Utf16String};
use napi_derive::napi;
use serde::Serialize;

use super::read::read;
use super::to_json;
use crate::error::{Class, Result};
use crate::limits::tape::{self, Node, Tape};
use crate::limits::{check, file, lift, parse, report, resolve, sections};

/// The text of the answer, or the number of cells that it needs.
type Answer = Either<Utf16String, f64>;

fn over_tape<T: Serialize>(
    mut halves: Uint32ArraySlice,
    text: &[u8],
    work: impl FnOnce(Node) -> Result<T>,
) -> napi::Result<Answer> {
    // SAFETY: the array is private to js/limits/tape.ts and not shared, and no JavaScript runs while it is borrowed.
    #[allow(unsafe_code)]
    let (cells, _) = unsafe { halves.as_mut() }.as_chunks_mut();
    let result = work(Tape { cells, text }.root())?;
    Ok(match tape::write(&result, cells) {
        Ok(text) => Either::A(text.into()),
        Err(needed) => Either::B(needed as f64),
    })
}

macro_rules! tape_exports {
    ($($name:ident => $work:expr,)+) => {$(
        #[napi(catch_unwind)]
        pub fn $name(halves: Uint32ArraySlice, text: &[u8]) -> napi::Result<Answer> {
            over_tape(halves, text, $work)
        }
    )+};
}

tape_exports! {
    parse_limits => parse::parse,
    load_limits => file::load_limits,
    read_grants => file::read_grants,
    overrides_for_pool => |selectors| Ok(resolve::overrides_for_pool(selectors)),
    resolve_limits => |request| Ok(resolve::resolve(request)),
    check_limits => check::check,
    resolve_capacity => |request| Ok(sections::capacity(request)),
    resolve_shepherd => |section| Ok(sections::shepherd(section)),
    resolve_pace => |section| Ok(sections::pace(section)),
    lift_key => lift::key,
    lift_question => lift::question,
    grant_from_answer => lift::grant,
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
