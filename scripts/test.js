/** npm test [-- FOLDER|FILE...]: builds, then runs the tests under test/. */
import { spawnSync } from "node:child_process";
import { readdirSync, statSync } from "node:fs";
import { availableParallelism } from "node:os";
import { buildExecutable, buildModules, defaultNode } from "./compile.js";
import { objectionTo } from "./executable.js";
import { at, fail, top } from "./project.js";

const words = process.argv.slice(2);
const options = words.filter((word) => word.startsWith("--"));
const chosen = words
  .filter((word) => !word.startsWith("--"))
  .map((word) => (word.startsWith("test") ? word : `test/${word}`));
const files = (chosen.length > 0 ? chosen : ["test"]).flatMap((path) => {
  const stat = statSync(at(path), { throwIfNoEntry: false }) ?? fail(`there are no tests at ${path}.`);
  if (stat.isFile()) return [path];
  return readdirSync(at(path), { recursive: true })
    .filter((name) => name.endsWith(".test.js"))
    .map((name) => `${path}/${name}`);
});

// A Node that cannot be embedded still runs the bundle, so the same tests apply.
const objection = objectionTo(defaultNode);
if (objection === null) await buildExecutable();
else await buildModules();
const env = { ...process.env, MOTHBALL_NO_EXECUTABLE: objection ?? "" };

// In a mount namespace of their own, tests cannot leave a mount behind, however they end.
const unshare = ["unshare", "--mount", "--propagation", "private"];
const isolated = process.getuid() === 0 && spawnSync(unshare[0], [...unshare.slice(1), "true"]).status === 0;
const runner = [
  process.execPath,
  "--test",
  `--test-concurrency=${availableParallelism()}`,
  "--test-reporter=spec",
  ...options,
  ...files.sort(),
];
const [program, ...args] = isolated ? [...unshare, ...runner] : runner;
process.exit(spawnSync(program, args, { cwd: top, env, stdio: "inherit" }).status ?? 1);
