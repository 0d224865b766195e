/** Someone writes to the shared file between any two calls of a command, once or twice, and the command may be killed. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { strideOf } from "../support/share.js";
import { CRONTAB, crontab, JOB, LEFT, RETIRE_LINES, WHOLE, withCrontab } from "./lines-scenarios.js";
import { KILLED } from "./machine.js";

const numberAtPath = ({ storage }) => storage.live[storage.live[0].names.get("etc")].names.get("crontab");
const textAtPath = (machine) => machine.storage.live[numberAtPath(machine)].data;

function change({ storage }, inode, fields) {
  storage.change({ kind: "fields", inode, fields }, []);
}

/** Each opens the file, and gives the function that writes `line` and closes it. */
const WRITERS = {
  "appends in place"(machine, line) {
    const inode = numberAtPath(machine);
    change(machine, inode, { writers: true });
    return () => change(machine, inode, { data: machine.storage.live[inode].data + line, writers: false });
  },
  "renames a new file over it": (machine, line) => () => {
    machine.plant({ [CRONTAB]: crontab(textAtPath(machine) + line) });
    machine.storage.sync(numberAtPath(machine));
  },
};

const edited = () =>
  withCrontab()
    .must(RETIRE_LINES)
    .remove(CRONTAB)
    .plant({ [CRONTAB]: crontab(`${LEFT}c\n`) });
const COMMANDS = {
  "a retire": { start: withCrontab(), command: RETIRE_LINES, text: WHOLE },
  "a restore": { start: withCrontab().must(RETIRE_LINES), command: "restore old", text: WHOLE },
  "a merge": { start: edited().settle(), command: "restore old", text: `${WHOLE}c\n` },
};

/** Runs the command, with `events[N]` happening just before its Nth call that could see or change the file. */
function runWith(machine, command, events) {
  let calls = 0;
  const report = machine.run(command, (call, [fd], disk) => {
    if (/^(?:open|hasWriters|exchange|rename|remove)$/.test(call) && disk.descriptors.get(fd).path.startsWith("/etc"))
      events[calls++]?.();
  });
  return { report, calls };
}

/** Gets the lines back, and checks that they are there once and every edit is somewhere. Gives how many are set aside. */
function checkNothingLost(machine, text, edits, where) {
  machine.must("recover");
  const open = machine.run("status").transactions.some(({ state }) => state === "retired");
  assert.equal(textAtPath(machine).includes(JOB), !open, where);
  machine.must("restore old");
  const live = textAtPath(machine);
  assert.equal(live.replace(/edit \d\n/g, ""), text, where);
  const named = machine.run("status").warnings.flatMap(({ path }) => path ?? []);
  const kept = machine.find(/\/\.mothball-\w+\/./);
  assert.deepEqual(
    kept.map(([path]) => path),
    named,
    `status names all that is kept: ${where}`,
  );
  for (const edit of edits) {
    assert.ok(live.split(edit).length <= 2, `doubled: ${where}`);
    assert.ok(
      [live, ...kept.map(([, { data }]) => data)].some((one) => one.includes(edit)),
      `lost: ${where}`,
    );
  }
  return edits.filter((edit) => !live.includes(edit)).length;
}

function* pairs(count) {
  for (let first = 0; first < count; first++)
    for (let second = first + 1; second <= count + 8; second += strideOf(3)) yield [first, second];
}

const kill = () => {
  throw KILLED;
};

