/** What a release retired on a running system, this build restores. */
import assert from "node:assert/strict";
import { BUILDS, testBesideRelease } from "../compatibility/released.js";
import { CONTAINER, Container } from "../support/container.js";
import { sh } from "../support/scratch.js";
import { commandOf, daemon, standingOf, WANTED } from "../support/units.js";

testBesideRelease(
  CONTAINER,
  "what a release's retirement stopped is started again, and its successor taken back",
  async (t) => {
    const box = new Container(t);
    for (const build of ["first", "released"]) sh("cp", BUILDS[build], box.root.at(`/usr/bin/${build}`));
    await box.boot();
    const all = (text) => ({ "up.service": text, "down.service": text, "unseen.service": text });
    const commands = () => ["up", "down", "unseen"].map((unit) => commandOf(box, unit));
    box.install(all(daemon(1)));
    box.sh("systemctl start up && first retire-notifier some up.service down.service");
    box.sh("first retire-notifier none unseen.service");
    box.install(all(daemon(2)));
    box.sh("systemctl start up down unseen");
    for (const name of ["some", "none"]) box.mothball(0, `restore ${name} --replace`);
    assert.deepEqual(commands(), ["/bin/sleep 1d", "", "/bin/sleep 1d"]);

    box.install({ "was.service": daemon(1) + WANTED, "next.service": daemon(2) + WANTED });
    box.sh("systemctl enable --now was && released run new was.service --successor was.service=next.service -- true");
    box.mothball(0, "restore new --sealed");
    assert.deepEqual([standingOf(box, "was"), standingOf(box, "next")], ["enabled active", "disabled inactive"]);
  },
);
