import assert from "node:assert/strict";
import { defaultNode } from "../../scripts/compile.js";
import { at } from "../../scripts/project.js";
import { testWith } from "../support/needs.js";
import { sh } from "../support/scratch.js";

/** A cache that V8 rejects costs only time, so nothing else would notice. */
testWith(["executable"], "V8 accepts the executable's code cache", () => {
  const check = `const [source, cachedData] = process.argv.slice(1).map((file) => fs.readFileSync(file));
    new vm.Script(String(source), { cachedData }).cachedDataRejected`;
  assert.equal(sh(defaultNode, "-p", check, at("build", "bundle.js"), at("build", "bundle.cache")), "false\n");
});
