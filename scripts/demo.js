/** npm run demo: a retirement, a rollback and a crash, in a scratch root. It needs no privileges. */

import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, lstatSync, readFileSync, readlinkSync, rmSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { buildExecutable } from "./compile.js";
import { executable, fail, pathsBelow, temporaryDirectory } from "./project.js";
import { plant, SAMPLE, SAMPLE_TARGETS } from "./sample.js";

await buildExecutable();
const root = temporaryDirectory("demo");
const env = { ...process.env, DPKG_ROOT: root };

/**
 * @param {string} title
 * @param {string[]} args
 */
function step(title, args, expected = 0) {
  console.log(`\n# ${title}\n$ mothball ${args.join(" ")}`);
  const { status } = spawnSync(executable, args, { env, stdio: ["ignore", 1, 1] });
  if (status !== expected) fail(`the demo expected exit ${expected}, not ${status}.`);
}

function picture() {
  /** @param {string} path */
  const describe = (path) => {
    const stat = lstatSync(path);
    if (stat.isDirectory()) return "directory";
    return [stat.ino, stat.mode, stat.mtimeMs, stat.isFile() ? readFileSync(path) : readlinkSync(path)];
  };
  const paths = pathsBelow(root).filter((path) => !path.startsWith("var"));
  return JSON.stringify(paths.sort().map((path) => [path, describe(join(root, path))]));
}

/** @param {string} before */
function checkSameAs(before) {
  if (picture() !== before) fail("the root is not as it was.");
  console.log("The root is exactly as it was.");
}

plant(root, SAMPLE);
console.log(`A scratch root with a sample notifier: ${root}`);
const before = picture();
step("Retire it", ["retire-notifier", "old-updates", ...SAMPLE_TARGETS]);
step("See what is retired", ["status"]);
step("The install failed: roll back", ["restore", "old-updates"]);
checkSameAs(before);

// The executable has no switch for crashing. A large script is verified last, which leaves time to kill it from here.
plant(root, { "/usr/local/share/old-data": "" });
truncateSync(join(root, "usr/local/share/old-data"), 2 ** 30);
const sizeOnly = () => lstatSync(join(root, "usr/local/share/old-data")).size;
const size = sizeOnly();
const args = ["retire-notifier", "old-updates", ...SAMPLE_TARGETS, "/usr/local/share/old-data"];
console.log(`\n# Retire again, and kill it half-way\n$ mothball ${args.join(" ")}`);
const child = spawn(executable, args, { env, stdio: "ignore" });
const deadline = Date.now() + 60_000;
while (existsSync(join(root, "etc/systemd/system/old.timer")) && Date.now() < deadline);
child.kill("SIGKILL");
const [, signal] = await once(child, "exit");
if (signal !== "SIGKILL") fail("the retirement finished before it could be killed.");
console.log("Killed.");
step("It knows", ["status"], 3);
step("Recover", ["recover"]);
if (sizeOnly() !== size) fail("the large file is not as it was.");
rmSync(join(root, "usr/local/share"), { recursive: true });
checkSameAs(before);
