import * as mocked from "@titan-design/agent-dispatch";
import { expect, test, vi } from "vitest";
import cases from "./mock-cases.cjs";

vi.mock("@titan-design/agent-dispatch", async (importOriginal) => ({
  ...(await importOriginal()),
  dispatchToAgentChat: vi.fn(async () => ({ peerName: "mocked" })),
}));

cases({ test, expect, mocked, actual: await vi.importActual("@titan-design/agent-dispatch") });
