/** A cache that V8 rejects costs only time, so nothing else would notice. */

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { defaultNode } from "../../scripts/compile.js";
import { FUSE } from "../../scripts/executable.js";
import { at } from "../../scripts/project.js";
import { testWith } from "../support/needs.js";
import { MOTHBALL, scratchDirectory, sh } from "../support/scratch.js";

testWith(
  ["executable"],
  "V8 accepts the code cache that is in the executable, under the executable's own flags",
  (t) => {
    const work = scratchDirectory(t);
    const [image, saved] = [MOTHBALL[0], at("build", "bundle.cache")].map((path) => readFileSync(path));
    const start = image.indexOf(saved.subarray(16)) - 16;
    writeFileSync(`${work}/cache`, image.subarray(start, start + saved.length));
    // With its fuse mended, it is a plain Node again.
    image.write(`${FUSE}:0`, image.indexOf(`${FUSE}:1`));
    writeFileSync(`${work}/node`, image, { mode: 0o755 });
    const check = `const [source, cachedData] = process.argv.slice(1).map((file) => fs.readFileSync(file));
    new vm.Script(String(source), { cachedData }).cachedDataRejected`;
    const isRejectedBy = (node) => sh(node, "-p", check, at("build", "bundle.js"), `${work}/cache`);
    assert.deepEqual([`${work}/node`, defaultNode].map(isRejectedBy), ["false\n", "true\n"]);
  },
);
