/** The executable is killed before each writing system call. The kernel's cache survives; see power-cuts for when it does not. */

import assert from "node:assert/strict";
import { CRASHES, stateAfterRecovery, TREE } from "../support/crashes.js";
import { testWith } from "../support/needs.js";
import { picture } from "../support/picture.js";
import { copyOf, scratchRoot } from "../support/scratch.js";
import { isSoak, shareWithLast } from "../support/share.js";
import { injected, writingCalls } from "../support/strace.js";

for (const [name, { prepare, args, from, to, stateOf = stateAfterRecovery }] of Object.entries(CRASHES)) {
  testWith(["strace"], `${name}, killed before each writing call, is all or nothing after recover`, (t) => {
    const start = scratchRoot(t, TREE);
    const original = picture(start);
    prepare(start);
    const points = shareWithLast(writingCalls(t, copyOf(t, start), args), 0, 7);
    const seen = new Set();
    for (const point of points) {
      const root = copyOf(t, start);
      assert.equal(injected(root, args, point).signal, "SIGKILL", point.line);
      seen.add(stateOf(root, original));
    }
    // A share of the points may pass over a state that lasts for a few calls.
    assert.deepEqual(
      [...seen],
      [...from, to].filter((state, at) => isSoak || at === 0 || state === to || seen.has(state)),
    );
    t.diagnostic(`${points.length} kills`);
  });
}
