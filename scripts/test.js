/** npm test [-- FOLDER|FILE...], npm run test:quick: builds, then runs the tests under test/. */
import { spawnSync } from "node:child_process";
import { statSync } from "node:fs";
import { availableParallelism } from "node:os";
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

const words = process.argv.slice(2).flatMap((word) => (word === "--quick" ? QUICK : [word]));
const options = words.filter((word) => word.startsWith("--"));
const chosen = words
  .filter((word) => !word.startsWith("--"))
  .map((word) => (word.startsWith("test") ? word : `test/${word}`));
const files = (chosen.length > 0 ? chosen : ["test"]).flatMap((path) => {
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
// Many tests wait for a boot or a disk, so more run than there are cores.
const runner = [
  "--test",
  `--test-concurrency=${availableParallelism() + 2}`,
  "--test-reporter=spec",
  ...options,
  ...files.sort(),
];
const [program, args] = isolated
  ? ["unshare", [...namespace, process.execPath, ...runner]]
  : [process.execPath, runner];
process.exit(spawnSync(program, args, { cwd: top, env, stdio: "inherit" }).status ?? 1);
