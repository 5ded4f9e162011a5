//! Reads `agent ls --json`, and packs its rows for JavaScript.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};

use super::dispatch_error;
use super::json::Json;
use crate::error::Result;
use crate::text::push_utf16;

const MAX_SAFE_INTEGER: f64 = 9_007_199_254_740_991.0;

/// What a field holds. A row that lacks a well-typed `Text` or `Integer` is skipped; the others may be absent.
#[derive(Clone, Copy)]
pub enum FieldKind {
    Text,
    Integer,
    TextOrNull,
    Boolean,
}

macro_rules! fields {
    ($(#[doc = $doc:literal] $variant:ident $key:ident: $kind:ident $([$($known:literal),+])?,)+) => {
        #[derive(Clone, Copy)]
        #[allow(dead_code, reason = "each variant holds the place of its field")]
        pub enum RowField { $($variant),+ }
        pub const KEYS: [&str; [$($doc),+].len()] = [$(stringify!($key)),+];
        pub const KINDS: [FieldKind; KEYS.len()] = [$(FieldKind::$kind),+];
        #[cfg(test)]
        pub const DOCS: [&str; KEYS.len()] = [$($doc),+];
        /// The values that an editor offers. A newer broker may send others.
        #[cfg(test)]
        pub const KNOWN_VALUES: [&[&str]; KEYS.len()] = [$(&[$($($known),+)?]),+];
    };
}

fields! {
    /// The agent's name. A retired agent gives it up, so it can repeat in a lineage.
    Name name: Text,
    /// Names one agent for good.
    AgentId agentId: Text,
    /// Where it is in its life.
    State state: Text ["spawning", "live", "detached", "exited", "retired"],
    /// `live` while a connection holds the name, even if that connection is a later agent's.
    Presence presence: Text ["live", "detached", "exited"],
    /// A summary for people, which also tells `finished` from `failed`.
    Status status: Text ["starting", "running", "reconnecting", "detached", "finished", "failed", "retired"],
    /// The profile it was started with.
    Profile profile: Text,
    /// Where it shows, such as `headless`.
    Surface surface: Text,
    /// Its working folder.
    Cwd cwd: Text,
    /// Its Claude session. Empty until it has started.
    SessionId sessionId: Text,
    /// Its place among the agents that have had this name.
    Generation generation: Integer,
    /// The model it runs on.
    Model model: TextOrNull,
    /// The path of its transcript.
    TranscriptPath transcriptPath: TextOrNull,
    /// Whether that transcript is on disk.
    TranscriptExists transcriptExists: Boolean,
    /// Who started it, such as `human`.
    SpawnedBy spawnedBy: TextOrNull,
    /// The account that pays for it.
    Account account: TextOrNull,
    /// The agent that it was teleported from.
    TeleportFrom teleportFrom: TextOrNull,
    /// The agent whose work it took over. `null` means none, and an absent key means unknown.
    Predecessor predecessor: TextOrNull,
    /// Whether it has been retired.
    Retired retired: Boolean,
    /// When it exited, as an ISO time.
    ExitedAt exitedAt: TextOrNull,
}

/// The lengths in [`PackedRoster`] that stand for something other than text.
pub const ABSENT: i32 = -1;
pub const NULL: i32 = -2;
pub const FALSE: i32 = -3;
pub const TRUE: i32 = -4;

#[derive(Clone, Debug)]
enum FieldValue<'a> {
    /// WTF-8, or the digits of an integer.
    Text(Cow<'a, [u8]>),
    Mark(i32),
}

#[derive(Clone, Debug)]
pub struct RosterRow<'a>([FieldValue<'a>; KEYS.len()]);

impl<'a> RosterRow<'a> {
    fn read(fields: [Option<Json<'a>>; KEYS.len()]) -> Option<Self> {
        let mut cells = [const { FieldValue::Mark(ABSENT) }; KEYS.len()];
        for ((cell, kind), value) in cells.iter_mut().zip(KINDS).zip(fields) {
            *cell = match (kind, value) {
                (FieldKind::Text, _) => FieldValue::Text(value?.bytes()?),
                (FieldKind::Integer, _) => {
                    value?.number().filter(|number| number.fract() == 0.0 && number.abs() <= MAX_SAFE_INTEGER)?;
                    FieldValue::Text(value?.source().as_bytes().into())
                }
                (_, None) => continue,
                (FieldKind::TextOrNull, Some(value)) if value.is_null() => FieldValue::Mark(NULL),
                (FieldKind::TextOrNull, Some(value)) => {
                    value.bytes().map_or(FieldValue::Mark(ABSENT), FieldValue::Text)
                }
                (FieldKind::Boolean, Some(value)) => {
                    FieldValue::Mark(value.boolean().map_or(ABSENT, |on| if on { TRUE } else { FALSE }))
                }
            };
        }
        Some(Self(cells))
    }

    pub fn into_owned(self) -> RosterRow<'static> {
        RosterRow(self.0.map(|cell| match cell {
            FieldValue::Text(text) => FieldValue::Text(text.into_owned().into()),
            FieldValue::Mark(mark) => FieldValue::Mark(mark),
        }))
    }

    /// Empty if the field holds no text.
    pub fn text(&self, field: RowField) -> &[u8] {
        match &self.0[field as usize] {
            FieldValue::Text(text) => text,
            FieldValue::Mark(_) => b"",
        }
    }

