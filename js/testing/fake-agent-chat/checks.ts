// A misspelt fault would never fire, and the test that set it would pass without testing anything.
import type { ActiveFault } from "./broker.js";
import { VERBS } from "./commands.js";
import { STATUS_OF_STATE } from "./roster.js";
import type { FakeAgentSeed, FakeFault, FakeFaultScope } from "./types.js";

/** Each fault's fields, with `?` after the optional ones. */
const FAULT_FIELDS: Record<FakeFault["kind"], string[]> = {
  refuse: ["reason", "code?", "retryable?"],
  down: [],
  restarting: [],
  "lost-reply": [],
  silent: ["giveUpMs?"],
  drop: ["giveUpMs?"],
  late: ["ms", "giveUpMs?"],
  "slow-reply": ["ms"],
  delay: ["ms"],
  "slow-start": ["ms?"],
  output: ["stdout?", "stderr?", "status?"],
};

export function checkKeys(name: string, value: object, keys: string[]): void {
  const unknown = Object.keys(value).find((key) => !keys.includes(key));
  if (unknown !== undefined) throw invalid(`${name}.${unknown}`, `unknown key; the keys are ${keys.join(", ")}`);
}

export function checkState({ name, state = "live" }: FakeAgentSeed): void {
  if (typeof name !== "string") throw invalid("agent.name", "expected a string");
  checkChoice("agent.state", state, Object.keys(STATUS_OF_STATE));
}

export function checkFault(fault: FakeFault): void {
  checkChoice("fault.kind", fault.kind, Object.keys(FAULT_FIELDS));
  const fields = FAULT_FIELDS[fault.kind];
  const given: Record<string, unknown> = fault;
  checkKeys("fault", fault, ["kind", ...fields.map((field) => field.replace("?", ""))]);
  const missing = fields.find((field) => !field.endsWith("?") && given[field] === undefined);
  if (missing !== undefined) throw invalid(`fault.${missing}`, "is required");
  for (const key of ["ms", "giveUpMs"]) {
    const ms = given[key] ?? 0;
    if (!Number.isFinite(ms) || Number(ms) < 0) throw invalid(`fault.${key}`, "expected a finite number, 0 or more");
  }
}

export function toActiveFault(id: number, fault: FakeFault, scope: FakeFaultScope): ActiveFault {
  checkKeys("scope", scope, ["verb", "name", "times"]);
  const { verb = fault.kind === "slow-start" ? (["spawn", "resume"] as const) : VERBS, name, times } = scope;
  const verbs = [verb].flat();
  for (const each of verbs) checkChoice("scope.verb", each, VERBS);
  if (times !== undefined && !(Number.isInteger(times) && times >= 0)) {
    throw invalid("scope.times", "expected a whole number that is not negative");
  }
  return { id, fault, verbs, name, times };
}

function checkChoice(name: string, value: string, choices: string[]): void {
  if (!choices.includes(value)) throw invalid(name, `expected one of ${choices.join(", ")}`);
}

const invalid = (place: string, cause: string): TypeError => new TypeError(`invalid ${place}: ${cause}`);
