// Generated from Rust by `npm run generate`. Do not edit.

/** A native object, which JavaScript can only hand back. */
export type External<Name extends string> = { readonly external: Name };

/** How native work answers: with a failure for `errorFrom`, or with a value. */
export type Callback<T> = (failure: string | null, value: T) => void;

/** The addon's functions. An `unknown` argument is the caller's own value, which Rust checks. */
export interface Addon {
  abortTurn(session: External<"Session">, turn: number): void;
  admit(halves: Uint32Array, text: Uint8Array): string | number;
  agentChatEnv(host: unknown, identity: unknown): string;
  allowSend(permit: External<"SendPermit">, changes: unknown): void;
  answerQuestion(session: External<"Session">, id: number, answer: unknown): void;
  answers(
    context: [unknown, unknown, boolean, Callback<never>],
    bin: unknown,
    label: unknown,
    since: unknown,
  ): External<"Job">;
  ask(context: [unknown, unknown, boolean, Callback<never>], bin: unknown, request: unknown): External<"Job">;
  assemblePrompt(options: unknown, shipped: string, hostCwd: string): string;
  assertInstalledHeadless(name: unknown, folder: unknown): void;
  bootPacket(input: unknown, readers: object, countTokens: ((...args: never[]) => unknown) | null | undefined): string;
  buildClaudeResumeArgs(sessionId: unknown, message: unknown): string;
  buildListArgs(list: unknown): string;
  buildMessageArgs(name: unknown, text: unknown, message: unknown): string;
  buildParkArgs(name: unknown, park: unknown): string;
  buildResumeArgs(name: unknown, message: unknown, launch: unknown): string;
  buildRetireArgs(name: unknown, force: unknown): string;
  buildSpawnArgs(request: unknown): string;
  checkBinary(path: unknown, purpose: string): void;
  checkLimits(halves: Uint32Array, text: Uint8Array): string | number;
  checkLimitsStrictly(halves: Uint32Array, text: Uint8Array): string | number;
  checkoutFile(options: unknown, path: unknown): string | null;
  checkoutGitState(options: unknown, taskId: unknown, now: string, host: unknown): string;
  checkoutHas(options: unknown, path: unknown): boolean;
  clientAgent(
    client: External<"Client">,
    context: [unknown, boolean, Callback<never>],
    given: unknown,
    name: unknown,
  ): External<"Job">;
  clientAgents(
    client: External<"Client">,
    context: [unknown, boolean, Callback<never>],
    given: unknown,
  ): External<"Job">;
  clientDispatch(
    client: External<"Client">,
    context: [unknown, boolean, Callback<never>],
    given: unknown,
    request: unknown,
    ask: Callback<never> | null | undefined,
  ): External<"Job">;
  clientPark(
    client: External<"Client">,
    context: [unknown, boolean, Callback<never>],
    given: unknown,
    name: unknown,
  ): External<"Job">;
  clientRetire(
    client: External<"Client">,
    context: [unknown, boolean, Callback<never>],
    given: unknown,
    name: unknown,
  ): External<"Job">;
  clientStatus(client: External<"Client">): string;
  clientWaitForExit(
    client: External<"Client">,
    context: [unknown, boolean, Callback<never>],
    given: unknown,
    name: unknown,
  ): External<"Job">;
  clientWake(
    client: External<"Client">,
    context: [unknown, boolean, Callback<never>],
    given: unknown,
    name: unknown,
    text: unknown,
    ask: Callback<never> | null | undefined,
  ): External<"Job">;
  closeSession(session: External<"Session">): void;
  createClient(given: unknown): External<"Client">;
  denialReason(options: unknown, call: unknown, hostCwd: string, home: string | null | undefined): string | null;
  diagnoseConfinement(launcher: string, env: unknown): string;
  dismiss(context: [unknown, unknown, boolean, Callback<never>], bin: unknown, id: unknown): External<"Job">;
  dispatch(context: [unknown, unknown, boolean, Callback<never>], request: unknown, allowed: unknown): External<"Job">;
  execBlocking(argument1: [unknown, unknown, unknown, unknown, unknown, unknown]): [string, string, number];
  execStart(
    argument0: [unknown, unknown, unknown, unknown, unknown, unknown],
    aborted: boolean,
    done: Callback<never>,
  ): External<"Job">;
  fenceAround(label: unknown, text: unknown): [string, string];
  fetchRows(roster: External<"HeldRoster">, firstChunk: number, endChunk: number): [string[], Int32Array];
  fetchSessionMessages(session: External<"Session">): string;
  formatEvent(event: unknown): string | null;
  formatResult(result: unknown): string | null;
  grantFromAnswer(halves: Uint32Array, text: Uint8Array): string | number;
  harnessCapabilities(config: unknown): string;
  harnessStatus(
    config: unknown,
    options: unknown,
    host: unknown,
    aborted: boolean,
    done: Callback<never>,
  ): External<"Job">;
  installedProfilesDir(host: unknown): string;
  lastJsonBody(text: unknown): [number, number] | null;
  liftKey(halves: Uint32Array, text: Uint8Array): string | number;
  liftQuestion(halves: Uint32Array, text: Uint8Array): string | number;
  limitsReport(
    plan: unknown,
    ledger: unknown,
    iso: string,
    epochMs: number,
    parseDate: (...args: never[]) => unknown,
  ): string;
  lintPrefixSections(sections: unknown, options: unknown): string;
  listAgents(context: [unknown, unknown, boolean, Callback<never>], bin: unknown, list: unknown): External<"Job">;
  listLineage(context: [unknown, unknown, boolean, Callback<never>], bin: unknown): External<"Job">;
  listenToSession(session: External<"Session">, notify: Callback<never> | null | undefined): void;
  loadLimits(halves: Uint32Array, text: Uint8Array): string | number;
  message(
    context: [unknown, unknown, boolean, Callback<never>],
    bin: unknown,
    name: unknown,
    text: unknown,
    message: unknown,
  ): External<"Job">;
  minimalEnv(host: unknown): string;
  onNextTurn(callback: Callback<never>): void;
  park(
    context: [unknown, unknown, boolean, Callback<never>],
    bin: unknown,
    name: unknown,
    park: unknown,
  ): External<"Job">;
  parseAgentRows(stdout: unknown): [string[], Int32Array];
  parseLimits(halves: Uint32Array, text: Uint8Array): string | number;
  pauseSession(session: External<"Session">, isPaused: boolean): void;
  pickPool(halves: Uint32Array, text: Uint8Array): string | number;
  planSliceExcerpt(plan: unknown, slice: unknown): string | null;
  prefixLintMessage(violations: unknown): string;
  queueTurn(
    session: External<"Session">,
    id: number,
    message: unknown,
    name: string,
    options: unknown,
    aborted: boolean,
  ): void;
  readGrants(halves: Uint32Array, text: Uint8Array): string | number;
  receivesMessages(presence: unknown): boolean;
  refuseSend(permit: External<"SendPermit">): void;
  releaseRows(roster: External<"HeldRoster">): void;
  resolveCapacity(halves: Uint32Array, text: Uint8Array): string | number;
  resolveLimits(halves: Uint32Array, text: Uint8Array): string | number;
  resolvePace(halves: Uint32Array, text: Uint8Array): string | number;
  resolveShepherd(halves: Uint32Array, text: Uint8Array): string | number;
  resume(
    context: [unknown, unknown, boolean, Callback<never>],
    bin: unknown,
    name: unknown,
    message: unknown,
    launch: unknown,
  ): External<"Job">;
  retire(
    context: [unknown, unknown, boolean, Callback<never>],
    bin: unknown,
    name: unknown,
    retire: unknown,
  ): External<"Job">;
  spawnAsCaller(
    context: [unknown, unknown, boolean, Callback<never>],
    request: unknown,
    identity: unknown,
  ): External<"Job">;
  stablePrefix(sections: unknown, options: unknown): [string, string] | string;
  startReadOnlySession(
    prompt: unknown,
    schema: string,
    options: unknown,
    entry: unknown,
    host: unknown,
    aborted: boolean,
  ): External<"Session">;
  startSession(config: unknown, options: unknown, entry: unknown, host: unknown, aborted: boolean): External<"Session">;
  steerTurn(session: External<"Session">, turn: number, text: unknown): void;
  stopJob(job: External<"Job">): void;
  touchPointsIn(text: unknown, limit: unknown): string;
}