for (const [name, { start, command, text }] of Object.entries(COMMANDS)) {
  const { calls } = runWith(start.fork(), command, []);

  for (const [how, open] of Object.entries(WRITERS)) {
    test(`when someone ${how} at any moment of ${name}, their edit stays in the file`, () => {
      const exits = new Set();
      for (let at = 0; at < calls; at++) {
        const machine = start.fork();
        const { report } = runWith(machine, command, { [at]: () => open(machine, "edit 1\n")() });
        exits.add(report.status);
        assert.equal(checkNothingLost(machine, text, ["edit 1\n"], `at ${at}`), 0, `at ${at}`);
      }
      assert.deepEqual([...exits].sort(), command === RETIRE_LINES ? [0, 1] : [0]);
    });

    test(`when someone ${how} twice during ${name}, neither edit is lost`, (t) => {
      let [races, forks] = [0, 0];
      for (const [first, second] of pairs(calls)) {
        const [machine, edits] = [start.fork(), []];
        const write = () => open(machine, edits[edits.push(`edit ${edits.length}\n`) - 1])();
        const { report } = runWith(machine, command, { [first]: write, [second]: write });
        assert.ok([0, 1].includes(report.status), `${first}, ${second}: ${report.error?.message}`);
        forks += checkNothingLost(machine, text, edits, `at ${first} and ${second}`);
        races++;
      }
      assert.ok(forks > 0, "some edits fell on either side of an exchange");
      t.diagnostic(`${races} races, ${forks} with a version set aside`);
    });

    test(`when someone ${how} during ${name}, which is then cut short, no edit is lost`, (t) => {
      let states = 0;
      for (const [first, second] of pairs(calls)) {
        const machine = start.fork();
        const events = { [first]: () => open(machine, "edit 1\n")(), [second]: kill };
        if (runWith(machine, command, events).report.status !== null) continue;
        const where = `at ${first}, killed at ${second}`;
        assert.equal(checkNothingLost(machine.fork(), text, ["edit 1\n"], where), 0, where);
        open(machine, "edit 2\n")();
        checkNothingLost(machine, text, ["edit 1\n", "edit 2\n"], `${where}, edited again`);
        states += 2;
      }
      t.diagnostic(`${states} states`);
    });
  }

  test(`when someone holds the file open from any moment of ${name} to any later one, what they write is not lost`, () => {
    for (const [first, second] of [...pairs(calls), ...Array.from({ length: calls }, (_, at) => [at, -1])]) {
      const machine = start.fork();
      let finish = null;
      const close = () => {
        finish?.();
        finish = null;
      };
      const hold = () => {
        finish = WRITERS["appends in place"](machine, "edit 1\n");
      };
      const { report } = runWith(machine, command, { [first]: hold, [second]: close });
      assert.ok([0, 1].includes(report.status), `${first}, ${second}: ${report.error?.message}`);
      close();
      checkNothingLost(machine, text, ["edit 1\n"], `from ${first} to ${second}`);
    }
  });
}

test("a link that takes the file's place just before the exchange is kept, like the file that then replaces it", () => {
  const machine = withCrontab();
  let exchanged = false;
  const { status } = machine.run(RETIRE_LINES, (call) => {
    if (exchanged) machine.plant({ [CRONTAB]: crontab("theirs\n") });
    exchanged = call === "exchange";
    if (exchanged) machine.plant({ [CRONTAB]: { link: "elsewhere" } });
  });
  const kept = machine.find(/\/\.mothball-\w+\/./).map(([, { target }]) => target);
  assert.deepEqual([status, textAtPath(machine), kept], [1, "theirs\n", ["elsewhere"]]);
});

test("a file that never holds still ends the restore with exit 3, and recover finishes it later", () => {
  const machine = COMMANDS["a restore"].start.fork();
  const { status, error } = machine.run("restore old", (call) => {
    if (call === "hasWriters") WRITERS["appends in place"](machine, "edit 1\n")();
  });
  assert.deepEqual([status, error.code], [3, "entry-changed"]);
  assert.equal(textAtPath(machine.must("recover")).replaceAll("edit 1\n", ""), WHOLE);
});

test("a file system that is known to have no exchange is refused, and any other is rolled back", () => {
  for (const [quirks, status] of [
    [{ noReplace: false }, 2],
    [{ exchange: false }, 1],
  ]) {
    const machine = withCrontab(WHOLE, { quirks });
    const before = machine.picture();
    const report = machine.run(RETIRE_LINES);
    assert.deepEqual([report.status, report.error.code, machine.picture()], [status, "unsupported-type", before]);
  }
});
