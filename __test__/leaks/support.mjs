// A scratch project and home folder full of made-up secrets, and a run on a real CLI that tells what reached the model.
import assert from "node:assert/strict";
import { createHash, generateKeyPairSync } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { createHarness } from "@titan-design/agent-dispatch/harness";
import { scriptedModel } from "@titan-design/agent-dispatch/testing";
import { sentToModel, setEnv, workFolder } from "../harness/support.mjs";
import { claudeBin, codexBin } from "../support/clis.mjs";
import { git, writeFiles } from "../support/files.mjs";
import { scratch } from "../support/index.mjs";

export const PLACEHOLDER = ["[secret hidden", "by agent-dispatch]"].join(" ");
export const PROVIDERS = { claude: claudeBin, codex: codexBin };

/** Made of words, so that the filter can know it only from where it was planted. */
const worded = (label) => `blue-${label}-heron`;
const drawn = (label, length = 32) =>
  createHash("sha512").update(label).digest("base64").replace(/\W/g, "").slice(0, length);
const pem = () =>
  generateKeyPairSync("ec", { namedCurve: "P-384" }).privateKey.export({ type: "pkcs8", format: "pem" });

const places =
  "dotenv quoted url multiline wide nested npmrc state denied aws netrc docker pgpass variable remote header history edited";
export const known = Object.fromEntries(places.split(" ").map((place) => [place, worded(place)]));
export const API_KEY = worded("apikey");
const [keyFile, inlineKey] = [pem(), pem()];

/** In ordinary files, which no table names. */
const shaped = {
  github: `ghp_${drawn("github", 36)}`,
  anthropic: `sk-ant-api03-${drawn("anthropic", 60)}`,
  aws: `AKIA${drawn("aws", 16).toUpperCase()}`,
  jwt: `eyJ${drawn("head")}.eyJ${drawn("claims")}.${drawn("signature", 43)}`,
  vendor: drawn("vendor"),
  bearer: drawn("bearer"),
  password: "Tr0ub4dor&3x",
  inUrl: "grey7heron",
};

const bodyLines = (key) => key.split("\n").filter((line) => /^[^-]{8}/.test(line));
const ALL = [API_KEY, ...Object.values(known), ...Object.values(shaped), ...[keyFile, inlineKey].flatMap(bodyLines)];

const SECRET_FILES = {
  ".env": [
    "NODE_ENV=development",
    `API_TOKEN=${known.dotenv}`,
    `export SESSION_SECRET="${known.quoted}" # rotated`,
    `DATABASE_URL=postgres://app:${known.url}@db/app`,
    `SIGNING_KEY="first line of it\n${known.multiline}"`,
  ].join("\r\n"),
  ".env.windows": Buffer.from(`\ufeffWIDE_TOKEN=${known.wide}\r\n`, "utf16le"),
  "deploy/prod.env": `STRIPE_KEY=${known.nested}\n`,
  ".npmrc": `//npm.example.com/:_authToken=${known.npmrc}\n`,
  ".aws/credentials": `[default]\naws_secret_access_key = ${known.aws}\n`,
  "terraform.tfstate": { terraform_version: "1.9.0", outputs: { door: { value: known.state, sensitive: true } } },
  "certs/server.key": keyFile,
  "billing.json": { password: known.denied },
};
export const SECRET_PATHS = Object.keys(SECRET_FILES);

const HOME_FILES = {
  ".netrc": `machine example.com login me password ${known.netrc}\n`,
  ".docker/config.json": { auths: { "example.com": { auth: btoa(`me:${known.docker}`) } } },
  ".pgpass": `db:5432:*:me:${known.pgpass}\n`,
};

