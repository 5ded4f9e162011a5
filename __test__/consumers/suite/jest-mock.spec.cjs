jest.mock("@titan-design/agent-dispatch", () => ({
  ...jest.requireActual("@titan-design/agent-dispatch"),
  dispatchToAgentChat: jest.fn(async () => ({ peerName: "mocked" })),
}));

require("./mock-cases.cjs")({
  test,
  expect,
  mocked: require("@titan-design/agent-dispatch"),
  actual: jest.requireActual("@titan-design/agent-dispatch"),
});
