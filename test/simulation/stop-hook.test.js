/** The installer stops the service, whose unit then calls `recover --stopped` to copy the data again. That call is cut short anywhere. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { strideOf } from "../support/share.js";
import { DATA, keptIn, LINE, serving, write } from "./guard-stories.js";
import { isWriting, KILLED } from "./machine.js";
import { inodeAt } from "./simulated-systemd.js";

const DB = `${DATA}/db`;
const rowsIn = (machine) => inodeAt(machine.storage, DB).data;

/** `hook` sees the calls of the nested command. Gives its report, and the machine after the failed upgrade. */
function upgrade(start, hook) {
  const machine = start.fork();
  // The two clocks have to agree on what was started after the run began.
  machine.now = Math.ceil(machine.systemd.clock / 1000) + 1;
  let stopped;
  machine.programs = {
    install() {
      write(machine, DB, "acknowledged").settle().manager.stop(["acme.service"]);
      const [[marker]] = machine.find(/\/pending\/./);
      machine.alive = true;
      stopped = machine.run(`recover --stopped ${/\w{16}/.exec(marker)[0]} --wait 0`, (...call) =>
        hook(machine, ...call),
      );
      machine.alive = false;
      machine.systemd.clock += 5e6;
      machine.manager.start(["acme.service"]);
      write(machine, DB, "of the new version");
      return 1;
    },
  };
  assert.equal(machine.run(`${LINE} install`).status, 1);
  return { stopped, machine };
}

test("the rows that the old version wrote last are what a failed upgrade goes back to", () => {
  const { stopped, machine } = upgrade(serving(), () => undefined);
  assert.deepEqual(
    [stopped.status, rowsIn(machine), keptIn(machine).includes("of the new version")],
    [0, "acknowledged", true],
  );
});

for (const fault of ["a kill", "an error", "a power cut"])
  test(`after ${fault} at any of its writes, the data goes back to a whole copy, and the newer state is kept`, () => {
    const [start, ends] = [serving(), new Set()];
    for (let position = 0, calls = 1; calls > position; position += strideOf(2)) {
      const cuts = [];
      calls = 0;
      const { machine } = upgrade(start, (own, call, args) => {
        if (!isWriting(call, args) || calls++ !== position) return undefined;
        if (fault === "a kill") throw KILLED;
        if (fault === "an error") return { ok: false, error: "EIO" };
        for (const storage of own.storage.powerCuts(8)) cuts.push(own.afterPowerCut(storage));
        return undefined;
      });
      ends.add(rowsIn(machine));
      assert.ok(keptIn(machine.must("verify")).includes("of the new version"), `at ${position}`);
      for (const cut of cuts) assert.equal(rowsIn(cut.boot(true).must("verify")), "acknowledged", `at ${position}`);
    }
    // Until the second copy is on record, the first is what there is. The old version's last rows are then in the newer state.
    const first = fault === "a power cut" ? [] : ["one"];
    assert.deepEqual(
      [...ends].filter((rows) => rows !== "acknowledged"),
      first,
    );
  });
