/** Damaged records give a correct recovery or exit 3, and never a wrong move. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { decodeEnvelope, encodeEnvelope, FORMAT_VERSION } from "#journal/envelope";
import { seeded } from "../support/random.js";
import { fresh, RETIRE, SCRIPT } from "./scenarios.js";

const ID = "aaaaaaaaaaaaaaa1";
const MARKER = new RegExp(`/${ID}\\.[a-z]`);

const killed = (machine, command, rename) => machine.killedAtRename(command, rename).settle();

const SITUATIONS = {
  "an interrupted retire": [() => killed(fresh(), RETIRE, 6), "recover"],
  "an interrupted restore": [() => killed(fresh().must(RETIRE), "restore old", 3), "recover"],
  "an interrupted discard": [() => killed(fresh().must(RETIRE), "discard old", 2), "recover"],
  "a retirement at rest": [() => fresh().must(RETIRE), "restore old"],
};

function stopsAndTouchesNothing(machine, command, what) {
  const before = machine.key();
  const { status, error } = machine.run(command);
  assert.equal(status, 3, what);
  assert.ok(machine.key() === before, what);
  return error;
}

for (const [name, [start, command]] of Object.entries(SITUATIONS)) {
  test(`in ${name}, every truncation and a change of every byte of each record stops with exit 3`, (t) => {
    const machine = start();
    let cases = 0;
    for (const [path, { data }] of machine.find(/\.json$/)) {
      for (let at = 0; at < data.length; at++) {
        const flipped =
          data.slice(0, at) + String.fromCharCode(data.charCodeAt(at) ^ (1 << (at % 8))) + data.slice(at + 1);
        for (const damaged of [data.slice(0, at), flipped])
          stopsAndTouchesNothing(machine.fork().alter(path, { data: damaged }), command, `${path} at ${at}`);
        cases += 2;
      }
      stopsAndTouchesNothing(machine.fork().remove(path), command, `${path} removed`);
    }
    assert.ok(cases > 2000);
    t.diagnostic(`${cases} damaged records`);
  });

  test(`in ${name}, a lost, doubled or garbled marker stops with exit 3, and --abandon gets out`, () => {
    const [[marker]] = start().find(MARKER);
    const [[directory]] = start().find(/transactions\/[^/]+$/);
    for (const harm of [
      (machine) => machine.remove(marker),
      (machine) => machine.plant({ [`/var/lib/mothball/pending/${ID}.restoring.5`]: "" }),
      (machine) => machine.plant({ [`${directory}/${ID}.retired.5`]: "" }),
      (machine) => machine.remove(marker).plant({ [`/var/lib/mothball/pending/${ID}.exploding.5`]: "" }),
      (machine) => machine.remove(marker).plant({ [`${directory}/${ID}.retiring.5`]: "" }),
    ]) {
      const machine = harm(start());
      const tree = machine.picture();
      for (const line of ["recover", "status", RETIRE, "seal old", "discard old --force", "gc --older-than 0s --apply"])
        stopsAndTouchesNothing(machine, line, `${harm}: ${line}`);
      const { next } = stopsAndTouchesNothing(machine, command, String(harm));
      assert.equal(next, `mothball recover --abandon ${ID}`);
      assert.deepEqual(machine.must(next.slice("mothball ".length), "status", "recover").picture(), tree);
    }
  });
}

test("the reader refuses every other value of every byte of a manifest and of a journal record", (t) => {
  let cases = 0;
  for (const [, { data }] of fresh()
    .must("retire-notifier old --plan link")
    .find(/\.json$/)) {
    const bytes = Buffer.from(data, "latin1");
    assert.ok(decodeEnvelope(bytes, () => true).ok);
    for (const [at, original] of bytes.entries()) {
      for (let offset = 1; offset < 256; offset++, cases++) {
        bytes[at] = (original + offset) % 256;
        if (decodeEnvelope(bytes, () => true).ok) assert.fail(`byte ${at} as ${bytes[at]}`);
      }
      bytes[at] = original;
    }
  }
  t.diagnostic(`${cases} changed bytes`);
});

for (const [what, code, change] of [
  ["damaged", "record-damaged", (data) => data.replace("old.timer", "odd.timer")],
  [
    "from a newer release",
    "newer-format",
    (data) => data.replace(`"schemaVersion":${FORMAT_VERSION}`, `"schemaVersion":${FORMAT_VERSION + 1}`),
  ],
]) {
  test(`a record that is ${what} is left byte for byte, and other names still work`, () => {
    const machine = killed(fresh(), RETIRE, 6);
    const [[path, { data }]] = machine.find(/manifest\.json$/);
    machine.alter(path, { data: change(data) });
    const records = () => machine.find(new RegExp(ID)).map(([at, inode]) => [at, inode.data]);
    const before = records();
    for (const line of ["retire-notifier other --plan tree", "seal other", "restore other --sealed"]) {
      const { status, warnings } = machine.run(line);
      assert.deepEqual([status, warnings.some((warning) => warning.code === code)], [0, true]);
    }
    const { status, error, transactions } = machine.run("status");
    assert.deepEqual(
      [status, error.code, transactions.map(({ state }) => state).sort()],
      [3, code, ["damaged", "restored"]],
    );
    assert.equal(machine.run("status other").status, 0);
    assert.deepEqual(records(), before);
  });
}

test("when a moved path is recreated after a crash, the command that exit 3 names gets out of it", () => {
  for (const machine of [killed(fresh(), RETIRE, 7), killed(fresh().must(RETIRE), "restore old", 2)]) {
    machine.plant({ [SCRIPT]: "recreated" });
    const error = stopsAndTouchesNothing(machine, "recover", "blocked");
    assert.deepEqual([error.code, error.next], ["path-occupied", "mothball recover --replace"]);
    assert.deepEqual(machine.run("status").error, error);
    assert.equal(machine.run(`retire-notifier other ${SCRIPT}`).error.code, "path-in-use");
    machine.must("recover --replace", "status");
    assert.deepEqual(
      machine.picture().filter((line) => !line.includes("/.mothball-")),
      fresh().picture(),
    );
    assert.equal(machine.find(/replaced-1$/)[0][1].data, "recreated");
  }
});

test("a script altered after a crash is not put back by recover; the command named restores the rest", () => {
  const machine = killed(fresh(), RETIRE, 7);
  machine.alter(machine.find(/\.mothball-\w+\/old-notify$/)[0][0], { data: "#!/bin/sx\n" });
  const { next } = stopsAndTouchesNothing(machine, "recover", "altered");
  assert.equal(next, "mothball restore old --partial");
  assert.equal(machine.run("restore old --partial").status, 3);
  assert.deepEqual(
    [machine.must("status").find(/system\/old\.timer$/).length, machine.find(/bin\/old-notify$/).length],
    [1, 0],
  );
});

test("seeded nonsense under a valid checksum never crashes a reader, nor moves a bystander", () => {
  const random = seeded(7);
  const machine = fresh().must("retire-notifier old --plan small /opt/old");
  const nonsense = [
    null,
    -1,
    1.5,
    1e99,
    "",
    "/",
    "..",
    "/../x",
    "a/../../b",
    "/a//b",
    "\0",
    "\ud800",
    [],
    {},
    [[]],
    true,
    "x".repeat(5000),
    undefined,
  ];
  const mutate = (value) => {
    const key = random.pick(Object.keys(value));
    const deeper = typeof value[key] === "object" && value[key] !== null && random.chance(0.85);
    if (deeper) mutate(value[key]);
    else if (key !== undefined) value[key] = random.pick(nonsense);
  };
  const statuses = new Set();
  for (let round = 0; round < 1500; round++) {
    const [path, { data }] = random.pick(machine.find(/\.json$/));
    const { body } = JSON.parse(data);
    mutate(body);
    const copy = machine.fork().alter(path, { data: encodeEnvelope(body).toString("latin1") });
    statuses.add(
      copy.run(random.pick(["restore old", "verify", "discard old --force", "restore old --partial"])).status,
    );
    assert.equal(copy.find(/^\/usr\/local\/bin\/bystander$/).length, 1, `round ${round}`);
  }
  assert.ok(statuses.has(3) && !statuses.has(1), [...statuses].join());
});
