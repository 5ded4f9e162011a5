import { AgentFailedError } from "./generated/errors.js";
import type { AgentRunOptions, AgentRunReport } from "./generated/harness.js";
import { schemaText } from "./harness/schema.js";
import { type Ending, type Handle, runHost, Session } from "./harness/session.js";
import type { OutputOf, PreparedRun, Schema } from "./harness/types.js";
import { errorFrom, native } from "./native.js";

export {
  AgentCliMissingError,
  AgentFailedError,
  AgentInvalidArgumentError,
  AgentNoOutputError,
  AgentRunError,
  AgentTimeoutError,
  type FailureKind,
} from "./generated/errors.js";
export type { AgentRunOptions, PermissionDenial } from "./generated/harness.js";
export type { HarnessEvent, OutputOf, PreparedRun, Schema, StandardJsonSchema } from "./harness/types.js";

interface Native {
  startReadOnlyRun(
    prompt: unknown,
    schema: string,
    options: unknown,
    prepared: boolean,
    host: object,
    aborted: boolean,
  ): Handle;
}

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
  return answerOf(await start(prompt, schema, options ?? {}, false).finish());
}

/** Starts Claude Code ahead of its prompt, which takes the CLI's start-up out of the run. */
export async function prepareAgentRun<S extends Schema>(
  schema: S,
  options?: AgentRunOptions,
): Promise<PreparedRun<AgentRunResult<OutputOf<S>>>> {
  const session = start(undefined, schema, options ?? {}, true);
  if (!(await session.becomeReady())) answerOf(await session.finish());
  return session.prepared(answerOf<OutputOf<S>>);
}

function start(prompt: string | undefined, schema: Schema, options: AgentRunOptions, prepared: boolean): Session {
  const text = schemaText(schema, "schema");
  return new Session({ onEvent: options.onEvent, signal: options.signal, outputSchema: schema }, (aborted) =>
    native<Native>().startReadOnlyRun(prompt, text, options, prepared, runHost(), aborted),
  );
}

function answerOf<Value>({ result, report, error }: Ending): AgentRunResult<Value> {
  if (report === undefined) throw errorFrom(JSON.stringify(error));
  if (!result.success) {
    throw Object.assign(new AgentFailedError(result.error), {
      kind: result.failure,
      subtype: result.subtype,
      stderr: "",
    });
  }
  return { value: result.output as Value, ...report };
}
