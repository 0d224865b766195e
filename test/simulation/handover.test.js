/** `run` and the seal on the simulated disk, and a simulated systemd, with an installer that never syncs. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { shareOf, strideOf } from "../support/share.js";
import { killPoints } from "./checker.js";
import { KILLED } from "./machine.js";
import { fresh, SCRIPT, SCRIPT_TEXT } from "./scenarios.js";

const WANTS = "/etc/systemd/system/multi-user.target.wants";
const [NEW_UNIT, NEW_LINK] = ["/usr/lib/systemd/system/new.timer", `${WANTS}/new.timer`];
const OPTIONS = "old --plan small --successor old.timer=new.timer";

const NEW_TEXT = "[Timer]\n[Install]\nWantedBy=multi-user.target\n";

const inodeAt = (machine, path) => machine.storage.walk().find(([at]) => at === path)?.[1];

function install(machine) {
  if (!inodeAt(machine, NEW_UNIT)) machine.plant({ [NEW_UNIT]: NEW_TEXT });
  return 0;
}

const programs = { install, fail: (machine) => install(machine.plant({ [SCRIPT]: "half of the new" })) + 1 };
const start = () => fresh({ programs }).plant({ "/usr/lib/systemd/system": null }).must("seal other").settle().boot();

const notifiersOn = ({ systemd }) =>
  Object.keys(systemd.running()).filter((name) => !name.startsWith("mothball-watch-"));

/** Recovers a copy, and names the one notifier that is in service. */
function inService(machine) {
  const copy = machine.fork().must("recover");
  const state = copy.run("status old").transactions.at(-1)?.state;
  // A seal that was cut short leaves the retirement open, and the installer's trap rolls it back.
  if (state === "retired") copy.must("restore old");
  const old = [inodeAt(copy, SCRIPT)?.data === SCRIPT_TEXT, copy.find(/wants\/old\.timer$/).length === 1];
  const successor = [inodeAt(copy, NEW_UNIT)?.data === NEW_TEXT, inodeAt(copy, NEW_LINK) !== undefined];
  if (state === "sealed")
    assert.deepEqual(
      [old, successor],
      [
        [false, false],
        [true, true],
      ],
    );
  else assert.deepEqual([old, successor[1]], [[true, true], false]);
  const name = state === "sealed" ? "new" : "old";
  assert.deepEqual(notifiersOn(copy.systemd ? copy : copy.boot()), [`${name}.timer`]);
  return name;
}

const STORIES = {
  "a run that succeeds": [start, `run ${OPTIONS} -- install`, 0, "new"],
  "a run that fails": [start, `run ${OPTIONS} -- fail`, 1, "old"],
  "a seal that hands over": [
    () =>
      start()
        .must(`retire-notifier ${OPTIONS}`)
        .plant({ [NEW_UNIT]: NEW_TEXT }),
    "seal old",
    0,
    "new",
  ],
  "a restore after a handover": [
    () =>
      start()
        .plant({ [WANTS]: null })
        .settle()
        .must(`run ${OPTIONS} -- install`),
    "restore old --sealed",
    0,
    "old",
  ],
};

const cutsOf = (machine) => [...machine.storage.powerCuts(64)].map((storage) => machine.afterPowerCut(storage));

/** Gives the number of distinct states: kills, power cuts, and second power cuts in the recovery from a kill. */
function exhaust([begin, command, status, outcome], hook = null) {
  const { killed, end, report } = killPoints(begin(), command, hook);
  assert.equal(report.status, status, report.error?.message);
  const seen = new Map();
  const judge = (machine) => {
    const key = machine.key() + machine.systemd?.key();
    return seen.get(key) ?? seen.set(key, inService(machine)).get(key);
  };
  for (const cut of cutsOf(end)) assert.equal(judge(cut), outcome);
  for (const point of hook === null ? shareOf(killed, 0, 5) : killed) {
    const recovery = killPoints(point, "recover", hook);
    for (const machine of [point, ...[point, ...recovery.beforeSyncs, recovery.end].flatMap(cutsOf)]) judge(machine);
  }
  return seen.size;
}

