// The working part of `standIn` in support.mjs. It saves `launch`, `pid` and each kind of input line in its folder.
const { once } = require("node:events");
const { writeFileSync } = require("node:fs");
const { join } = require("node:path");
const { createInterface } = require("node:readline");

const CONFIRMED = { hooks_applied: true, hook_on_failure_supported: true };

module.exports = ({ folder, handshake = CONFIRMED, data }, script) => {
  const save = (name, value) => writeFileSync(join(folder, name), JSON.stringify(value));
  const write = (text) => process.stdout.write(text) || once(process.stdout, "drain");
  const print = (line) => write(`${JSON.stringify(line)}\n`);
  const replies = new Map();
  const cli = {
    data,
    save,
    write,
    print,
    delta: (text) => {
      const event = { type: "content_block_delta", delta: { type: "text_delta", text } };
      return print({ type: "stream_event", event, parent_tool_use_id: null });
    },
    result: (fields) => print({ type: "result", subtype: "success", is_error: false, result: "done", ...fields }),
    ask: (request) =>
      new Promise((resolve) => {
        const id = `request-${replies.size}`;
        replies.set(id, resolve);
        print({ type: "control_request", request_id: id, request });
      }),
    linger: () => setInterval(() => {}, 1000),
  };
  save("launch", { args: process.argv.slice(2), env: process.env });
  save("pid", process.pid);
  createInterface({ input: process.stdin }).on("line", (text) => {
    const line = JSON.parse(text);
    const kind = line.request?.subtype ?? line.type;
    save(kind, line);
    if (kind === "initialize" && handshake !== null) {
      const response = { subtype: "success", request_id: line.request_id, response: handshake };
      print({ type: "control_response", response });
    }
    if (kind === "control_response") replies.get(line.response.request_id)(line.response);
    if (kind === "user") script(cli);
  });
};
