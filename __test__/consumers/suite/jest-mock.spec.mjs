import { expect, jest, test } from "@jest/globals";
import cases from "./mock-cases.cjs";

const actual = jest.requireActual("@titan-design/agent-dispatch");
jest.unstable_mockModule("@titan-design/agent-dispatch", () => ({
  ...actual,
  dispatchToAgentChat: jest.fn(async () => ({ peerName: "mocked" })),
}));

cases({ test, expect, mocked: await import("@titan-design/agent-dispatch"), actual });
