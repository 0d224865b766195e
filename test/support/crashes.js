/** The commands that the kill and power-cut suites interrupt, and the one check that they share. */
import assert from "node:assert/strict";
import { appendFileSync, readFileSync } from "node:fs";
import { productAfterRecovery, withTwoVersions } from "./guard-crashes.js";
import { MASK_CRASHES, MASK_TREE } from "./mask-crashes.js";
import { minus, picture, visible } from "./picture.js";
import { digest, SAMPLE } from "./scratch.js";
import { beforeMove, injected } from "./strace.js";

const SCRIPT = "/usr/local/bin/old-notify";
const TIMER = "/etc/systemd/system/old.timer";
const LINK = "/etc/systemd/system/timers.target.wants/old.timer";
const plan = {
  schemaVersion: 1,
  units: [{ name: "old.timer", sha256: digest(SAMPLE[TIMER]) }],
  scripts: [
    { path: SCRIPT, sha256: digest(SAMPLE[SCRIPT].text) },
    { path: "/usr/local/bin/old.d/data", sha256: digest("data") },
  ],
  directories: ["/usr/local/bin/old.d"],
};
const ENTRIES = [TIMER, LINK, SCRIPT, "/usr/local/bin/old.d"];
const RETIRE = ["retire-notifier", "old"];

const [CRONTAB, PROFILE] = ["/etc/crontab", "/etc/environment"];
const [JOB, EDIT] = ["@daily root old-notify\n", "# edited\n"];
const linesPlan = {
  schemaVersion: 1,
  lines: [CRONTAB, PROFILE].map((path) => ({ path, contains: "old-notify" })),
  scripts: [SCRIPT],
};
const RETIRE_LINES = ["retire-notifier", "lines"];

export const TREE = {
  [CRONTAB]: `# above\n${JOB}# below\n`,
  [PROFILE]: "NOTIFIER=old-notify\n",
  "/etc/mothball/notifiers.d/lines.json": JSON.stringify(linesPlan),
  ...SAMPLE,
  ...MASK_TREE,
  "/usr/local/bin/old.d/data": "data",
  "/etc/mothball/notifiers.d/old.json": JSON.stringify(plan),
  "/var/lib": null,
};

const running =
  (...commands) =>
  (root) => {
    for (const args of commands) root.ok(...args);
  };

function killedAt(point, args, ...first) {
  return (root) => {
    running(...first)(root);
    assert.equal(injected(root, args, point).signal, "SIGKILL");
  };
}

/** Like `stateAfterRecovery`. The crontab may have had an edit, which must stay whatever happens. */
function linesAfterRecovery(root, original, edit = "") {
  const textOf = (path) => readFileSync(root.at(path), "utf8");
  root.ok("recover");
  const state = root.ok("verify").transactions.at(-1)?.state;
  if (state === "retired") {
    assert.deepEqual([textOf(CRONTAB), textOf(PROFILE)], [TREE[CRONTAB].replace(JOB, "") + edit, ""]);
    assert.deepEqual(minus(visible(root), [CRONTAB, PROFILE]), minus(original, [CRONTAB, PROFILE, SCRIPT]));
    root.ok("restore", "lines");
  }
  const rebuilt = edit === "" ? [] : [CRONTAB];
  assert.deepEqual([textOf(CRONTAB), minus(picture(root), rebuilt)], [TREE[CRONTAB] + edit, minus(original, rebuilt)]);
  return state === "retired" ? state : "home";
}

/**
 * `from` lists the states that an interruption may leave besides `to`, the state after exit 0. `stateOf` recovers
 * and names the state, where `stateAfterRecovery` does not.
 */
export const CRASHES = {
  retire: { prepare: running(), args: RETIRE, from: ["home"], to: "retired" },
  seal: { prepare: running(RETIRE), args: ["seal", "old"], from: ["retired"], to: "sealed" },
  restore: { prepare: running(RETIRE), args: ["restore", "old"], from: ["retired"], to: "home" },
  "recover from a retire": { prepare: killedAt(beforeMove(4), RETIRE), args: ["recover"], from: [], to: "home" },
  "recover from a restore": {
    prepare: killedAt({ call: "renameat2", nth: 3 }, ["restore", "old"], RETIRE),
    args: ["recover"],
    from: [],
    to: "home",
  },
  discard: { prepare: running(RETIRE), args: ["discard", "old"], from: ["retired", "sealed"], to: "discarded" },
  gc: {
    prepare: running(RETIRE, ["seal", "old"]),
    args: ["gc", "--older-than", "0s", "--apply"],
    from: ["sealed"],
    to: "discarded",
  },
  rollback: {
    prepare: withTwoVersions,
    args: ["rollback", "acme"],
    from: ["version 2"],
    to: "version 1",
    stateOf: productAfterRecovery,
  },
  uninstall: {
    prepare: withTwoVersions,
    args: ["uninstall", "acme"],
    from: ["version 2"],
    to: "version none",
    stateOf: productAfterRecovery,
  },
  "retire of lines": {
    prepare: running(),
    args: RETIRE_LINES,
    from: ["home"],
    to: "retired",
    stateOf: linesAfterRecovery,
  },
  "restore of one shared file and merge of another": {
    prepare(root) {
      root.ok(...RETIRE_LINES);
      appendFileSync(root.at(CRONTAB), EDIT);
    },
    args: ["restore", "lines"],
    from: ["retired"],
    to: "home",
    stateOf: (root, original) => linesAfterRecovery(root, original, EDIT),
  },
  ...MASK_CRASHES,
};

/** Recovers, proves that the root is wholly in one state, and names it. */
export function stateAfterRecovery(root, original) {
  root.ok("recover");
  const state = root.ok("status").transactions.at(-1)?.state;
  if (state === "discarded") {
    assert.deepEqual(picture(root), minus(original, ENTRIES));
    return state;
  }
  const isParked = state === "retired" || state === "sealed";
  if (isParked) {
    assert.deepEqual(visible(root), minus(original, ENTRIES));
    root.ok("restore", "old", "--sealed");
  }
  assert.deepEqual(picture(root), original);
  return isParked ? state : "home";
}
