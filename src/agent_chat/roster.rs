//! Reads `agent ls --json`, and packs its rows for JavaScript.

use std::borrow::Cow;

use super::dispatch_error;
use super::json::Json;
use crate::error::Result;
use crate::text::push_utf16;

const MAX_SAFE_INTEGER: f64 = 9_007_199_254_740_991.0;

/// What a field holds. A row that lacks a well-typed `Text` or `Integer` is skipped; the others may be absent.
#[derive(Clone, Copy)]
pub enum Kind {
    Text,
    Integer,
    TextOrNull,
    Boolean,
}

macro_rules! fields {
    ($(#[doc = $doc:literal] $variant:ident $key:ident: $kind:ident,)+) => {
        #[derive(Clone, Copy)]
        #[allow(dead_code, reason = "each variant holds the place of its field")]
        pub enum Field { $($variant),+ }
        pub const KEYS: [&str; [$($doc),+].len()] = [$(stringify!($key)),+];
        pub const KINDS: [Kind; KEYS.len()] = [$(Kind::$kind),+];
        #[cfg(test)]
        pub const DOCS: [&str; KEYS.len()] = [$($doc),+];
    };
}

fields! {
    /// The agent's name. A retired agent gives it up, so it can repeat in a lineage.
    Name name: Text,
    /// Names one agent for good.
    AgentId agentId: Text,
    /// `spawning`, `live`, `detached`, `exited` or `retired`.
    State state: Text,
    /// `live` while a connection holds the name, and otherwise `exited` or `detached`.
    Presence presence: Text,
    /// `starting`, `running`, `reconnecting`, `detached`, `finished`, `failed` or `retired`.
    Status status: Text,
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

/// The lengths in [`Packed`] that stand for something other than text.
pub const ABSENT: i32 = -1;
pub const NULL: i32 = -2;
pub const FALSE: i32 = -3;
pub const TRUE: i32 = -4;

#[derive(Clone, Debug)]
enum Cell<'a> {
    /// WTF-8, or the digits of an integer.
    Text(Cow<'a, [u8]>),
    Mark(i32),
}

#[derive(Clone, Debug)]
pub struct Row<'a>([Cell<'a>; KEYS.len()]);

impl<'a> Row<'a> {
    fn read(fields: [Option<Json<'a>>; KEYS.len()]) -> Option<Self> {
        let mut cells = [const { Cell::Mark(ABSENT) }; KEYS.len()];
        for ((cell, kind), value) in cells.iter_mut().zip(KINDS).zip(fields) {
            *cell = match (kind, value) {
                (Kind::Text, _) => Cell::Text(value?.bytes()?),
                (Kind::Integer, _) => {
                    value?.number().filter(|number| number.fract() == 0.0 && number.abs() <= MAX_SAFE_INTEGER)?;
                    Cell::Text(value?.source().as_bytes().into())
                }
                (_, None) => continue,
                (Kind::TextOrNull, Some(value)) if value.is_null() => Cell::Mark(NULL),
                (Kind::TextOrNull, Some(value)) => value.bytes().map_or(Cell::Mark(ABSENT), Cell::Text),
                (Kind::Boolean, Some(value)) => {
                    Cell::Mark(value.boolean().map_or(ABSENT, |on| if on { TRUE } else { FALSE }))
                }
            };
        }
        Some(Self(cells))
    }

    pub fn into_owned(self) -> Row<'static> {
        Row(self.0.map(|cell| match cell {
            Cell::Text(text) => Cell::Text(text.into_owned().into()),
            Cell::Mark(mark) => Cell::Mark(mark),
        }))
    }

    /// Empty if the field holds no text.
    pub fn text(&self, field: Field) -> &[u8] {
        match &self.0[field as usize] {
            Cell::Text(text) => text,
            Cell::Mark(_) => b"",
        }
    }

    pub fn is_retired(&self) -> bool {
        self.text(Field::State) == b"retired" || matches!(self.0[Field::Retired as usize], Cell::Mark(TRUE))
    }

    pub fn has_ended(&self) -> bool {
        self.text(Field::State) == b"exited" || self.is_retired()
    }

    pub fn generation(&self) -> f64 {
        str::from_utf8(self.text(Field::Generation)).ok().and_then(|digits| digits.parse().ok()).unwrap_or_default()
    }
}

pub fn receives_messages(presence: &[u8]) -> bool {
    presence == b"live"
}

/// Gives `each` the well-formed rows, in order.
pub fn parse<'a>(stdout: &'a str, mut each: impl FnMut(Row<'a>)) -> Result<()> {
    Json::read_records(stdout, &KEYS, |fields| Row::read(fields).map_or((), &mut each)).ok_or_else(|| {
        let fault = if Json::parse(stdout).is_ok() { "did not print an array" } else { "printed invalid JSON" };
        dispatch_error(format!("agent-chat agent ls --json {fault}"))
    })
}

pub fn parse_packed(stdout: &str) -> Result<Packed> {
    let mut packed = Packed::default();
    parse(stdout, |row| packed.push(&row))?;
    Ok(packed)
}

/// A slice of a JavaScript string keeps the whole string alive, so a row that a daemon holds on to pins only a few others.
pub const ROWS_PER_CHUNK: usize = 32;

/// Rows as a few long strings and the length of each field, which JavaScript cuts up faster than it parses JSON.
#[derive(Default)]
pub struct Packed {
    pub chunks: Vec<Vec<u16>>,
    pub lengths: Vec<i32>,
}

impl Packed {
    pub fn push(&mut self, row: &Row) {
        if self.lengths.len().is_multiple_of(ROWS_PER_CHUNK * KEYS.len()) {
            self.chunks.push(Vec::with_capacity(self.chunks.last().map_or(0, Vec::len)));
        }
        let Some(chunk) = self.chunks.last_mut() else { return };
        self.lengths.extend(row.0.iter().map(|cell| match cell {
            Cell::Mark(mark) => *mark,
            Cell::Text(text) => {
                let start = chunk.len();
                push_utf16(chunk, text);
                (chunk.len() - start) as i32
            }
        }));
    }
}
