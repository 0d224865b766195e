/** The released executables beside today's, and how their results compare. */
import assert from "node:assert/strict";
import { buildRelease, canHaveRelease, executableOf, RELEASES } from "../../scripts/released.js";
import { testWith } from "../support/needs.js";
import { picture } from "../support/picture.js";
import { MOTHBALL, Scratch } from "../support/scratch.js";

/** Like `testWith`, for a test that runs a released executable. */
export function testBesideRelease(needs, name, body) {
  return testWith(["executable", "git", "tar", "flock", ...needs], name, (t) => {
    for (const commit of Object.values(RELEASES)) {
      const reason = `needs the commit ${commit} in git's history`;
      assert.ok(canHaveRelease(commit) || !process.env.MOTHBALL_REQUIRE_ALL, reason);
      if (!canHaveRelease(commit)) return t.skip(reason);
      buildRelease(commit);
    }
    return body(t);
  });
}

export const BUILDS = {
  first: executableOf(RELEASES.first),
  second: executableOf(RELEASES.second),
  released: executableOf(RELEASES.released),
  current: MOTHBALL[0],
};

/** The same root, with its commands run by one of the BUILDS. */
export function runBy(build, root) {
  return Object.assign(new Scratch(root.path), { argv: (args) => [BUILDS[build], "--root", root.path, ...args] });
}

/** Sentences for people, which any release may reword. */
const PROSE = new Set(["message", "next", "reason", "detail", "remedy"]);

/** Lists that a later release may add to. */
const GROWING = new Set(["warnings", "findings", "checks"]);

/** What of `old` is missing from `now`, or differs there. Added fields are no difference. */
function differences(old, now, where) {
  const differs = [`${where}: ${JSON.stringify(old)} became ${JSON.stringify(now)}`];
  const key = where.slice(where.lastIndexOf(".") + 1);
  if (PROSE.has(key)) return typeof now === "string" || now === old ? [] : differs;
  if (typeof old !== "object" || old === null) return old === now ? [] : differs;
  if (typeof now !== "object" || now === null) return differs;
  if (Array.isArray(old) && old.length !== now.length && !GROWING.has(key)) return differs;
  // The order of a plan's lists means nothing.
  if (Array.isArray(old) && (GROWING.has(key) || where.startsWith("report.plan.")))
    return old.every((one) => now.some((other) => differences(one, other, "").length === 0)) ? [] : differs;
  return Object.keys(old).flatMap((name) => differences(old[name], now[name], `${where}.${name}`));
}

/** Without what differs between any two runs: the root's path, the random IDs and the times. */
function neutral(text, root) {
  return text
    .replaceAll(root.path, "ROOT")
    .replace(/\b[0-9a-f]{16}\b/g, "ID")
    .replace(/\d{4}-[\d-]+T[\d:.]+Z/g, "TIME");
}

/** Runs a command, and gives all that a script can see of it: the exit status, the report, and the files afterwards. */
export function outcomeOf(root, args, options) {
  const report = JSON.parse(neutral(JSON.stringify(root.json(args, options)), root));
  // A merge gives the crontab the time of day.
  const files = Object.entries(picture(root)).map(([path, facts]) =>
    neutral(`${path} ${path === "/etc/crontab" ? facts.replace(/\d+$/, "TIME") : facts}`, root),
  );
  return { report, files: files.sort() };
}

export function assertCompatible(old, now, what) {
  assert.deepEqual(differences(old.report, now.report, "report"), [], what);
  assert.deepEqual(now.files, old.files, what);
}
