import { addon } from "./addon.js";
import { AgentInvalidArgumentError } from "./generated/errors.js";
import type { AgentRunOptions, AgentRunReport } from "./generated/harness.js";
import { carriedAttachments, runHost } from "./harness/carry.js";
import { Connection, type SessionKind } from "./harness/connection.js";
import { schemaText } from "./harness/schema.js";
import type { PendingTurn } from "./harness/turn.js";
import type { OutputOf, PreparedRun, Schema } from "./harness/types.js";
import { checkOptions } from "./options.js";

export {
  AgentCliMissingError,
  AgentFailedError,
  AgentInvalidArgumentError,
  AgentNoOutputError,
  AgentRunError,
  AgentTimeoutError,
  type FailureKind,
} from "./generated/errors.js";
export type { AgentRunOptions, AgentUsage, PermissionDenial, Reading } from "./generated/harness.js";
export type {
  Attachment,
  HarnessEvent,
  OutputOf,
  PreparedRun,
  Schema,
  StandardJsonSchema,
  TurnOptions,
  UserMessage,
} from "./harness/types.js";

/** A read-only run's answer, and what it took. */
export type AgentRunResult<Value = unknown> = AgentRunReport & {
  /** The answer, checked against the schema. */
  value: Value;
};

/**
 * Runs Claude Code once, with only Read, Glob and Grep inside `workdir`, and gives its answer as a value that matches
 * `schema`. Every failure is an `AgentRunError`.
 */
export async function agentRun<S extends Schema>(
  prompt: string,
  schema: S,
  options?: AgentRunOptions,
): Promise<AgentRunResult<OutputOf<S>>> {
  return answerOf(connect(prompt, schema, options, "run").firstTurn());
}

/** Starts Claude Code ahead of its prompt, which takes the CLI's start-up out of the run. */
export async function prepareAgentRun<S extends Schema>(
  schema: S,
  options?: AgentRunOptions,
): Promise<PreparedRun<AgentRunResult<OutputOf<S>>>> {
  const connection = connect(undefined, schema, options, "prepared");
  await connection.untilReady();
  return connection.asPrepared(answerOf<OutputOf<S>>);
}

function connect(
  prompt: string | undefined,
  schema: Schema,
  given: AgentRunOptions | undefined,
  kind: SessionKind,
): Connection {
  const options = checkOptions(given, AgentInvalidArgumentError, ["onEvent"]);
  const carried = { ...options, attachments: carriedAttachments(options.attachments) };
  const text = schemaText(schema, "schema");
  return new Connection(
    { onEvent: options.onEvent, signal: options.signal, outputSchema: schema },
    kind,
    (entry, aborted) => addon().startReadOnlySession(prompt, text, carried, entry, runHost(), aborted),
  );
}

async function answerOf<Value>(turn: PendingTurn): Promise<AgentRunResult<Value>> {
  const { output } = await turn.result;
  return { value: output as Value, ...(turn.report as AgentRunReport) };
}
