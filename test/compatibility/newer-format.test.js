/** The release may share a state directory with this build, as a vendored copy does. It must leave format 2 alone. */
import assert from "node:assert/strict";
import { everything, picture } from "../support/picture.js";
import { codesOf, copyOf, SAMPLE, SAMPLE_TARGETS, scratchRoot } from "../support/scratch.js";
import { injected, writingCalls } from "../support/strace.js";
import { runBy, testBesideRelease } from "./released.js";

const TREE = {
  ...SAMPLE,
  "/etc/crontab": "17 * * * * root backup\n30 6 * * * root /usr/local/bin/old-notify\n",
  "/usr/lib/systemd/system/packaged.timer": "[Timer]\nOnCalendar=daily\n",
  "/usr/lib/systemd/system/new.timer": "[Timer]\nOnCalendar=daily\n\n[Install]\nWantedBy=timers.target\n",
};
const RETIRE = ["retire-notifier", "old", ...SAMPLE_TARGETS];
const UNDOINGS = [
  ["restore", "old"],
  ["discard", "old", "--force"],
];

/** Each way into format 2, and the commands that can follow it. */
const FEATURES = {
  lines: [[...RETIRE, "--cron-lines"], ...UNDOINGS],
  "a mask": [[...RETIRE, "--mask", "packaged.timer"], ...UNDOINGS],
  "a successor": [[...RETIRE, "--successor", "old.timer=new.timer"], ...UNDOINGS],
};

const RELEASED_COMMANDS = [
  ["status"],
  ["recover", "--replace"],
  ["restore", "old", "--sealed", "--replace", "--partial"],
  ["discard", "old", "--force"],
  ["gc", "--older-than", "0s", "--apply"],
];

/** Once a retirement is over, these begin something new, which the release is free to do. */
const WHILE_IT_LASTS = [["seal", "old"], RETIRE];

/** The marker's phase and whether it is pending, or null before there is one. */
function phaseOf(root) {
  const markers = Object.keys(everything(root)).map((path) => /\/(pending\/)?\w{16}\.([a-z-]+)[+\w]*\.\d+$/.exec(path));
  const [, pending, phase] = markers.find((match) => match !== null) ?? [];
  return phase === undefined ? null : `${phase}${pending ? ", pending" : ""}`;
}

/** Roots in which `args` was killed, the latest for each phase that it goes through, and one in which it finished. */
function phasesOf(t, prepared, args) {
  const finished = copyOf(t, prepared);
  const renames = writingCalls(t, finished, args).filter(({ call }) => call === "renameat2");
  const crashed = renames.map((point) => {
    const root = copyOf(t, prepared);
    assert.equal(injected(root, args, point).signal, "SIGKILL");
    return root;
  });
  return [...crashed, finished].map((root) => [phaseOf(root), root]);
}

function checkLeftAlone(root, phase) {
  const before = everything(root);
  const isOver = phase === "restored" || phase === "discarded";
  const codes = [...RELEASED_COMMANDS, ...(isOver ? [] : WHILE_IT_LASTS)].flatMap((args) => {
    const report = runBy("released", root).json(args);
    const after = everything(root);
    const written = Object.keys({ ...before, ...after }).filter((path) => before[path] !== after[path]);
    assert.deepEqual(written, [], `${args[0]} in ${phase}`);
    return [report.error?.code, ...codesOf(report)];
  });
  assert.ok((isOver || codes.includes("newer-format")) && !codes.includes("record-damaged"), `${phase}: ${codes}`);
}

for (const [feature, [first, ...later]] of Object.entries(FEATURES)) {
  testBesideRelease(["strace"], `the release leaves a retirement with ${feature} untouched in every phase`, (t) => {
    const home = scratchRoot(t, TREE);
    const retired = copyOf(t, home);
    retired.ok(...first);
    const phases = new Map([...later.flatMap((args) => phasesOf(t, retired, args)), ...phasesOf(t, home, first)]);
    for (const phase of ["preparing, pending", "retiring, pending", "retired", "restoring, pending", "discarded"])
      assert.ok(phases.has(phase), `${phase} is among ${[...phases.keys()].join("; ")}`);

    // The release erases this phase unread, so nothing may have been touched in it.
    const preparing = phases.get("preparing, pending");
    runBy("released", preparing).ok("recover");
    assert.deepEqual([phaseOf(preparing), picture(preparing)], [null, picture(home)]);
    phases.delete("preparing, pending");

    for (const [phase, root] of phases) {
      checkLeftAlone(root, phase);
      root.ok("recover");
    }
    t.diagnostic([...phases.keys()].join("; "));
  });

  testBesideRelease([], `a retirement with ${feature} that the release abandons can still be got back`, (t) => {
    const root = scratchRoot(t, TREE);
    const original = picture(root);
    const [{ id }] = root.ok(...first).transactions;
    const parked = picture(root);
    runBy("released", root).ok("recover", "--abandon", id);
    assert.deepEqual(picture(root), parked);
    assert.equal(root.json(["status"]).transactions[0].state, "abandoned");
    root.ok("restore", `uid:${id}`, "--sealed");
    assert.deepEqual(picture(root), original);
  });
}

testBesideRelease(["strace"], "the release leaves a run untouched in every phase, and while its command runs", (t) => {
  const home = scratchRoot(t, TREE);
  const run = ["run", "old", ...SAMPLE_TARGETS, "--"];
  const phases = new Map(phasesOf(t, home, [...run, "false"]));
  const installing = copyOf(t, home);
  assert.equal(installing.text([...run, "sh", "-c", 'kill -KILL "$PPID"']).signal, "SIGKILL");
  assert.equal(phaseOf(installing), "retired, pending");
  phases.set("installing", installing);
  for (const [phase, root] of phases) {
    if (phase === "preparing, pending") runBy("released", root).ok("recover");
    else checkLeftAlone(root, phase);
    root.ok("recover");
    assert.deepEqual(picture(root), picture(home), phase);
  }
  t.diagnostic([...phases.keys()].join("; "));
});
