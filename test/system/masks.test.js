/** A mask under a real systemd and a real dpkg. */
import assert from "node:assert/strict";
import { CONTAINER, Container } from "../support/container.js";
import { debianPackage } from "../support/debian.js";
import { testWith } from "../support/needs.js";
import { sh } from "../support/scratch.js";

const TIMER = "apticron.timer";

testWith(
  CONTAINER,
  "a masked apticron.timer is stopped, outlasts a reinstall and a reboot, and runs again after a restore",
  async (t) => {
    const machine = await new Container(t).boot();
    sh("cp", debianPackage("apticron-systemd"), machine.root.at("/root/apticron.deb"));
    const install = () => machine.sh("dpkg --force-depends -i /root/apticron.deb");
    const state = () => `${machine.attempt(`systemctl is-enabled ${TIMER}`).stdout.trim()} ${machine.states(TIMER)}`;
    install();
    assert.equal(state(), "enabled active");

    machine.mothball(0, `retire-notifier apticron --mask ${TIMER}`);
    assert.equal(state(), "masked inactive");
    install();
    assert.equal(state(), "masked inactive");
    await machine.cutPower();
    await machine.boot();
    assert.equal(state(), "masked inactive");
    machine.mothball(0, "verify");

    machine.mothball(0, "restore apticron");
    assert.deepEqual([state(), machine.failed()], ["enabled active", ""]);

    // Two names want the mask. Whichever is restored last takes it away, and starts what the first had stopped.
    for (const order of [
      ["one", "two"],
      ["two", "one"],
    ]) {
      for (const name of ["one", "two"]) machine.mothball(0, `retire-notifier ${name} --mask ${TIMER}`);
      const seen = order.map((name) => machine.mothball(0, `restore ${name}`) && state());
      assert.deepEqual(seen, ["masked inactive", "enabled active"], order.join());
    }
  },
);