for (const [name, story] of Object.entries(STORIES)) {
  test(`${name} leaves exactly one notifier in service, wherever it is killed or the power is cut`, (t) =>
    t.diagnostic(`${exhaust(story)} distinct states`));

  test(`${name} tells the truth whichever call fails`, (t) => {
    const [begin, command] = story;
    const first = begin();
    const before = inService(first);
    let faults = 0;
    for (let position = 0, struck = true; struck; position += strideOf(11), faults++) {
      const machine = first.fork();
      let calls = 0;
      const { status, error } = machine.run(command, () =>
        calls++ === position ? { ok: false, error: "EIO" } : undefined,
      );
      struck = calls > position;
      const where = `call ${position}: ${error?.message}`;
      assert.ok([0, 1, 3].includes(status), where);
      const after = inService(machine);
      if (status !== 3) assert.equal(after, status === 0 ? story[3] : before, where);
    }
    t.diagnostic(`${faults} faults`);
  });

  test(`${name} tells the truth whichever call to systemd fails, once or for good, and survives a kill at each`, (t) => {
    const [begin, command] = story;
    const first = begin();
    const before = inService(first);
    let faults = 0;
    for (const fault of ["once", "for good", "kill"]) {
      for (let position = 0, calls = 1; calls >= position; position++, faults++) {
        const machine = first.fork();
        calls = 0;
        machine.onManager = (call) => {
          if (calls++ !== position && !(fault === "for good" && calls > position)) return undefined;
          if (fault === "kill") throw KILLED;
          return { ok: false, error: { is: "systemd-failed", manager: "system", request: [call], how: "failed" } };
        };
        const { status } = machine.run(command);
        const [running, after] = [notifiersOn(machine), inService(machine)];
        const where = `${fault} at call ${position}: exit ${status}`;
        if (status === 0 || status === 1) assert.equal(after, status === 0 ? story[3] : before, where);
        if (status === 0 || (status === 1 && command.startsWith("run")))
          assert.deepEqual(running, [`${after}.timer`], where);
      }
    }
    t.diagnostic(`${faults} faults`);
  });
}

for (const [purpose, story] of [
  ["what the installer wrote", "a run that succeeds"],
  ["a successor's links, taken back", "a restore after a handover"],
]) {
  test(`without the sync of ${purpose}, a power cut breaks ${story}`, () => {
    const dropping = (call, args) => (call.startsWith("sync") && args[1] === purpose ? { ok: true } : undefined);
    assert.throws(() => exhaust(STORIES[story], dropping), assert.AssertionError);
  });
}

test("a signal between the commit and the command restores, and the command is never run", () => {
  const machine = start();
  const report = machine.run(`run ${OPTIONS} -- install`, (call, args) => {
    if (call === "sync" && args[1] === "entering retired") machine.signalled = true;
  });
  assert.deepEqual(
    [report.status, report.error.code, inodeAt(machine, NEW_UNIT), inService(machine)],
    [1, "signalled", undefined, "old"],
  );
});

test("files come back although the reload after the commit fails", () => {
  const failure = {
    ok: false,
    error: { is: "systemd-failed", manager: "system", request: ["daemon-reload"], how: "failed" },
  };
  const failing = () => {
    let reloads = 0;
    return Object.assign(fresh({ programs }).boot(), {
      onManager: (call) => (call === "reload" && reloads++ === 0 ? failure : undefined),
    });
  };
  const machine = failing();
  assert.equal(machine.run("retire-notifier old --plan small").status, 3);
  assert.deepEqual(machine.must("restore old").picture(), fresh().picture());
  const running = failing();
  assert.deepEqual([running.run("run old --plan small -- install").status, running.picture()], [1, fresh().picture()]);
});
