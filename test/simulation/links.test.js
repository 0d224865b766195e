/** The links of a handover: recorded before they change, undone from the records, and never steered by a user. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { killPoints } from "./checker.js";
import { Machine } from "./machine.js";

const [ETC, LIB] = ["/etc/systemd/system", "/usr/lib/systemd/system"];
const unit = (more = "") => `[Timer]\n[Install]\nWantedBy=timers.target\n${more}`;
const linksOf = (machine) =>
  machine
    .find(/\.wants\/[^./][^/]*$/)
    .map(([path]) => path.replace(`${ETC}/`, ""))
    .sort();
const RETIRE = "retire-notifier old --successor old.timer=new.timer";

const withSuccessor = (more) =>
  Machine.with({
    [`${ETC}/old.timer`]: unit(),
    [`${ETC}/timers.target.wants/old.timer`]: { link: "../old.timer" },
    [`${LIB}/new.timer`]: unit("Also=extra.timer\n"),
    [`${LIB}/extra.timer`]: "[Timer]\n[Install]\nWantedBy=other.target\n",
    ...more,
  });

/** Once the successor's file is gone, only the record says that `extra.timer` came with it. */
function checkEveryCut(hook) {
  const { killed, end } = killPoints(withSuccessor().must(RETIRE), "seal old", hook);
  assert.deepEqual(linksOf(end), ["other.target.wants/extra.timer", "timers.target.wants/new.timer"]);
  for (const point of [...killed, end]) {
    for (const storage of point.storage.everyPowerCut()) {
      const machine = point.afterPowerCut(storage).remove(`${LIB}/new.timer`).must("restore old --sealed");
      assert.deepEqual([linksOf(machine), machine.find(/other\.target/)], [["timers.target.wants/old.timer"], []]);
    }
  }
}

test("a handover that is cut short anywhere is undone from its record, which needs its sync", () => {
  checkEveryCut(null);
  const dropping = (call, [, purpose]) =>
    call === "sync" && purpose === "a handover's record" ? { ok: true } : undefined;
  assert.throws(() => checkEveryCut(dropping), assert.AssertionError);
});

test("a damaged record of a handover holds up no restore", () => {
  const machine = withSuccessor().must(RETIRE, "seal old");
  machine.alter(machine.find(/handover-000001\.json$/)[0][0], { data: "damaged" });
  assert.deepEqual(linksOf(machine.must("restore old --sealed")), ["timers.target.wants/old.timer"]);
});

test("whichever call of a retirement fails, a successor that was enabled is never taken for absent", () => {
  const first = withSuccessor({ [`${ETC}/timers.target.wants/new.timer`]: { link: `${LIB}/new.timer` } });
  for (let position = 0, calls = 1; calls > position; position++) {
    const machine = first.fork();
    calls = 0;
    machine.run(RETIRE, () => (calls++ === position ? { ok: false, error: "EIO" } : undefined));
    assert.deepEqual(linksOf(machine.must("recover", "restore old")), linksOf(first), `call ${position}`);
  }
});

test("an alias that is something else's fails the seal, and nothing changes", () => {
  const machine = withSuccessor({
    [`${LIB}/new.timer`]: unit("Alias=nick.timer\n"),
    [`${ETC}/nick.timer`]: "theirs",
  }).must(RETIRE);
  const before = machine.picture();
  assert.match(machine.run("seal old").error.message, /alias .*nick\.timer is taken/);
  assert.deepEqual(machine.picture(), before);
});

const HOME = "/home/ann/.config/systemd/user";
const hers = (what) => ({ ...what, uid: 1000, gid: 100 });
const inHome = (more) =>
  Machine.with({
    "/etc/passwd": "ann:x:1000:100::/home/ann:/bin/sh\n",
    ...Object.fromEntries(
      ["/home/ann", "/home/ann/.config", "/home/ann/.config/systemd", HOME, `${HOME}/old.target.wants`].map((path) => [
        path,
        hers({ directory: true }),
      ]),
    ),
    [`${HOME}/old.timer`]: hers({ text: unit() }),
    [`${HOME}/old.target.wants/old.timer`]: hers({ link: "../old.timer" }),
    "/usr/share/systemd/user/new.timer": unit(),
    [ETC]: null,
  })
    .must("retire-notifier old --successor ~/.config/systemd/user/old.timer=new.timer")
    .plant(more);

test("in a home, a successor from any of the shared directories gets links that are the user's", () => {
  const made = inHome({})
    .must("seal old")
    .find(/timers\.target\.wants/);
  assert.deepEqual(
    made.map(([, { uid, gid, target }]) => [uid, gid, target]),
    [
      [1000, 100, undefined],
      [1000, 100, "/usr/share/systemd/user/new.timer"],
    ],
  );
});

test("no user can have a link made in a directory that is not theirs, or hold up the seal by trying", () => {
  for (const wants of [hers({ link: ETC }), { link: ETC }, { directory: true }]) {
    const machine = inHome({ [`${HOME}/timers.target.wants`]: wants });
    const { status, warnings } = machine.run("seal old");
    assert.deepEqual([status, warnings.length > 0, machine.find(/^\/(?:etc|home)\/.*new\.timer$/)], [0, true, []]);
  }
});
