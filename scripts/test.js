/** npm test [-- FOLDER|FILE...], npm run test:quick: builds, then runs the tests under test/. */
import { spawnSync } from "node:child_process";
import { readdirSync, statSync } from "node:fs";
import { buildExecutable, buildModules, defaultNode } from "./compile.js";
import { objectionTo } from "./executable.js";
import { at, fail, pathsBelow, top } from "./project.js";

/** The tier for every commit, about half a minute: all tests of the modules, and the everyday commands on real files. */
const QUICK = [
  "unit",
  "formats",
  "simulation/maintscript.test.js",
  ...["command-line", "restoring", "retiring", "running", "seeing", "tour"].map((name) => `executable/${name}.test.js`),
];

/** These start first, so that none is left running alone at the end. */
const LONGEST = /packages|system\/(?:cron|data|versions)|upgrade-kills|run-kills/;

const words = process.argv.slice(2).flatMap((word) => (word === "--quick" ? QUICK : [word]));
const options = words.filter((word) => word.startsWith("--"));
const chosen = words
  .filter((word) => !word.startsWith("--"))
  .map((word) => (word.startsWith("test") ? word : `test/${word}`));
/** Other machines are slow to make, and have commands of their own. */
const usual = readdirSync(at("test")).flatMap((name) => (name === "machines" ? [] : `test/${name}`));
const files = (chosen.length > 0 ? chosen : usual).flatMap((path) => {
  const stat = statSync(at(path), { throwIfNoEntry: false }) ?? fail(`there are no tests at ${path}.`);
  if (stat.isFile()) return [path];
  return pathsBelow(at(path))
    .filter((name) => name.endsWith(".test.js"))
    .map((name) => `${path}/${name}`);
});

// A Node that cannot be embedded still runs the bundle, so the same tests apply.
const objection = objectionTo(defaultNode);
if (objection === null) await buildExecutable();
else await buildModules();
const env = { ...process.env, MOTHBALL_NO_EXECUTABLE: objection ?? "" };

// In a mount namespace of their own, tests cannot leave a mount behind, however they end.
const namespace = ["--mount", "--propagation", "private"];
const isolated = process.getuid?.() === 0 && spawnSync("unshare", [...namespace, "true"]).status === 0;
const rankOf = (/** @type {string} */ file) => (LONGEST.test(file) ? 0 : 1);
const ordered = files.sort().sort((a, b) => rankOf(a) - rankOf(b));
const runner =
  options.length > 0 ? ["--test", "--test-reporter=spec", ...options, ...files] : ["scripts/run-tests.js", ...ordered];
const [program, args] = isolated
  ? ["unshare", [...namespace, process.execPath, ...runner]]
  : [process.execPath, runner];
process.exit(spawnSync(program, args, { cwd: top, env, stdio: "inherit" }).status ?? 1);
