/** The checker can fail: take any one sync out of the protocol, and it finds a state that breaks the promise. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { shareOf } from "../support/share.js";
import { Checker } from "./checker.js";
import { cutWithUnsyncedLines, cutWithUnsyncedTwin, killThenOtherWork } from "./interplay.js";
import { SCENARIOS } from "./scenarios.js";

/** The simulation has no need of these. Each purpose names the real file system that does, and says why. */
const FOR_ONE_FILE_SYSTEM = /^(?:btrfs|overlayfs): /;

/** guard-syncs.test.js has its proof. */
const FOR_UPGRADES = /^a marker that has left for its erasure/;

function roleOf({ path, inode }, { storage }) {
  const inState = /^\/var\/lib\/mothball\/(\w+)(\/[^/]+)?(?:\/([a-z]+))?/.exec(path);
  if (inState !== null) return inState[3] ?? (inState[2] === undefined ? inState[1] : "transaction");
  if (path.startsWith("/var")) return "above-state";
  return /\.mothball-\w{16}$/.test(path) ? "claim" : storage.live[inode].type;
}

/** A sync is known by the purpose that the code gives, and by what it is of. */
function siteOf([fd, purpose], disk) {
  return `${purpose}, of ${roleOf(disk.descriptors.get(fd), disk)}`;
}

const CHECKS = [
  ...Object.entries(SCENARIOS)
    .filter(([, { variant }]) => !variant)
    .sort(([a], [b]) => Number(a.includes("retire")) - Number(b.includes("retire")))
    .map(([name, scenario]) => [name, (hook) => new Checker(scenario, hook).exhaust()]),
  ["an unsynced twin", cutWithUnsyncedTwin],
  ["unsynced lines", cutWithUnsyncedLines],
  ["a kill, then other work", killThenOtherWork],
];

test("dropping any one sync of the protocol breaks the promise, unless its reason is stated", (t) => {
  const users = new Map();
  for (const check of CHECKS) {
    check[1]((call, args, disk) => {
      const site = call === "sync" && siteOf(args, disk);
      if (site && !FOR_ONE_FILE_SYSTEM.test(site) && !FOR_UPGRADES.test(site))
        users.set(site, (users.get(site) ?? new Set()).add(check));
    });
  }
  const unneeded = [];
  const dropped = shareOf([...users], 0, 12);
  for (const [site, checks] of dropped) {
    const dropping = (call, args, disk) => (call === "sync" && siteOf(args, disk) === site ? { ok: true } : undefined);
    const fails = ([, check]) => {
      try {
        check(dropping);
        return false;
      } catch (error) {
        if (error instanceof assert.AssertionError) return true;
        throw error;
      }
    };
    if (![...checks].some(fails)) unneeded.push(site);
  }
  assert.deepEqual(unneeded, []);
  assert.ok(users.size > 50);
  t.diagnostic(`${dropped.length} of ${users.size} syncs, each shown to be needed`);
});
