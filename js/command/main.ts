#!/usr/bin/env node
// The `agent-dispatch` command.
console.log(require(`${__dirname}/../package.json`).version);
