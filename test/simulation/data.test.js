import assert from "node:assert/strict";
import { test } from "node:test";
import { seeded } from "../support/random.js";
import { isSoak } from "../support/share.js";
import { playData } from "./data-history.js";

const SEEDS = isSoak ? 150 : 50;

test("every acknowledged write is in the live data, or in a place that a report names", (t) => {
  const reached = new Set();
  let writes = 0;
  for (let seed = 1; seed <= SEEDS; seed++) {
    try {
      const played = playData(seeded(seed));
      writes += played.writes;
      for (const code of played.reached) reached.add(code);
    } catch (error) {
      throw new Error(`seed ${seed}: ${error.message}`, { cause: error });
    }
  }
  for (const code of ["data-rewound", "data-returned", "data-kept", "still-differs", "put-back"])
    assert.ok(reached.has(code), code);
  t.diagnostic(`${writes} writes in ${4 * SEEDS} installs`);
});
