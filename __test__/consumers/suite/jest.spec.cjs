const globals = require("@jest/globals");

require("./cases.cjs")({
  ...globals,
  mocks: globals.jest,
  load: require,
  stubEnv: (name, value) => Object.assign(process.env, { [name]: value }),
});
