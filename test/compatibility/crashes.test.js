/** What one executable was killed in, the other finishes: an upgrade of mothball may come between a crash and recovery. */
import assert from "node:assert/strict";
import { CRASHES, stateAfterRecovery, TREE } from "../support/crashes.js";
import { picture } from "../support/picture.js";
import { copyOf, scratchRoot } from "../support/scratch.js";
import { injected, writingCalls } from "../support/strace.js";
import { assertCompatible, outcomeOf, runBy, testBesideRelease } from "./released.js";

/** A kill before any other call leaves the same names as a kill before the next of these. */
const CHANGING_NAMES = /^(?:renameat|mkdirat|unlinkat)/;

for (const command of ["retire", "seal", "restore", "discard"]) {
  for (const [writer, reader] of [
    ["released", "current"],
    ["current", "released"],
  ]) {
    testBesideRelease(
      ["strace"],
      `the ${reader} build recovers every kill of the ${writer} build's ${command}`,
      (t) => {
        const { prepare, args, from, to } = CRASHES[command];
        const prepared = scratchRoot(t, TREE);
        const original = picture(prepared);
        prepare(runBy(writer, prepared));
        const calls = writingCalls(t, runBy(writer, copyOf(t, prepared)), args);
        const points = calls.filter(({ call }, number) => CHANGING_NAMES.test(call) || number === calls.length - 1);
        assert.ok(points.length > 0);
        for (const point of points) {
          const crashed = copyOf(t, prepared);
          assert.equal(injected(runBy(writer, crashed), args, point).signal, "SIGKILL", point.line);
          const roots = { released: runBy("released", copyOf(t, crashed)), current: runBy("current", crashed) };
          for (const look of [["status"], ["recover"]])
            assertCompatible(outcomeOf(roots.released, look), outcomeOf(roots.current, look), `${look} ${point.line}`);
          assert.ok([...from, to].includes(stateAfterRecovery(roots[reader], original)), point.line);
        }
        t.diagnostic(`${points.length} kills`);
      },
    );
  }
}
