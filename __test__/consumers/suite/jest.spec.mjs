import * as globals from "@jest/globals";
import cases from "./cases.cjs";

cases({
  ...globals,
  mocks: globals.jest,
  load: (specifier) => import(specifier),
  stubEnv: (name, value) => Object.assign(process.env, { [name]: value }),
});
