/** What a release was killed in, this build finishes: an upgrade of mothball may come between a crash and recovery. */

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { CRASHES, stateAfterRecovery, TREE } from "../support/crashes.js";
import { picture } from "../support/picture.js";
import { copyOf, scratchRoot, statesOf } from "../support/scratch.js";
import { shareWithLast } from "../support/share.js";
import { injected, writingCalls } from "../support/strace.js";
import { assertCompatible, outcomeOf, runBy, testBesideRelease } from "./released.js";

/** A kill before any other call leaves the same names as a kill before the next of these. */
const CHANGING_NAMES = /^(?:renameat|mkdirat|unlinkat)/;

for (const command of ["retire", "seal", "restore", "discard", "restore of one shared file and merge of another"]) {
  for (const writer of command.includes(" ") ? ["released"] : ["first", "second", "released"]) {
    testBesideRelease(["strace"], `this build recovers every kill of the ${writer} build's ${command}`, (t) => {
      const { prepare, args, from, to, stateOf = stateAfterRecovery } = CRASHES[command];
      const prepared = scratchRoot(t, TREE);
      const original = picture(prepared);
      prepare(runBy(writer, prepared));
      const calls = writingCalls(t, runBy(writer, copyOf(t, prepared)), args);
      const all = calls.filter(({ call }, number) => CHANGING_NAMES.test(call) || number === calls.length - 1);
      const points = shareWithLast(all, writer.length, 9);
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

for (const [name, status] of [
  ["an upgrade", 0],
  ["the rollback of an upgrade", 1],
]) {
  testBesideRelease(
    ["strace"],
    `this build ends ${name} that the released build was killed in, and upgrades again`,
    (t) => {
      const installing = (root, version, exit) => [
        ..."run acme /opt/acme --guard /etc/acme -- sh -c".split(" "),
        `cd ${root.path}; mkdir -p opt/acme etc/acme; echo ${version} | tee opt/acme/a >etc/acme/conf; ln -f opt/acme/a opt/acme/b; exit ${exit}`,
      ];
      const versionsIn = (root) =>
        ["/opt/acme/a", "/opt/acme/b", "/etc/acme/conf"]
          .map((path) => readFileSync(root.at(path), "utf8").trim())
          .join("");
      const prepared = scratchRoot(t, { "/opt/acme/old": "old" });
      runBy("released", prepared).ok(...installing(prepared, 1, 0));
      const traced = runBy("released", copyOf(t, prepared));
      const all = writingCalls(t, traced, installing(traced, 2, status)).filter(({ call }) =>
        CHANGING_NAMES.test(call),
      );
      const seen = new Set();
      for (const point of shareWithLast(all, status, 12)) {
        const root = copyOf(t, prepared);
        assert.equal(
          injected(runBy("released", root), installing(root, 2, status), point).signal,
          "SIGKILL",
          point.line,
        );
        root.ok("recover");
        seen.add(versionsIn(root));
        assert.deepEqual(statesOf(root.ok(...installing(root, 3, 0))), ["sealed"], point.line);
        assert.deepEqual([versionsIn(root), root.ok("verify").inService[0].version > 1], ["333", true], point.line);
      }
      assert.deepEqual([...seen], status === 0 ? ["111", "222"] : ["111"]);
    },
  );
}
