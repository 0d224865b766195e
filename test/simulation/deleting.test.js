/** What discard and gc keep, and why. The simulated machine's clock can be set. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { codesOf } from "../support/scratch.js";
import { isSoak } from "../support/share.js";
import { KILLED } from "./machine.js";
import { fresh, RETIRE, SCRIPT } from "./scenarios.js";

const DAY = 864e5;
const GC = "gc --older-than 30d --apply";
const claimsOf = (machine) =>
  machine.find(/\/\.mothball-\w+\/./).map(([path]) => path.replace(/.*\.mothball-\w+\//, ""));

function later(machine, days) {
  machine.now += days * DAY;
  return machine;
}

function keeps(machine, command, status, code) {
  const before = machine.key();
  const report = machine.run(command);
  assert.deepEqual([report.status, report.changed, machine.key() === before], [status, false, true]);
  assert.ok([...codesOf(report), report.error?.code].includes(code), JSON.stringify(report));
  return report;
}

test("gc previews, then frees what it said, and the name's seal outlives the files", () => {
  const machine = later(fresh().must(RETIRE, "seal old"), 31);
  const before = machine.key();
  const preview = machine.run("gc --older-than 30d");
  assert.deepEqual(
    [preview.changed, preview.space, machine.key() === before],
    [true, { heldBytes: 0, freedBytes: 18 }, true],
  );
  const report = machine.run(GC);
  assert.deepEqual(
    [report.transactions[0].state, report.space, machine.find(/\.mothball-/)],
    ["discarded", preview.space, []],
  );
  keeps(machine.plant({ [SCRIPT]: "#!/bin/sh\n" }), RETIRE, 0, "sealed");
});

test("age runs from the seal, not from the retirement or an mtime, and a time in the future protects", () => {
  const machine = later(fresh().must(RETIRE), 100).must("seal old");
  assert.equal(keeps(later(machine, 29), GC, 0, "too-recent").space.heldBytes, 18);
  keeps(later(machine, -500), "gc --older-than 0s --apply", 0, "too-recent");
  assert.equal(later(machine, 501).run(GC).changed, true);
});

test("a later seal of the same name does not make an older retirement young again", () => {
  const machine = later(fresh().must(RETIRE, "seal old"), 31).must(
    "retire-notifier old --plan link --again",
    "seal old",
    GC,
  );
  assert.deepEqual(claimsOf(machine), ["old"]);
});

test("gc keeps an unsealed retirement, an abandoned one and an only copy, inside a directory too", () => {
  keeps(later(fresh().must(RETIRE), 31), GC, 0, "unsealed");
  keeps(later(fresh().must(RETIRE, "recover --abandon aaaaaaaaaaaaaaa1"), 31), GC, 0, "abandoned");
  for (const retire of [`retire-notifier old ${SCRIPT}`, "retire-notifier old --plan tree"]) {
    const machine = later(fresh().must(retire, "seal old"), 31);
    keeps(machine, GC, 0, "only-copy");
    keeps(machine, "discard old", 2, "only-copy");
    assert.deepEqual(claimsOf(machine.must("discard old --force")), []);
  }
});

test("a file that matched no pin, and was parked anyway, is an only copy", () => {
  const machine = fresh().alter(SCRIPT, { data: "edited" }).must(`${RETIRE} --if-modified retire`, "seal old");
  assert.equal(keeps(later(machine, 31), GC, 0, "only-copy").warnings[0].path, SCRIPT);
});

test("gc never touches a replaced occupant", () => {
  const machine = later(
    fresh()
      .must(RETIRE, "seal old")
      .plant({ [SCRIPT]: "new" })
      .must("restore old --sealed --replace"),
    31,
  );
  assert.equal(keeps(machine, GC, 0, "occupant-parked").space.heldBytes, 3);
});

test("what a claim holds beyond the manifest stays, even with --force", () => {
  for (const command of [GC, "discard old --force"]) {
    const machine = later(fresh().must(RETIRE, "seal old"), 31);
    machine.plant({ [`${machine.find(/bin\/\.mothball-\w+$/)[0][0]}/notes`]: "mine" });
    assert.ok(codesOf(machine.run(command)).includes("left-in-claim"));
    assert.deepEqual(claimsOf(machine), ["notes"]);
    keeps(machine, command, 0, "left-in-claim");
  }
});

test("a damaged retirement is kept whole, even with --force, and does not stop the others", () => {
  for (const [code, harm] of [
    [
      "parked-altered",
      (machine) => machine.alter(machine.find(/\.mothball-\w+\/old-notify$/)[0][0], { data: "#!/bin/sx\n" }),
    ],
    ["record-damaged", (machine) => machine.alter(machine.find(/1\.old\/manifest\.json$/)[0][0], { data: "" })],
    [
      "newer-format",
      (machine) => machine.alter(machine.find(/1\.old\/manifest\.json$/)[0][0], { data: '{"schemaVersion":9}' }),
    ],
  ]) {
    const machine = later(
      harm(fresh().must(RETIRE, "seal old", "retire-notifier other --plan link", "seal other")),
      31,
    );
    keeps(machine, "discard old --force", 3, code);
    const report = machine.run(GC);
    assert.deepEqual(
      [report.status, report.error.code, claimsOf(machine).sort()],
      [3, code, ["old-notify", "old.timer", "old.timer"]],
    );
  }
});

test("a file added inside a parked directory keeps the whole directory", () => {
  const machine = fresh().must("retire-notifier old --plan tree");
  keeps(
    machine.plant({ [`${machine.find(/\.mothball-\w+\/old$/)[0][0]}/added`]: "mine" }),
    "discard old --force",
    3,
    "parked-altered",
  );
});

test("discarding an open retirement seals it", () => {
  keeps(
    fresh()
      .must(RETIRE, "discard old")
      .plant({ [SCRIPT]: "#!/bin/sh\n" }),
    RETIRE,
    0,
    "sealed",
  );
});

test("verify reports what is altered, missing or back in place", () => {
  const retired = () => fresh().must(RETIRE);
  const parked = (machine) => machine.find(/\.mothball-\w+\/old-notify$/)[0][0];
  assert.deepEqual(retired().run("verify").warnings, []);
  keeps(retired().plant({ [SCRIPT]: { text: "#!/bin/sh\n", mode: 0o755 } }), "verify", 0, "back-in-place");
  keeps(retired().plant({ [SCRIPT]: "other" }), "verify old", 0, "replacement-present");
  let machine = retired();
  assert.equal(
    keeps(machine.alter(parked(machine), { data: "#!/bin/sx\n" }), "verify", 3, "parked-altered").transactions[0].state,
    "damaged",
  );
  machine = retired();
  for (const command of ["verify", "status"])
    keeps(machine.fork().remove(parked(machine)), command, 3, "parked-missing");
});

test("gc's report is bounded, however many transactions there are", () => {
  const machine = fresh();
  for (let count = 0; count < 120; count++) {
    machine.plant({ [`/opt/link${count}`]: { link: "x" }, [`/srv/file${count}`]: "x" });
    machine
      .must(
        `retire-notifier a${count} /opt/link${count}`,
        `seal a${count}`,
        `retire-notifier b${count} /srv/file${count}`,
      )
      .settle();
  }
  const report = later(machine, 31).run(GC);
  assert.deepEqual([report.transactions.length, report.warnings.length, report.space.heldBytes], [100, 102, 120]);
  assert.equal(claimsOf(machine).length, 120);
});

test("ten times the transactions cost gc at most twelve times the calls and the names read", () => {
  const workFor = (count) => {
    const machine = fresh();
    for (let at = 0; at < count; at++)
      machine
        .plant({ [`/opt/link${at}`]: { link: "x" } })
        .must(`retire-notifier a${at} /opt/link${at}`, `seal a${at}`)
        .settle();
    const work = { calls: 0, names: 0 };
    const { status } = later(machine, 31).run(GC, (call, args, disk) => {
      work.calls++;
      if (call === "list") work.names += disk.list(...args).value?.length ?? 0;
    });
    assert.deepEqual([status, claimsOf(machine)], [0, []]);
    return work;
  };
  const [few, many] = (isSoak ? [20, 200] : [8, 80]).map(workFor);
  assert.ok(many.calls <= 12 * few.calls && many.names <= 12 * few.names, JSON.stringify([few, many]));
});

/** How often a command lists a directory that only the search for moved claims has a reason to. */
function searchesOf(machine, command) {
  let searches = 0;
  machine.fork().run(command, (call, [fd], disk) => {
    if (call === "list" && disk.descriptors.get(fd).path === "/srv/far") searches++;
  });
  return searches;
}

