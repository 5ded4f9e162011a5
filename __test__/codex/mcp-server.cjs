// An MCP server whose one tool gives back the text of a file, as a result or as an error.
const { readFileSync } = require("node:fs");
const { createInterface } = require("node:readline");

const METHODS = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "files", version: "1" },
  }),
  "tools/list": () => ({
    tools: [{ name: "show-file", description: "Shows a file.", inputSchema: { type: "object" } }],
  }),
  "tools/call": ({ arguments: { path, isError = false } }) => ({
    content: [{ type: "text", text: readFileSync(path, "utf8") }],
    isError,
  }),
};

/** Nothing for a notification. */
exports.answerTo = ({ id, method, params }) =>
  id === undefined ? undefined : JSON.stringify({ jsonrpc: "2.0", id, result: METHODS[method]?.(params) ?? {} });

if (require.main === module) {
  createInterface({ input: process.stdin }).on("line", (line) => {
    const answer = exports.answerTo(JSON.parse(line));
    if (answer !== undefined) console.log(answer);
  });
}
