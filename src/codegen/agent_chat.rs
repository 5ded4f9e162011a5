//! Writes the TypeScript side of agent-chat: its types, its constants, and the reader of packed rows.

use ts_rs::{Config, TS};

use crate::agent_chat::answers::{AnswersPage, ServiceAnswer};
use crate::agent_chat::call::{CallOutcome, Notice};
use crate::agent_chat::client::*;
use crate::agent_chat::environment::CALLER_IDENTITY_VARS;
use crate::agent_chat::names::{ASK_LABEL, PEER_NAME, TASK_ID};
use crate::agent_chat::options::*;
use crate::agent_chat::roster::{ABSENT, DOCS, FieldKind, KEYS, KINDS, KNOWN_VALUES, NULL, ROWS_PER_CHUNK, TRUE};
use crate::agent_chat::verbs::{AgentReport, DispatchResult, RetireResult};
use crate::codegen::{declarations, emit};

/// A request or options that JavaScript sees as one interface and Rust reads in parts.
macro_rules! interface {
    ($doc:literal $head:literal = $($part:ty),+) => {{
        let members = [$(<$part>::inline(&Config::new())),+].map(|part| part[1..part.len() - 1].trim_end().to_owned());
        format!("\n/** {} */\nexport interface {} {{{}\n}}\n", $doc, $head, members.concat())
    }};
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
        interface!("An agent to start unattended." "DispatchRequest extends LaunchedBy, AgentRecord" = CliPath, SpawnTarget, SpawnWork, SpawnContext, ProfileLookup),
        interface!("An agent to start on behalf of this process's own agent." "SpawnAsCallerRequest extends SpawnPlacement" = CliPath, CallerSpawnTarget, SpawnWork, SpawnContext),
        interface!("A question for the human." "AskRequest" = AskRequest),
        declarations!(DispatchResult, RetireResult, AgentReport, ServiceAnswer, AnswersPage, CallOutcome, Notice),
    ];
    emit("js/generated/agent-chat.ts", &in_plain_types(source.concat()));
}

#[test]
#[ignore = "run by `npm run generate`"]
fn client_types() {
    let source = [
        "import type { AgentRecord, LaunchedBy, MessageOptions } from \"./agent-chat.js\";\n".into(),
        interface!("Options of `createClient`." "ClientOptions" = ClientOptions),
        interface!("An agent to start: the request of `dispatchToAgentChat`, without the binary's path." "ClientDispatchRequest extends LaunchedBy, AgentRecord" = SpawnTarget, SpawnWork, SpawnContext, ProfileLookup),
        interface!("The options of `dispatch` that are data." "DispatchSettings" = DispatchOptions),
        interface!("The options of `wake` that are data." "WakeSettings extends LaunchedBy, MessageOptions" = WakeWait),
        declarations!(AgentsOptions, IfExists, SendChanges, WaitOptions, Woken, Parked, ClientStatus),
    ];
    emit("js/generated/client.ts", &in_plain_types(source.concat()));
}

#[test]
#[ignore = "run by `npm run generate`"]
fn roster_reader() {
    let (mut fields, mut required, mut optional) = (String::new(), String::new(), String::new());
    for (((key, kind), doc), known) in KEYS.into_iter().zip(KINDS).zip(DOCS).zip(KNOWN_VALUES) {
        // `string & {}` takes any string without swallowing the values before it.
        let offered =
            format!(": {} (string & {{}})", known.iter().map(|value| format!("{value:?} |")).collect::<String>());
        let (declared, value) = match kind {
            FieldKind::Text if !known.is_empty() => (offered.as_str(), "cut(next())".into()),
            FieldKind::Text => (": string", "cut(next())".into()),
            FieldKind::Integer => (": number", "Number(cut(next()))".into()),
            FieldKind::TextOrNull => ("?: string | null", format!("length === {NULL} ? null : cut(length)")),
            FieldKind::Boolean => ("?: boolean", format!("length === {TRUE}")),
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

/** How many rows each chunk holds, but for the last. */
export const ROWS_PER_CHUNK = {ROWS_PER_CHUNK};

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
    if (rows.length % ROWS_PER_CHUNK === 0) {{
      chunk = chunks[rows.length / ROWS_PER_CHUNK] as string;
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
