import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { defaultNode } from "../../scripts/compile.js";
import { at } from "../../scripts/project.js";
import { testWith } from "../support/needs.js";
import { sh } from "../support/scratch.js";

/** A cache that V8 rejects costs only time, so nothing else would notice. */
testWith(["executable"], "V8 accepts the executable's code caches", () => {
  const check = `const [source, cachedData] = process.argv.slice(1).map((file) => fs.readFileSync(file));
    new vm.Script(String(source), { cachedData }).cachedDataRejected`;
  const { assets } = JSON.parse(readFileSync(at("sea-config.json"), "utf8"));
  const caches = Object.values(assets).filter((file) => file.endsWith(".cache"));
  assert.equal(caches.length, 4);
  for (const cache of caches)
    assert.equal(sh(defaultNode, "-p", check, at("build", "bundle.js"), at(cache)), "false\n");
});
