#!/usr/bin/env node
// The `agent-dispatch` command.
console.log(require("../package.json").version);
