//! Writes the TypeScript side of agent-chat: its types, its constants, and the reader of packed rows.

use ts_rs::{Config, TS};

use crate::agent_chat::answers::{AnswersPage, ServiceAnswer};
use crate::agent_chat::call::{CallOutcome, Notice};
use crate::agent_chat::client::*;
use crate::agent_chat::environment::CALLER_IDENTITY_VARS;
use crate::agent_chat::names::{ASK_LABEL, PEER_NAME, TASK_ID};
use crate::agent_chat::options::*;
use crate::agent_chat::roster::{ABSENT, DOCS, KEYS, KINDS, Kind, NULL, ROWS_PER_CHUNK, TRUE};
use crate::agent_chat::verbs::{AgentReport, DispatchResult, RetireResult};
use crate::codegen::{declarations, emit};

/// A type that JavaScript sees whole and Rust reads in parts.
macro_rules! joined {
    ($doc:literal $name:ident = $($part:ty),+) => {
        format!("\n/** {} */\nexport type {} = {};\n", $doc, stringify!($name), [$(<$part>::inline(&Config::new())),+].join(" & "))
    };
}

const WORDS: &str = r#"
/** The part that an agent plays. It is not checked at run time. */
export type AgentRole = "implementer" | "reviewer" | "shepherd-review" | "planner" | "other" | `fix-round-${number}`;

/** What is waking an agent. It is not checked at run time. */
export type WakeSource = "watchdog" | "shepherd" | "console";
"#;

/// These are Rust's ways to read a string, a boolean and a number. ts-rs would refer to them by name.
fn in_plain_types(source: String) -> String {
    source.replace(": Text", ": string").replace(": Switch", ": boolean").replace(": Millis", ": number")
}

fn constants() -> String {
    let patterns = [
        ("What an agent's name must match.", "PEER_NAME", &PEER_NAME),
        ("What a task id must match.", "TASK_ID", &TASK_ID),
        ("What the label of a question must match.", "ASK_LABEL", &ASK_LABEL),
    ];
    let patterns = patterns
        .map(|(doc, name, it)| format!("\n/** {doc} */\nexport const {name}_PATTERN: RegExp = /{}/;\n", it.source));
    let doc = "The variables by which the broker tells which agent is calling, and on which account.";
    format!(
        "{}\n/** {doc} */\nexport const CALLER_IDENTITY_VARS = {CALLER_IDENTITY_VARS:?} as const;\n",
        patterns.concat()
    )
}

#[test]
#[ignore = "run by `npm run generate`"]
fn verb_types() {
    let source = [
        constants(),
        WORDS.into(),
        declarations!(LaunchedBy, AgentRecord, SpawnPlacement, RetireOptions, ParkOptions, MessageOptions),
        joined!("An agent to start unattended." DispatchRequest = CliPath, SpawnTarget, SpawnWork, SpawnContext, ProfileLookup, LaunchedBy, AgentRecord),
        joined!("An agent to start on behalf of this process's own agent." SpawnAsCallerRequest = CliPath, CallerSpawnTarget, SpawnWork, SpawnContext, SpawnPlacement),
        declarations!(
            AskRequest,
            DispatchResult,
            RetireResult,
            AgentReport,
            ServiceAnswer,
            AnswersPage,
            CallOutcome,
            Notice
        ),
    ];
    emit("js/generated/agent-chat.ts", &in_plain_types(source.concat()));
}

#[test]
#[ignore = "run by `npm run generate`"]
fn client_types() {
    let source = [
        "import type { WakeSource } from \"./agent-chat.js\";\n".into(),
        declarations!(ClientOptions, AgentsOptions, IfExists, DispatchOptions, WaitOptions),
        joined!("How to wake an agent." WakeOptions = LaunchedBy, MessageOptions, WakeWait),
        declarations!(Dispatched, Woken, Parked),
    ];
    emit("js/generated/client.ts", &in_plain_types(source.concat()));
}

#[test]
#[ignore = "run by `npm run generate`"]
fn roster_reader() {
    let (mut fields, mut required, mut optional) = (String::new(), String::new(), String::new());
    for ((key, kind), doc) in KEYS.into_iter().zip(KINDS).zip(DOCS) {
        let (declared, value) = match kind {
            Kind::Text => (": string", "cut(next())".into()),
            Kind::Integer => (": number", "Number(cut(next()))".into()),
            Kind::TextOrNull => ("?: string | null", format!("length === {NULL} ? null : cut(length)")),
            Kind::Boolean => ("?: boolean", format!("length === {TRUE}")),
        };
        fields += &format!("  /**{doc} */\n  {key}{declared};\n");
        if declared.starts_with('?') {
            optional += &format!("    length = next();\n    if (length !== {ABSENT}) row.{key} = {value};\n");
        } else {
            required += &format!("      {key}: {value},\n");
        }
    }
    let source = format!(
        "
/** One agent in the roster. */
export type AgentRow = {{
{fields}}};

export type PackedRows = [chunks: string[], lengths: Int32Array];

export function unpackRows([chunks, lengths]: PackedRows): AgentRow[] {{
  const rows: AgentRow[] = [];
  let chunk = \"\";
  let offset = 0;
  let index = 0;
  let length: number;
  const next = (): number => lengths[index++] as number;
  const cut = (units: number): string => {{
    offset += units;
    return chunk.slice(offset - units, offset);
  }};
  while (index < lengths.length) {{
    if (rows.length % {ROWS_PER_CHUNK} === 0) {{
      chunk = chunks[rows.length / {ROWS_PER_CHUNK}] as string;
      offset = 0;
    }}
    const row: AgentRow = {{
{required}    }};
{optional}    rows.push(row);
  }}
  return rows;
}}
"
    );
    emit("js/generated/roster.ts", &source);
}
