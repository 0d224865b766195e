/** `run` on a booted system, killed at chosen calls and followed by a reboot with nobody logged in. */

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { CONTAINER, Container } from "./container.js";
import { testWith } from "./needs.js";
import { statesOf } from "./scratch.js";
import { isSoak, shareWithLast } from "./share.js";
import { standingOf, WANTED } from "./units.js";

const CHANGES = "write,mkdirat,renameat2,unlinkat";
/** Each `systemctl` call begins with two files in memory, for its output. */
const CHILD = "memfd_create";
const CALLS = `${CHANGES},${CHILD},openat,fsync,syncfs`;

/**
 * Runs the command, and gives a call to kill it at for each state that it goes through: every call that changes the disk,
 * every `systemctl` call, and the first call after any of those. A reboot of a container loses nothing unsynced, so a
 * further sync would leave the same. The number of `openat` calls varies, so a file's creation is known by its neighbours.
 */
export function pointsOf(box, args) {
  box.sh(`strace -y -o /run/trace -e trace=${CALLS} mothball ${args}`);
  const counts = {};
  let changed = false;
  return box
    .sh("cat /run/trace")
    .split("\n")
    .flatMap((line) => {
      const [call] = /^\w*/.exec(line);
      counts[call] = (counts[call] ?? 0) + 1;
      const isOnDisk = /<\/(?:etc|usr|var|home)\b/.test(line);
      if (call === "openat") changed ||= isOnDisk && line.includes("O_CREAT");
      const changes = call === CHILD ? counts[call] % 2 === 1 : isOnDisk && CHANGES.split(",").includes(call);
      if (!changes && !(changed && /^(?:fsync|syncfs)$/.test(call)) && call !== "syncfs") return [];
      changed = changes;
      return [{ call, nth: counts[call], line }];
    });
}

/** Each copy that is made or dropped leaves the same state as the one before it. The simulation tries them all. */
export function withFewerCopies(all) {
  const isCopy = (point) => point?.line.includes("/.mothball-guarded");
  return all.filter((point, at) => !isCopy(point) || !isCopy(all[at - 1]) || !isCopy(all[at + 1]) || at % 16 === 0);
}

export async function killAndReboot(box, args, point) {
  const killer = point === null ? "" : `strace -o /dev/null -e inject=${point.call}:signal=KILL:when=${point.nth}`;
  const ran = box.attempt(`${killer} mothball ${args}; exit $?`);
  assert.equal(ran.status, 137, `${point?.line}\n${ran.output}`);
  await box.cutPower();
  await box.boot();
}

/** A daemon that notes each of its starts in this boot. */
export const noting = (word) => `[Service]\nExecStart=/bin/sh -c 'echo ${word} >>%t/starts; exec sleep infinity'\n`;

export function testKillsOfRun(release, successor, position) {
  const name = successor === "old.service" ? "its own name" : "a new name";
  const sentence = `run, killed at each call and then rebooted, leaves one notifier: a successor of ${name}, on ${release}`;
  testWith(CONTAINER, sentence, async (t) => {
    const box = await new Container(t, release).boot();
    const units = "/etc/systemd/system";
    box.root.plant({ "/srv/old": noting("old") + WANTED, "/srv/new": noting("new") + WANTED });
    const reset = () =>
      box.sh(`cd ${units} && rm -rf .mothball-* */.mothball-* old.service new.service */new.service /var/lib/mothball/*/*
        systemctl stop new.service; cp /srv/old old.service && systemctl -q enable old && systemctl restart old`);
    const running = (more = "") =>
      `run n old.service --settle 0 --successor old.service=${successor} -- sh -c 'cp /srv/new ${units}/${successor}${more}'`;

    function survivor(where) {
      const state = statesOf(box.mothball(0, "status")).at(-1) === "sealed" ? "new" : "old";
      const [kept, other] = state === "new" ? [successor, "old.service"] : ["old.service", successor];
      const starts = box.sh("for i in $(seq 100); do [ -s /run/starts ] || sleep 0.1; done; cat /run/starts");
      assert.deepEqual([starts, standingOf(box, kept), box.failed()], [state, "enabled active", ""], where);
      assert.equal(readFileSync(box.root.at(`${units}/${kept}`), "utf8"), noting(state) + WANTED, where);
      if (other !== kept) assert.match(standingOf(box, other), /^(?:absent|disabled) inactive$/, where);
      return state;
    }

    box.mothball(0, "seal first");
    reset();
    const points = shareWithLast(withFewerCopies(pointsOf(box, running())), position, 14);
    const outcomes = [];
    for (const point of [null, ...points]) {
      reset();
      await killAndReboot(box, running(point === null ? "; kill -9 $PPID" : ""), point);
      outcomes.push(survivor(point?.line ?? "in the installer"));
    }
    assert.match(outcomes.join(" "), isSoak ? /^(?:old ){15,}(?:new ?)+$/ : /^(?:old ){2,}(?:new ?)+$/);
    t.diagnostic(
      `${outcomes.length} kills and reboots, ${points.filter(({ call }) => call === CHILD).length} at systemctl`,
    );
  });
}
