//! Handing rosters to JavaScript. A large one crosses a part at a time, so that the event loop can turn in between.

use std::ops::Range;
use std::sync::Arc;

use napi::bindgen_prelude::{External, Int32Array};
use napi::{Env, JsString};
use napi_derive::napi;

use crate::agent_chat::roster::PackedRoster;

/// Some chunks of a [`PackedRoster`], and the lengths of their fields.
pub type PackedRows<'env> = (Vec<JsString<'env>>, Int32Array);

pub fn packed_rows<'env>(
    env: &'env Env,
    roster: &PackedRoster,
    chunks: Range<usize>,
) -> napi::Result<PackedRows<'env>> {
    let (chunks, lengths) = roster.part(chunks);
    let chunks = chunks.iter().map(|chunk| env.create_string_utf16(chunk)).collect::<Result<_, _>>()?;
    Ok((chunks, Int32Array::new(lengths.to_vec())))
}

/// A roster that waits to be fetched. It is released by hand, since the garbage collector does not know its size.
pub struct HeldRoster(Option<Arc<PackedRoster>>);

/// `[serial, chunk count, roster]`
pub type RosterOffer = (u32, u32, External<HeldRoster>);

pub fn offer(roster: Arc<PackedRoster>) -> RosterOffer {
    (roster.serial, roster.chunk_count() as u32, External::new(HeldRoster(Some(roster))))
}

#[napi(catch_unwind)]
pub fn fetch_rows<'env>(
    env: &'env Env,
    roster: &External<HeldRoster>,
    first_chunk: u32,
    end_chunk: u32,
) -> napi::Result<PackedRows<'env>> {
    let roster = roster.0.as_ref().expect("a roster is fetched before it is released");
    packed_rows(env, roster, first_chunk as usize..end_chunk as usize)
}

#[napi(catch_unwind)]
pub fn release_rows(roster: &mut External<HeldRoster>) {
    roster.0 = None;
}
