/** What takes too long on a real machine: the settling time, the check's minute, and a hundred upgrades. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { bare, CONFIG, installed, LINE, UNIT, unitOf, write } from "./guard-stories.js";

const withOption = (option) => LINE.replace(/--$/, `${option} --`);
const HANDOVER = "--successor old.service=acme.service";

const withOld = () =>
  bare()
    .plant({
      "/etc/systemd/system/old.service": unitOf("old"),
      "/etc/systemd/system/multi-user.target.wants/old.service": { link: "../old.service" },
    })
    .boot();

function signalAtStart(machine) {
  machine.onManager = (call) => {
    if (call === "start") machine.signalled = true;
  };
  return machine;
}

test("a daemon that dies after two seconds fails the upgrade, unless it need not stay up that long", () => {
  for (const [line, status] of [
    [LINE, 1],
    [withOption("--settle 1"), 0],
  ])
    assert.equal(installed().run(`${line} late`).status, status);
});

test("an upgrade that changes nothing restarts nothing and waits for nothing, unless a directory has to be copied", () => {
  const machine = installed();
  const { clock, serial } = machine.systemd;
  assert.equal(machine.run("run acme --successor none.service=acme.service -- true").changed, false);
  assert.deepEqual([machine.systemd.serial, machine.systemd.clock - clock < 500], [serial, true]);
});

test("a check is tried each second for a minute, and then the previous version is back", () => {
  const machine = installed();
  let tries = 0;
  machine.programs = { ...machine.programs, ill: () => ++tries };
  const { status, error } = machine.run(`${withOption("--check ill")} files`);
  assert.deepEqual(
    [status, error.code, tries, machine.systemd.running()],
    [1, "successor-failed", 61, { "acme.service": unitOf(1) }],
  );
});

test("a successor that dies during a check which passes is not sealed", () => {
  const machine = installed();
  machine.programs = { ...machine.programs, slow: (own) => own.systemd.on(own.storage).sleep(3000) ?? 0 };
  assert.equal(machine.run(`${withOption("--settle 0 --check slow")} late`).status, 1);
});

test("a failed check leaves a retirement open, and its successor off", () => {
  const machine = write(withOld().must(`retire-notifier old ${HANDOVER}`), UNIT, unitOf(1));
  assert.deepEqual([machine.run("seal old --check false").status, machine.systemd.running()], [1, {}]);
  assert.deepEqual(Object.keys(machine.must("seal old --check true").systemd.running()), ["acme.service"]);
});

test("a signal while the successor settles gives up at once, and the previous version is back", () => {
  const machine = signalAtStart(installed());
  const { clock } = machine.systemd;
  const { status, error } = machine.run(`${withOption("--settle 3600")} files`);
  assert.deepEqual(
    [status, error?.code, machine.systemd.running(), machine.systemd.clock - clock < 10_000],
    [1, "signalled", { "acme.service": unitOf(1) }, true],
  );
});

test("a signal while the successor settles leaves a retirement open, and its successor off", () => {
  const machine = write(withOld().must(`retire-notifier old ${HANDOVER}`), UNIT, unitOf(1));
  const { status, error } = signalAtStart(machine).run("seal old");
  assert.deepEqual(
    [status, error?.code, machine.systemd.running(), machine.run("status old").transactions[0].state],
    [1, "signalled", {}, "retired"],
  );
});

test("a signal that COMMAND outlived does not end the wait for the successor", () => {
  const machine = installed();
  const { files } = machine.programs;
  machine.programs = { deaf: (own) => files(Object.assign(own, { signalled: true })) };
  assert.deepEqual([machine.run(`${LINE} deaf`).status, machine.systemd.running()], [0, { "acme.service": unitOf(2) }]);
});

test("a package's handover is finished in spite of a signal", () => {
  const machine = withOld();
  const script = (name, args) =>
    machine.run(`maintscript old ${HANDOVER} -- ${args}`, null, { DPKG_MAINTSCRIPT_NAME: name }).status;
  assert.equal(script("preinst", "upgrade 1 2"), 0);
  signalAtStart(write(machine, UNIT, unitOf(1)));
  assert.deepEqual(
    [script("postinst", "configure 1"), machine.signalled, machine.systemd.running()],
    [0, true, { "acme.service": unitOf(1) }],
  );
});

test("forty upgrades leave what three do, and a line of history each", () => {
  const machine = installed();
  const sizes = Array.from({ length: 40 }, (_, version) => {
    machine.programs = {
      next: (own) => write(write(own, UNIT, unitOf(version + 100)), CONFIG, `${version + 100}`) && 0,
    };
    const files = machine.must(`${LINE} next`).settle().storage.walk();
    return [files.length, files.reduce((sum, [, { data = "" }]) => sum + data.length, 0)];
  });
  assert.ok(sizes[39][0] === sizes[3][0] && sizes[39][1] < sizes[3][1] + 36 * 150, String([sizes[3], sizes[39]]));
});

test("with no room for the copies, the run is refused before anything is stopped", () => {
  const machine = installed();
  machine.quirks = { freeBytes: 100 };
  const before = [machine.key(), machine.systemd.serial];
  const { status, error } = machine.run(`${LINE} files`);
  assert.deepEqual([status, error.code, machine.key(), machine.systemd.serial], [2, "no-room", ...before]);
});

test("a start is waited for as long as its unit's timeout allows, and no longer", () => {
  for (const [timeout, status] of [
    [300, 0],
    [1, 1],
  ]) {
    const machine = installed();
    const slow = unitOf(2).replace("[Service]\n", `[Service]\nTimeoutStartSec=${timeout}\nX-StartsIn=240000\n`);
    machine.programs = { ...machine.programs, slow: (own) => write(own, UNIT, slow) && 0 };
    assert.equal(machine.run(`${LINE} slow`).status, status);
  }
});

test("the check's tries end with its timeout, or at once when the successor has failed", () => {
  for (const [options, installer, expected] of [
    ["--check-timeout 5", "files", 6],
    ["--settle 0", "late", 1],
  ]) {
    const machine = installed();
    let tries = 0;
    const ill = (own) => own.systemd.on(own.storage).sleep(3000) ?? ++tries;
    machine.programs = { ...machine.programs, ill };
    assert.deepEqual(
      [machine.run(`${withOption(`${options} --check ill`)} ${installer}`).status, tries],
      [1, expected],
    );
  }
});
