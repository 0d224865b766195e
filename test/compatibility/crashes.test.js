/** What a release was killed in, this build finishes: an upgrade of mothball may come between a crash and recovery. */

import assert from "node:assert/strict";
import { CRASHES, stateAfterRecovery, TREE } from "../support/crashes.js";
import { picture } from "../support/picture.js";
import { copyOf, scratchRoot } from "../support/scratch.js";
import { shareWithLast } from "../support/share.js";
import { injected, writingCalls } from "../support/strace.js";
import { assertCompatible, outcomeOf, runBy, testBesideRelease } from "./released.js";

/** A kill before any other call leaves the same names as a kill before the next of these. */
const CHANGING_NAMES = /^(?:renameat|mkdirat|unlinkat)/;

for (const command of ["retire", "seal", "restore", "discard", "restore of one shared file and merge of another"]) {
  for (const writer of command.includes(" ") ? ["released"] : ["first", "released"]) {
    testBesideRelease(["strace"], `this build recovers every kill of the ${writer} build's ${command}`, (t) => {
      const { prepare, args, from, to, stateOf = stateAfterRecovery } = CRASHES[command];
      const prepared = scratchRoot(t, TREE);
      const original = picture(prepared);
      prepare(runBy(writer, prepared));
      const calls = writingCalls(t, runBy(writer, copyOf(t, prepared)), args);
      const all = calls.filter(({ call }, number) => CHANGING_NAMES.test(call) || number === calls.length - 1);
      const points = shareWithLast(all, Number(writer === "first"), 2);
      assert.ok(points.length > 0);
      for (const point of points) {
        const crashed = copyOf(t, prepared);
        assert.equal(injected(runBy(writer, crashed), args, point).signal, "SIGKILL", point.line);
        const roots = { released: runBy(writer, copyOf(t, crashed)), current: runBy("current", crashed) };
        for (const look of [["status"], ["recover"]])
          assertCompatible(outcomeOf(roots.released, look), outcomeOf(roots.current, look), `${look} ${point.line}`);
        assert.ok([...from, to].includes(stateOf(roots.current, original)), point.line);
      }
      t.diagnostic(`${points.length} kills`);
    });
  }
}