    pub fn is_retired(&self) -> bool {
        self.text(RowField::State) == b"retired" || matches!(self.0[RowField::Retired as usize], FieldValue::Mark(TRUE))
    }

    pub fn has_ended(&self) -> bool {
        self.text(RowField::State) == b"exited" || self.is_retired()
    }

    pub fn generation(&self) -> f64 {
        str::from_utf8(self.text(RowField::Generation)).ok().and_then(|digits| digits.parse().ok()).unwrap_or_default()
    }
}

pub fn receives_messages(presence: &[u8]) -> bool {
    presence == b"live"
}

/// Gives `each` the well-formed rows, in order.
pub fn parse<'a>(stdout: &'a str, mut each: impl FnMut(RosterRow<'a>)) -> Result<()> {
    Json::read_records(stdout, &KEYS, |fields| RosterRow::read(fields).map_or((), &mut each)).ok_or_else(|| {
        let fault = if Json::parse(stdout).is_ok() { "did not print an array" } else { "printed invalid JSON" };
        dispatch_error(format!("agent-chat agent ls --json {fault}"))
    })
}

pub fn parse_packed(stdout: &str) -> Result<PackedRoster> {
    let mut packed = PackedRoster::new();
    parse(stdout, |row| packed.push(&row))?;
    Ok(packed)
}

/// A slice of a JavaScript string keeps the whole string alive, so a row that a daemon holds on to pins only a few others.
pub const ROWS_PER_CHUNK: usize = 32;

/// Rows as a few long strings and the length of each field, which JavaScript cuts up faster than it parses JSON.
pub struct PackedRoster {
    /// Lets JavaScript tell that it has unpacked these very rows before.
    pub serial: u32,
    chunks: Vec<Vec<u16>>,
    lengths: Vec<i32>,
}

impl PackedRoster {
    fn new() -> Self {
        static NEXT_SERIAL: AtomicU32 = AtomicU32::new(0);
        Self { serial: NEXT_SERIAL.fetch_add(1, Ordering::Relaxed), chunks: Vec::new(), lengths: Vec::new() }
    }

    pub fn of<'a>(rows: impl IntoIterator<Item = &'a RosterRow<'a>>) -> Self {
        let mut packed = Self::new();
        for row in rows {
            packed.push(row);
        }
        packed
    }

    pub fn chunk_count(&self) -> usize {
        self.chunks.len()
    }

    /// Those of the chunks in `range` that exist, and the lengths of their fields.
    pub fn part(&self, range: Range<usize>) -> (&[Vec<u16>], &[i32]) {
        let chunk = |index: usize| index.min(self.chunks.len());
        let length = |index| (chunk(index) * ROWS_PER_CHUNK * KEYS.len()).min(self.lengths.len());
        (&self.chunks[chunk(range.start)..chunk(range.end)], &self.lengths[length(range.start)..length(range.end)])
    }

    fn push(&mut self, row: &RosterRow) {
        if self.lengths.len().is_multiple_of(ROWS_PER_CHUNK * KEYS.len()) {
            self.chunks.push(Vec::with_capacity(self.chunks.last().map_or(0, Vec::len)));
        }
        let Some(chunk) = self.chunks.last_mut() else { return };
        self.lengths.extend(row.0.iter().map(|cell| match cell {
            FieldValue::Mark(mark) => *mark,
            FieldValue::Text(text) => {
                let start = chunk.len();
                push_utf16(chunk, text);
                (chunk.len() - start) as i32
            }
        }));
    }
}

#[cfg(test)]
pub(super) mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// What the CLI prints for live agents named `a`, each with some fields changed.
    pub fn printed(changes: &[Value]) -> String {
        let row = |change: &Value| {
            let mut row = json!({
                "name": "a", "agentId": "1", "state": "live", "presence": "live", "status": "running",
                "profile": "worker", "surface": "headless", "cwd": "/", "sessionId": "", "generation": 1,
            });
            row.as_object_mut().unwrap().extend(change.as_object().unwrap().clone());
            row
        };
        changes.iter().map(row).collect::<Value>().to_string()
    }

    pub fn rows(changes: &[Value]) -> Vec<RosterRow<'static>> {
        let mut rows = Vec::new();
        parse(&printed(changes), |row| rows.push(row.into_owned())).unwrap();
        rows
    }

    #[test]
    fn a_bad_required_field_loses_the_row_and_a_bad_optional_one_only_itself() {
        assert_eq!(rows(&[json!({ "cwd": null }), json!({ "generation": 1.5 }), json!({ "model": 5 })]).len(), 1);
    }

    #[test]
    fn output_that_was_cut_short_is_an_error_and_not_a_shorter_roster() {
        let whole = printed(&[json!({}), json!({})]);
        assert!((0..whole.len()).all(|end| parse(&whole[..end], drop).is_err()));
    }

    #[test]
    fn parts_cover_every_row_once() {
        let packed = parse_packed(&printed(&vec![json!({}); ROWS_PER_CHUNK * 2 + 1])).unwrap();
        let row_count = |range| packed.part(range).1.len() / KEYS.len();
        assert_eq!([row_count(0..2), row_count(2..4), row_count(4..6)], [ROWS_PER_CHUNK * 2, 1, 0]);
    }
}
