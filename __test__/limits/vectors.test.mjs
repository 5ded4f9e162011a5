// Replays calls whose outcomes were recorded from the TypeScript package that this one replaces.
import assert from "node:assert/strict";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import * as limits from "@titan-design/agent-dispatch/limits";
import { LimitsBlockMissingError, loadLimits, readGrants } from "@titan-design/agent-dispatch/limits/node";
import { scratch } from "../support/index.mjs";

const api = { ...limits, loadLimits, readGrants };
const classes = { LimitsConfigError: limits.LimitsConfigError, LimitsBlockMissingError, RangeError };
const source = readFileSync(new URL("../vectors/limits.json", import.meta.url), "utf8");
const { blocks, cases } = JSON.parse(source);

/** Turns the one-key objects that stand for what JSON cannot hold into those values. `$text` is left for `reword`. */
function revive(value, file) {
  const write = (content) => {
    if (content === null) rmSync(file, { force: true });
    else writeFileSync(file, content);
    return file;
  };
  if (value === null || typeof value !== "object") return value;
  if (Array.isArray(value)) return value.map((item) => revive(item, file));
  if ("$date" in value) return new Date(value.$date ?? Number.NaN);
  if ("$clock" in value) return () => new Date(value.$clock);
  if ("$set" in value) return new Set(value.$set);
  if ("$number" in value) return Number(value.$number);
  if ("$undefined" in value) return undefined;
  if ("$block" in value) return revive(blocks[value.$block]);
  if ("$parsed" in value) return limits.parseLimits(revive(blocks[value.$parsed]));
  if ("$cloned" in value) return structuredClone(revive({ $parsed: value.$cloned }));
  if ("$file" in value) return write(value.$file);
  if ("$bytes" in value) return write(Buffer.from(value.$bytes, "base64"));
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, revive(inner, file)]));
}

/** A `$text` fixes how a reason starts and the fields of which it names one. Where ours fits, it is put in its place. */
function reword(expected, actual) {
  if (Array.isArray(expected)) return expected.map((item, index) => reword(item, actual?.[index]));
  if (expected?.constructor !== Object) return expected;
  if (!expected.$text) {
    return Object.fromEntries(Object.entries(expected).map(([key, inner]) => [key, reword(inner, actual?.[key])]));
  }
  const [start, ...fields] = expected.$text;
  const rest = typeof actual === "string" && actual.startsWith(start) ? actual.slice(start.length) : "";
  return rest !== "" && (fields.length === 0 || fields.some((field) => rest.includes(field))) ? actual : expected;
}

function outcomeOf(fn, args) {
  if (!fn.endsWith(".safeParse")) return args === undefined ? api[fn] : api[fn](...args);
  const { success, data, error } = api[fn.split(".")[0]].safeParse(...args);
  if (success) return { success, data };
  return { success, paths: [...new Set(error.issues.map(({ path }) => path.join(".")))].sort() };
}

const namesInOrder = ({ limits: { pools, funds, profiles, seats }, closedPools, closedProfiles, closedSeats }) =>
  [pools, funds, profiles, seats, closedPools, closedProfiles, closedSeats].map(Object.keys);

function replay({ fn, args, expect, throws }, file) {
  const run = () => outcomeOf(fn, revive(args, file));
  if (throws) {
    return assert.throws(run, (error) => {
      assert.equal(error.constructor, classes[throws.class]);
      const message = error.message.replaceAll(file, "<file>");
      if (throws.message) assert.deepEqual(message, reword(throws.message, message));
      return true;
    });
  }
  const [actual, expected] = [run(), revive(expect)];
  // The recorded package did not look for repeated keys.
  if (fn === "loadLimits") delete actual.repeatedKeys;
  assert.deepEqual(actual, reword(expected, actual));
  if (expected?.closedPools) assert.deepEqual(namesInOrder(actual), namesInOrder(expected));
}

for (const name of new Set(cases.map(({ fn }) => fn))) {
  test(`${name} gives the recorded outcomes`, (t) => {
    const file = join(scratch(t), "input.json");
    for (const recorded of cases.filter(({ fn }) => fn === name)) {
      try {
        replay(recorded, file);
      } catch (cause) {
        throw new Error(`${recorded.id}: ${cause.message}`, { cause });
      }
    }
  });
}
