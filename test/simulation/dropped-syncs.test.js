/** The checker can fail: take any one sync out of the protocol, and it finds a state that breaks the promise. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { Checker } from "./checker.js";
import { cutWithUnsyncedTwin, killThenOtherWork } from "./interplay.js";
import { SCENARIOS } from "./scenarios.js";

/** The simulation has no need of these. The real power cuts on btrfs do: see the comment in journal/writer.ts. */
const FOR_BTRFS = / syncBetweenRenames /;

function roleOf({ path, inode }, { storage }) {
  const inState = /^\/var\/lib\/mothball\/(\w+)(\/[^/]+)?(?:\/([a-z]+))?/.exec(path);
  if (inState !== null) return inState[3] ?? (inState[2] === undefined ? inState[1] : "transaction");
  if (path.startsWith("/var")) return "above-state";
  return /\.mothball-\w{16}$/.test(path) ? "claim" : storage.live[inode].type;
}

/** A sync is known by the code that asked for it, and by what it is of. */
function siteOf(args, disk) {
  const frames = [...new Error().stack.matchAll(/at (?:(\S+) )?.*\/lib\/(?:src\/)?(\S+)\.js:(\d+)/g)].filter(
    (frame) => !/^disk\/(?:handle|directory|root)/.test(frame[2]),
  );
  const [first] = frames;
  const named = frames
    .map((frame) => frame[1]?.replace(/^\w+\./, ""))
    .filter((name) => name && !/^(?:#|each|<|moveFrom)/.test(name));
  return `${first[2]}:${first[3]} ${named.slice(0, named[0] === "makeStateDirectory" ? 1 : 2).join(" < ")} of ${roleOf(disk.descriptors.get(args[0]), disk)}`;
}

const CHECKS = [
  ...Object.entries(SCENARIOS)
    .filter(([, { variant }]) => !variant)
    .sort(([a], [b]) => Number(a.includes("retire")) - Number(b.includes("retire")))
    .map(([name, scenario]) => [name, (hook) => new Checker(scenario, hook).exhaust()]),
  ["an unsynced twin", cutWithUnsyncedTwin],
  ["a kill, then other work", killThenOtherWork],
];

test("dropping any one sync of the protocol breaks the promise, unless its reason is stated", (t) => {
  Error.stackTraceLimit = 25;
  const users = new Map();
  for (const check of CHECKS) {
    check[1]((call, args, disk) => {
      const site = call === "sync" && siteOf(args, disk);
      if (site && !FOR_BTRFS.test(site)) users.set(site, (users.get(site) ?? new Set()).add(check));
    });
  }
  const unneeded = [];
  for (const [site, checks] of users) {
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
  t.diagnostic(`${users.size} syncs, each shown to be needed`);
});
