/** The commands that the kill and power-cut suites interrupt, and the one check that they share. */
import assert from "node:assert/strict";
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

export const TREE = {
  ...SAMPLE,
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

/** `from` lists the states that an interruption may leave besides `to`, the state after exit 0. */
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
