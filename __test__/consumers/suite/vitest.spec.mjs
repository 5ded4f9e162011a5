import * as vitest from "vitest";
import cases from "./cases.cjs";

cases({ ...vitest, mocks: vitest.vi, load: (specifier) => import(specifier), stubEnv: vitest.vi.stubEnv });
