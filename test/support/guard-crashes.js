/** Upgrades in an image, by an installer that never syncs, for the kill and power-cut suites. */
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { visible } from "./picture.js";

export const GUARDED_TREE = {
  "/opt/old/config": { text: "one", mode: 0o640 },
  // Large enough for a reflink.
  "/opt/old/lib/data": "one".repeat(3000),
  "/var/lib": null,
};

const CHANGE = 'cd "$0" && printf two >config && rm -r lib && printf two >added';

export const upgrading = (root, status) => [
  "run",
  "old",
  "--guard",
  "/opt/old",
  "--",
  "sh",
  "-c",
  `${CHANGE} && exit ${status}`,
  root.at("/opt/old"),
];

/** Recovers, proves that the tree is wholly of one version, and names it. */
export function versionAfterRecovery(root, original) {
  root.ok("recover");
  if (root.ok("verify").transactions.at(-1)?.state !== "sealed") {
    assert.deepEqual(visible(root), original);
    return "previous";
  }
  const texts = ["config", "added"].map((name) => readFileSync(root.at(`/opt/old/${name}`), "utf8"));
  assert.deepEqual(
    [texts, "/opt/old/lib" in visible(root), root.ok("cat", "old", "/opt/old/config").content],
    [["two", "two"], false, "one"],
  );
  return "new";
}
