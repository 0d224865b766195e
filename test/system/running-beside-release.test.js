/** One state directory on a running system, shared with the released executable. */
import assert from "node:assert/strict";
import { BUILDS, testBesideRelease } from "../compatibility/released.js";
import { CONTAINER, Container } from "../support/container.js";
import { sh } from "../support/scratch.js";
import { commandOf, daemon } from "../support/units.js";

testBesideRelease(CONTAINER, "either release starts what the other's retirement stopped", async (t) => {
  const box = new Container(t);
  sh("cp", BUILDS.released, box.root.at("/usr/bin/released"));
  await box.boot();
  const all = (text) => ({ "up.service": text, "down.service": text, "unseen.service": text });
  const commands = () => ["up", "down", "unseen"].map((unit) => commandOf(box, unit));
  box.install(all(daemon(1)));
  box.sh("systemctl start up && released retire-notifier some up.service down.service");
  box.sh("released retire-notifier none unseen.service");
  box.install(all(daemon(2)));
  box.sh("systemctl start up down unseen");
  for (const name of ["some", "none"]) box.mothball(0, `restore ${name} --replace`);
  assert.deepEqual(commands(), ["/bin/sleep 1d", "", "/bin/sleep 1d"]);

  box.mothball(0, "retire-notifier new up.service down.service --if-running stop");
  box.sh("released restore new");
  assert.deepEqual(commands(), ["/bin/sleep 1d", "", "/bin/sleep 1d"]);
});
