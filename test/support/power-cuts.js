/**
 * A real power cut: stop the program, copy the loop device's backing file while it is still mounted,
 * and mount the copy. What the kernel had not written is gone.
 */

import assert from "node:assert/strict";
import { mkdirSync, rmSync } from "node:fs";
import { CRASHES, stateAfterRecovery, TREE } from "./crashes.js";
import { GUARDED_TREE, upgrading, versionAfterRecovery } from "./guard-crashes.js";
import { HANDOVER_TREE, handingOver, notifierAfterRecovery } from "./handover-crashes.js";
import { FILE_SYSTEMS, makeImage, needsFor } from "./images.js";
import { testWith } from "./needs.js";
import { picture } from "./picture.js";
import { mount, Scratch, scratchDirectory, sh } from "./scratch.js";
import { shareOf } from "./share.js";
import { injected, writingCalls } from "./strace.js";

function copyImage(from, to) {
  rmSync(to, { force: true });
  sh("cp", "--sparse=always", from, to);
}

/** A container that another test starts gets a copy of every mount. Only below a shared one does `umount` reach that copy. */
function sharedMountPoint(t) {
  const above = scratchDirectory(t);
  mount(t, above, "--bind", "--make-shared", above);
  mkdirSync(`${above}/root`);
  return `${above}/root`;
}

/** Until the last copy of a mount has gone, what was written may not be in the image. */
function waitForRelease(image) {
  for (let tries = 0; sh("losetup", "--associated", image) !== ""; tries++) {
    assert.ok(tries < 600, `${image} stays mounted`);
    sh("sleep", "0.1");
  }
}

export function testPowerCuts(type) {
  const needs = [...needsFor(type), "strace"];
  const types = Object.keys(FILE_SYSTEMS);
  const own = (points) => shareOf(points, types.indexOf(type), 5 * types.length);
  const bench = (t) => {
    const root = new Scratch(sharedMountPoint(t));
    const image = makeImage(t, type);
    const mounted = (file, action) => {
      sh("mount", "-o", FILE_SYSTEMS[type].options, file, root.path);
      try {
        return action();
      } finally {
        sh("umount", root.path);
      }
    };
    /** Runs `action` on a copy of the image, cuts the power, and runs `check` on what is left. */
    const cut = (action, check) => {
      copyImage(image, `${image}.live`);
      const result = mounted(`${image}.live`, () => {
        const value = action();
        copyImage(`${image}.live`, `${image}.cut`);
        return value;
      });
      mounted(`${image}.cut`, check);
      return result;
    };
    const prepare = (action) => {
      const result = mounted(image, action);
      waitForRelease(image);
      return result;
    };
    return { root, cut, prepare };
  };

  testWith(needs, `on ${type}, the power cut really loses what was not synced`, (t) => {
    const { root, cut, prepare } = bench(t);
    prepare(() => root.plant({ "/a": "x" }));
    cut(
      () => sh("mv", root.at("/a"), root.at("/b")),
      () =>
        assert.deepEqual(
          ["/a", "/b"].map((path) => path in picture(root)),
          [true, false],
        ),
    );
  });

  testWith(
    [...needs, "systemctl"],
    `on ${type}, no seal of a run outlives its handover or the installer's files`,
    (t) => {
      const { root, cut, prepare } = bench(t);
      prepare(() => root.plant(HANDOVER_TREE));
      const args = handingOver(root);
      const expect = (allowed, where) => () => assert.ok(allowed.includes(notifierAfterRecovery(root)), where);
      const all = cut(() => writingCalls(t, root, args), expect(["new"], "after exit 0"));
      const sinceCommand = all.slice(all.findIndex(({ line }) => line.includes('"command.')));
      const points = [{ call: "syncfs", nth: 1, line: "before the installer's files are synced" }, ...sinceCommand];
      for (const point of own(points))
        cut(
          () => assert.equal(injected(root, args, point).signal, "SIGKILL", point.line),
          expect(["old", "new"], point.line),
        );
      const unsynced = () => assert.equal(injected(root, args, { call: "syncfs", nth: "1+" }, "retval=0").status, 0);
      cut(unsynced, () => assert.throws(() => notifierAfterRecovery(root), "without that sync, the check fails"));
      t.diagnostic(`${own(points).length + 1} power cuts`);
    },
  );

  for (const [status, outcome] of [
    [0, "new"],
    [1, "previous"],
  ]) {
    testWith(
      needs,
      `on ${type}, an upgrade that exits ${status} survives a power cut after each sync and around each rename`,
      (t) => {
        const { root, cut, prepare } = bench(t);
        const original = prepare(() => picture(root.plant(GUARDED_TREE)));
        const args = upgrading(root, status);
        const expect = (allowed, where) => () =>
          assert.ok(allowed.includes(versionAfterRecovery(root, original)), where);
        const all = cut(() => writingCalls(t, root, args), expect([outcome], "after its end"));
        // Up to the command the two are the same. A cut leaves nothing new until a sync or a change of names.
        const since = status === 0 ? 0 : all.findIndex(({ line }) => line.includes('"command.'));
        const points = all
          .slice(since)
          .filter(({ call }, at, some) => call === "renameat2" || /^(?:fsync|renameat2)$/.test(some[at - 1]?.call));
        for (const point of own(points))
          cut(
            () => assert.equal(injected(root, args, point).signal, "SIGKILL", point.line),
            expect(["previous", outcome], point.line),
          );
        t.diagnostic(`${own(points).length + 1} power cuts`);
      },
    );
  }

  for (const [name, crash] of Object.entries(CRASHES)) {
    testWith(needs, `on ${type}, ${name} survives a power cut at each writing call, and just after exit 0`, (t) => {
      const { root, cut, prepare } = bench(t);
      const { stateOf = stateAfterRecovery } = crash;
      const original = prepare(() => {
        const planted = picture(root.plant(TREE));
        crash.prepare(root);
        return planted;
      });
      const points = cut(
        () => writingCalls(t, root, crash.args),
        () => {
          root.ok("status");
          assert.equal(stateOf(root, original), crash.to);
        },
      );
      for (const point of own(points)) {
        cut(
          () => assert.equal(injected(root, crash.args, point).signal, "SIGKILL", point.line),
          () => assert.ok([...crash.from, crash.to].includes(stateOf(root, original)), point.line),
        );
      }
      t.diagnostic(`${own(points).length + 1} power cuts`);
    });
  }
}