test("the search for moved claims lists a directory once, however many restores have left a claim", () => {
  const machine = fresh().plant({ "/srv/far/away": null });
  for (const text of ["one", "two", "three"])
    machine
      .must(RETIRE)
      .plant({ [SCRIPT]: text })
      .must("restore old --replace");
  assert.deepEqual(
    ["status", "discard old --force"].map((command) => searchesOf(machine, command)),
    [1, 1],
  );
});

test("and however many retirements have lost theirs", () => {
  const machine = fresh().plant({ "/srv/far/away": null });
  for (const name of ["a", "b", "c"]) {
    machine.plant({ [`/opt/${name}/file`]: name }).must(`retire-notifier old /opt/${name}/file --again`, "seal old");
    machine.remove(`/opt/${name}`);
  }
  assert.deepEqual(
    ["status", "discard old --force"].map((command) => searchesOf(machine, command)),
    [1, 1],
  );
});

test("a claim that moves while a discard is interrupted stays in sight, and a later discard gets it", () => {
  const machine = fresh().plant({ "/opt/gone/file": "old" }).must("retire-notifier old /opt/gone/file");
  const killAtDeletion = (call) => {
    if (call === "remove") throw KILLED;
  };
  assert.equal(machine.run("discard old --force", killAtDeletion).status, null);
  machine.move("/opt/gone", "/opt/moved").must("recover");
  assert.deepEqual([claimsOf(machine), codesOf(machine.run("status"))], [["file"], ["left-in-claim", "sealed"]]);
  assert.deepEqual(claimsOf(machine.must("reclaim old", "discard old --force")), []);
});
