import assert from "node:assert/strict";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { at } from "../../scripts/project.js";
import { scratchDirectory } from "../support/scratch.js";

/** Imports a module of the simulation that runs on an edited copy of the compiled product. An edit is a module, its text, and the replacement. */
export function withoutFix(t, edits, simulation) {
  const copy = scratchDirectory(t);
  for (const path of ["package.json", "build/lib", "test/simulation"])
    cpSync(at(path), `${copy}/${path}`, { recursive: true });
  for (const [module, from, to] of edits) {
    const text = readFileSync(`${copy}/build/lib/${module}.js`, "utf8");
    assert.notEqual(text.replace(from, to), text, `${module} has ${from}`);
    writeFileSync(`${copy}/build/lib/${module}.js`, text.replace(from, to));
  }
  return import(`${copy}/test/simulation/${simulation}.js`);
}
