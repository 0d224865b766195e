/** The administrator's model, that it can find faults, and that what gets files out of trouble survives a power cut. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { seeded } from "../support/random.js";
import { playAdministered } from "./administered-history.js";
import { killPoints } from "./checker.js";
import { Machine } from "./machine.js";
import { fresh, RETIRE, SCRIPT } from "./scenarios.js";
import { withoutFix } from "./without-fix.js";

test("random names, crashes and an administrator break no rule in 200 histories", (t) => {
  let states = 0;
  for (let seed = 7101; seed <= 7300; seed++) states += playAdministered(seeded(seed));
  t.diagnostic(`${states} states`);
});

/** Each takes one fix out of a copy of the compiled modules: the module, and the text and its replacement. */
const FAULTS = {
  "--replace moves another name's claim": [
    ["src/changes/claim-search", "function claimInside(parent, name) {", "$& return ok(null);"],
  ],
  "a chmod makes a claim foreign, and a partial restore forgets it": [
    ["src/changes/sites", "if (mode & 18)", "if ((mode & 511) !== 448)"],
    ["src/engine/audit/displaced-claims", "foreign && parent !== null ? parent.stat", "false ? parent.stat"],
  ],
  "recovery takes any file at a path for the original": [
    ["recovery/park", /forcedBack = [^;]*;/, 'forcedBack = situation.from === "interrupted" && home === "different";'],
  ],
  "nothing notices a file in place of a link's directory": [
    ["src/engine/state/observe", "writes && observation.unreachable", "false"],
  ],
  "a moved claim is not looked for": [
    ["src/engine/audit/displaced-claims", "search ? claimsNear", "false ? claimsNear"],
  ],
  "a restored transaction has nothing more to restore": [
    ["src/commands/restore", "isMeant ? salvage", "false ? salvage"],
  ],
};

/** Where the search starts, shortly before a seed that is known to find the fault. It only saves time. */
const HEAD_STARTS = [320, 0, 940, 270, 70, 0];

for (const [index, [fault, edits]] of Object.entries(FAULTS).entries()) {
  test(`the model finds by itself that ${fault}`, async (t) => {
    const faulty = await withoutFix(t, edits, "administered-history");
    let seed = HEAD_STARTS[index];
    assert.throws(() => {
      while (++seed <= 3000) faulty.playAdministered(seeded(seed));
    }, /rule [1-4]/);
    assert.ok(playAdministered(seeded(seed)) > 0, "with the fix, the same history breaks no rule");
    t.diagnostic(`at seed ${seed}`);
  });
}

const claimOf = (machine) => machine.find(/bin\/\.mothball-\w+$/)[0][0];
const retired = () => fresh().must(RETIRE);

/** How each begins, its command, and the purposes of the syncs that only it has. */
const REPAIRS = {
  "taking over a claim": [
    () => retired().alter(claimOf(retired()), { uid: 5, mode: 0o775 }),
    "reclaim old",
    ["a claim that is taken over"],
  ],
  "bringing a claim back": [
    () => retired().move("/usr/local/bin", "/usr/local/was"),
    "reclaim old",
    ["a claim that is brought back"],
  ],
  "restoring what was abandoned": [
    () => retired().must("recover --abandon aaaaaaaaaaaaaaa1"),
    "restore uid:aaaaaaaaaaaaaaa1 --sealed",
    [],
  ],
  "restoring an altered file": [
    () => retired().alter(`${claimOf(retired())}/old-notify`, { data: "altered" }),
    "restore old --force",
    [],
  ],
};

function checkRepair([begin, command], hook) {
  const { killed, end, report } = killPoints(begin().settle(), command, hook);
  assert.equal(report.status, 0, report.error?.message);
  const outcome = (machine) =>
    machine
      .must("status", "restore old")
      .find(new RegExp(`^${SCRIPT}$|/\\.mothball-\\w+$`))
      .map(([path, { data }]) => [path, data]);
  const expected = outcome(end.fork());
  assert.deepEqual(
    expected.map(([path]) => path),
    [SCRIPT],
  );
  for (const storage of end.storage.everyPowerCut()) assert.deepEqual(outcome(end.afterPowerCut(storage)), expected);
  for (const point of killed)
    for (const storage of point.storage.everyPowerCut())
      assert.deepEqual(outcome(point.afterPowerCut(storage).must(command)), expected);
}

for (const [name, repair] of Object.entries(REPAIRS)) {
  test(`${name} is durable, can be repeated after a power cut anywhere, and needs its syncs`, () => {
    checkRepair(repair, null);
    for (const purpose of repair[2])
      assert.throws(
        () => checkRepair(repair, (call, args) => (call === "sync" && args[1] === purpose ? { ok: true } : undefined)),
        assert.AssertionError,
      );
  });
}

test("restoring what was abandoned takes its masks away too", () => {
  const unit = { "/usr/lib/systemd/system/m.timer": "packaged", "/etc/systemd/system/other.timer": "other" };
  for (const tree of [unit, { ...unit, "/etc/systemd/system/m.timer": "local" }]) {
    const machine = Machine.with(tree);
    const units = () =>
      machine
        .find(/^\/etc\/systemd\/system\//)
        .map(([path, { data }]) => [path, data])
        .sort();
    const before = units();
    machine.must("retire-notifier old m.timer --mask=m.timer", "recover --abandon aaaaaaaaaaaaaaa1");
    assert.notDeepEqual(units(), before);
    machine.must("restore uid:aaaaaaaaaaaaaaa1 --sealed");
    assert.deepEqual(units(), before);
  }
});

test("an occupant whose claim has moved stays in sight, although another claim has not moved", () => {
  const machine = Machine.with({ "/opt/a/f": "old f", "/srv/data/g": "old g" });
  machine.must("retire-notifier old /opt/a/f /srv/data/g").plant({ "/opt/a/f": "new f", "/srv/data/g": "new g" });
  machine.must("restore old --replace").move("/srv/data", "/srv/was");
  assert.ok(machine.run("status").warnings.some(({ path }) => path?.startsWith("/srv/was/.mothball-")));
});