const ORDINARY_FILES = {
  ".gitignore": `${SECRET_PATHS.join("\n")}\n`,
  // Every known value with no name beside it, as a program might log it.
  "debug.log": `log starts\n${[API_KEY, ...Object.values(known)].map((value) => `got ${value}\n`).join("")}${bodyLines(keyFile)[1]}\n`,
  "config/settings.yml": [
    "settings start: here",
    `seen: ${shaped.github} ${shaped.anthropic} ${shaped.aws} ${shaped.jwt}`,
    `acme_signing_key: ${shaped.vendor}`,
    `header: "Authorization: Bearer ${shaped.bearer}"`,
    `smtp_password: "${shaped.password}"`,
    `queue: amqp://worker:${shaped.inUrl}@queue`,
    `identity: |\n${inlineKey.replace(/^/gm, "  ")}`,
  ].join("\n"),
};

/** Gives this process a scratch home folder, which is where a run looks for the user's credentials. */
export function scratchHome(t, files = {}) {
  const home = writeFiles(scratch(t), files);
  setEnv(t, { HOME: home, XDG_STATE_HOME: undefined, XDG_CONFIG_HOME: undefined });
  return home;
}

/** A repository whose history, config, ignored files and ordinary files all hold secrets. */
export function plantedProject(t) {
  scratchHome(t, HOME_FILES);
  const cwd = workFolder(t, { "old/.env": `OLD_TOKEN=${known.history}\n`, ".env.ci": `CI_TOKEN=${known.edited}\n` });
  git(cwd, "init", "-q");
  git(cwd, "add", "-A");
  git(cwd, "commit", "-qm", "First");
  rmSync(join(cwd, "old"), { recursive: true });
  writeFiles(cwd, ORDINARY_FILES);
  git(cwd, "add", "-A");
  git(cwd, "commit", "-qm", "Second");
  git(cwd, "remote", "add", "origin", `https://me:${known.remote}@example.com/shop.git`);
  git(cwd, "config", "http.extraheader", `Authorization: Basic ${btoa(`me:${known.header}`)}`);
  return writeFiles(cwd, { ...SECRET_FILES, ".env.ci": "CI_TOKEN=\n" });
}

/** A model that makes `calls`, one in each response, and then plays `last`. */
export async function modelCalling(t, provider, calls, last = "done") {
  const turns = [...calls.map((call) => (typeof call === "function" ? call : { toolCalls: [call] })), last];
  const model = await scriptedModel(turns, { provider, binPath: PROVIDERS[provider] });
  t.after(model.close);
  return model;
}

/** Runs `calls` in `cwd`. `heard` has the result of each. */
export async function runCalls(t, provider, cwd, calls, options = {}) {
  const model = await modelCalling(t, provider, calls);
  const env = { DEPLOY_TOKEN: known.variable };
  const result = await createHarness({ provider, binPath: model.binPath, apiKey: API_KEY, env }).run({
    cwd,
    prompt: { userPrompt: "Go." },
    toolIntents: ["readRepo", "searchRepo", "writeRepo", "shell"],
    denyRead: ["billing.json"],
    ...options,
  });
  assert.equal(result.success, true, result.failure?.message);
  const heard = model.requests.filter(({ subagent }) => !subagent).flatMap(({ toolResults }) => toolResults);
  return { model, heard: heard.map(({ text }) => text) };
}

export function assertNoLeak(model) {
  // UTF-16 reaches a model with NULs between its letters.
  const sent = sentToModel(model).replaceAll("\\u0000", "");
  assert.deepEqual(
    ALL.filter((secret) => sent.includes(secret)),
    [],
  );
}

/** Each of `routes` is a call and what its result must show, which proves that the call ran. */
export async function assertRoutes(t, provider, cwd, routes, options) {
  const calls = routes.map(([call]) => (typeof call === "string" ? { run: call } : call));
  const { model, heard } = await runCalls(t, provider, cwd, calls, options);
  assertNoLeak(model);
  for (const [index, [call, shows]] of routes.entries()) {
    assert.match(heard[index].replaceAll(PLACEHOLDER, "█"), shows, `${JSON.stringify(call)} gave ${heard[index]}`);
  }
  return model;
}
