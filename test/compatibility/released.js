/** The released executable, built from this repository's history, and how its results compare with today's. */
import assert from "node:assert/strict";
import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { at, devDependencies, top } from "../../scripts/project.js";
import { testWith } from "../support/needs.js";
import { picture } from "../support/picture.js";
import { attempt, MOTHBALL, Scratch, scratchDirectory, sh } from "../support/scratch.js";

const COMMIT = "f2d983c";
const CACHED = at("build", `released-${COMMIT}`);

const git = (...args) => attempt(["git", "-C", top, ...args], { env: process.env });

/** The lock is there because test files run in parallel. */
function build(t) {
  const source = scratchDirectory(t);
  assert.equal(git("archive", `--output=${source}/source.tar`, COMMIT).status, 0);
  sh("tar", "-C", source, "-xf", `${source}/source.tar`);
  const wanted = JSON.parse(readFileSync(`${source}/package.json`, "utf8")).devDependencies;
  // Otherwise that build installs its own tools, and must not do so over ours.
  if (Object.entries(wanted).every(([name, version]) => devDependencies[name] === version))
    symlinkSync(at("node_modules"), `${source}/node_modules`);
  const once = '[ -e "$0" ] || { "$1" scripts/build.js && cp dist/mothball "$0.new" && mv "$0.new" "$0"; }';
  const argv = ["flock", `${CACHED}.lock`, "sh", "-c", once, CACHED, process.execPath];
  const ran = attempt(argv, { cwd: source, env: process.env });
  assert.equal(ran.status, 0, ran.output);
}

/** Like `testWith`, for a test that runs the released executable. */
export function testBesideRelease(needs, name, body) {
  return testWith(["executable", "git", "tar", "flock", ...needs], name, (t) => {
    if (existsSync(CACHED)) return body(t);
    if (git("cat-file", "-e", `${COMMIT}^{commit}`).status !== 0) {
      const reason = `needs the commit ${COMMIT} in git's history`;
      assert.ok(!process.env.MOTHBALL_REQUIRE_ALL, reason);
      return t.skip(reason);
    }
    build(t);
    return body(t);
  });
}

export const BUILDS = { released: CACHED, current: MOTHBALL[0] };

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

/** Without what differs between any two runs: the root's path, and the random IDs. */
function neutral(text, root) {
  return text.replaceAll(root.path, "ROOT").replace(/\b[0-9a-f]{16}\b/g, "ID");
}

/** Runs a command, and gives all that a script can see of it: the exit status, the report, and the files afterwards. */
export function outcomeOf(root, args, options) {
  const report = JSON.parse(neutral(JSON.stringify(root.json(args, options)), root));
  const files = Object.entries(picture(root)).map(([path, facts]) => neutral(`${path} ${facts}`, root));
  return { report, files: files.sort() };
}

export function assertCompatible(old, now, what) {
  assert.deepEqual(differences(old.report, now.report, "report"), [], what);
  assert.deepEqual(now.files, old.files, what);
}
