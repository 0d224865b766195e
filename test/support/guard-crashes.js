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

const FIRST = "mkdir -p lib && printf one >config && printf one >lib/part";

/** Two versions of /opt/acme, the second in service, around a file that is nobody's but the administrator's. */
export function withTwoVersions(root) {
  root.plant({ "/opt/acme/mine": "mine" });
  for (const script of [`cd "$0" && ${FIRST}`, CHANGE])
    root.ok("run", "acme", "--guard", "/opt/acme", "--", "sh", "-c", script, root.at("/opt/acme"));
}

/** Recovers, and names what is then in service. Every kept version must be whole. */
export function productAfterRecovery(root) {
  root.ok("recover");
  const version = root.ok("verify").inService[0]?.version ?? "none";
  const files = Object.keys(visible(root)).filter((path) => path.startsWith("/opt/acme/") && path !== "/opt/acme/lib");
  assert.deepEqual(
    files.map((path) => `${path.slice("/opt/acme/".length)} ${readFileSync(root.at(path), "utf8")}`).sort(),
    {
      1: ["config one", "lib/part one", "mine mine"],
      2: ["added two", "config two", "mine mine"],
      none: ["mine mine"],
    }[version],
  );
  return `version ${version}`;
}
