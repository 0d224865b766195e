/** Many owners at once. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { start, until } from "../support/concurrent.js";
import { testWith } from "../support/needs.js";
import { everything, picture } from "../support/picture.js";
import { SAMPLE, SAMPLE_TARGETS, scratchRoot, statesOf } from "../support/scratch.js";

async function allAtOnce(t, root, commands) {
  const ended = await Promise.all(
    commands.map((args) => start(t, root.argv(["--json", "--wait", "120", ...args])).ended),
  );
  assert.deepEqual(
    ended.filter(({ status }) => status !== 0),
    [],
  );
  return ended.map(({ stdout }) => JSON.parse(stdout));
}

test("ten installers of one name, on a root with no state, retire it once", async (t) => {
  for (let round = 0; round < 3; round++) {
    const root = scratchRoot(t, SAMPLE);
    const before = picture(root);
    for (const args of [
      ["retire-notifier", "old", ...SAMPLE_TARGETS],
      ["restore", "old"],
    ]) {
      assert.equal((await allAtOnce(t, root, Array(10).fill(args))).filter(({ changed }) => changed).length, 1);
    }
    assert.deepEqual([picture(root), statesOf(root.ok("status"))], [before, ["restored"]]);
  }
});

test("ten installers of different names, all wanting one file besides their own, lose nothing", async (t) => {
  const names = [..."abcdefghij"];
  const root = scratchRoot(t, Object.fromEntries([...names, "shared"].map((name) => [`/opt/${name}`, name])));
  const before = picture(root);
  const reports = await allAtOnce(
    t,
    root,
    names.map((name) => ["retire-notifier", name, `/opt/${name}`, "/opt/shared"]),
  );
  assert.equal(reports.flatMap(({ transactions }) => transactions[0].entries).length, 11);
  await allAtOnce(
    t,
    root,
    names.flatMap((name) => [["restore", name], ["status"]]),
  );
  assert.deepEqual(picture(root), before);
});

testWith(
  ["flock"],
  "a held lock gives exit 75 and names the holder; gc does not wait; a dead holder leaves nothing stale",
  async (t) => {
    const root = scratchRoot(t, SAMPLE);
    root.ok("retire-notifier", "old", ...SAMPLE_TARGETS);
    const holder = start(t, [
      "flock",
      "--no-fork",
      root.at("/var/lib/mothball/lock"),
      "sh",
      "-c",
      "echo held; exec sleep 600",
    ]);
    await until(() => holder.output.stdout);
    const before = everything(root);
    for (const args of [
      ["restore", "old", "--wait", "0.1"],
      ["status", "--wait", "0"],
      ["gc", "--older-than", "1d", "--apply", "--wait", "600"],
    ]) {
      assert.match(root.exits(75, ...args).error.message, new RegExp(`^Process ${holder.child.pid} `));
    }
    assert.deepEqual(everything(root), before);
    const waiter = start(t, root.argv(["restore", "old"]));
    holder.child.kill("SIGKILL");
    assert.equal((await waiter.ended).status, 0);
  },
);
