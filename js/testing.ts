export * from "./testing/fake-agent-chat.js";
export * from "./testing/scripted-model.js";
