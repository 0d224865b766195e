/** A kill at each systemctl call, or no answer to one, and then `recover`. */

import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { CONTAINER, Container } from "../support/container.js";
import { testWith } from "../support/needs.js";
import { strideOf } from "../support/share.js";
import { commandOf, DAEMON, daemon, onEachSystemd, standingOf, TIMER, WANTED } from "../support/units.js";

/** `round` gets a function that runs mothball and kills it as it begins a call. Gives about the number of calls. */
function atEachCall(box, round) {
  let kills = 0;
  for (let nth = 0; nth === kills; nth += strideOf(2)) {
    round((args) => {
      // Each call begins with two files in memory, for its output.
      const injection = `memfd_create:signal=KILL:when=${2 * nth + 1}`;
      const ran = box.attempt(`strace -o /dev/null -e inject=${injection} mothball ${args}; exit $?`);
      assert.ok([0, 137].includes(ran.status), ran.output);
      kills += ran.status === 137 ? strideOf(2) : 0;
    });
  }
  return kills;
}

/** The rounds start units more often than systemd allows. */
const UNLIMITED = Object.fromEntries(
  ["service", "timer"].map((type) => [`${type}.d/unlimited.conf`, "[Unit]\nStartLimitIntervalSec=0\n"]),
);

onEachSystemd("files and units agree after a kill at each systemctl call", {
  "of a retirement"(box) {
    box.install({
      ...UNLIMITED,
      "k.timer": TIMER,
      "k.service": DAEMON,
      "held.service": DAEMON,
      "holder.service": `[Unit]\nUpholds=held.service\n${DAEMON}`,
      "bound.service": `[Unit]\nBindsTo=k.service\nAfter=k.service\n${DAEMON}`,
    });
    box.sh("systemctl enable --now k.timer && systemctl start k holder held bound");
    const outcomes = new Set();
    const kills = atEachCall(box, (run) => {
      run("retire-notifier k k.timer k.service held.service");
      box.mothball(0, "recover");
      const isThere = existsSync(box.root.at("/etc/systemd/system/k.timer"));
      outcomes.add(isThere);
      assert.deepEqual(
        [box.states("k.timer k held bound"), box.failed()],
        [
          Array(4)
            .fill(isThere ? "active" : "inactive")
            .join(" "),
          "",
        ],
      );
      if (!isThere) box.mothball(0, "restore k");
    });
    assert.ok(kills >= 8 && outcomes.size === 2, `${kills} kills`);
  },

  "of a restore over a replacement of the same name"(box) {
    box.install({ "r.service": daemon(1) + WANTED });
    box.sh("systemctl enable --now r");
    const kills = atEachCall(box, (run) => {
      box.mothball(0, "retire-notifier r r.service");
      box.root.plant({ "/etc/systemd/system/r.service": daemon(2) });
      box.sh("systemctl start r");
      run("restore r --replace");
      box.mothball(0, "recover");
      assert.deepEqual(
        [readFileSync(box.root.at("/etc/systemd/system/r.service"), "utf8"), commandOf(box, "r"), standingOf(box, "r")],
        [daemon(1) + WANTED, "/bin/sleep 1d", "enabled active"],
      );
    });
    assert.ok(kills >= 5, `${kills} kills`);
  },
});

testWith(CONTAINER, "a hung systemd is given up on once, and holds up no file", async (t) => {
  const box = await new Container(t).boot();
  box.install({ "h.service": DAEMON });
  box.sh("systemctl start h");
  box.mothball(0, "retire-notifier h h.service");
  process.kill(Number(box.init), "SIGSTOP");
  const ran = box.attempt("strace -f -o /run/calls -e trace=execve mothball --json restore h");
  process.kill(Number(box.init), "SIGCONT");
  assert.deepEqual([ran.status, box.sh("grep -c /usr/bin/systemctl /run/calls")], [3, "1"]);
  assert.match(JSON.parse(ran.stdout).error.message, /did not finish within 15 s/);
  assert.equal(readFileSync(box.root.at("/etc/systemd/system/h.service"), "utf8"), DAEMON);
  box.mothball(0, "recover");
  assert.equal(box.states("h"), "active");
});
