/** npm run demo: an install that fails, one that is killed and one that works, in a scratch root. It needs no privileges. */

import { spawnSync } from "node:child_process";
import { existsSync, lstatSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { buildExecutable } from "./compile.js";
import { executable, fail, pathsBelow, temporaryDirectory } from "./project.js";
import { plant, SAMPLE, SAMPLE_TARGETS } from "./sample.js";

await buildExecutable();
const [root, installers] = [temporaryDirectory("demo"), temporaryDirectory("installers")];

const CRONTAB = "17 * * * * root /usr/local/bin/backup\n30 6 * * * root /usr/local/bin/old-notify\n";
plant(root, { ...SAMPLE, "/etc/crontab": CRONTAB });
plant(installers, {
  "/install-and-fail": 'echo "installer: no space left" >&2; exit 1\n',
  // The executable has no switch for crashing, so its child does what a power cut would.
  "/install-and-crash": 'kill -KILL "$PPID"\n',
  "/install": 'echo "installer: done"; echo "#!/bin/sh" >"$DPKG_ROOT/usr/local/bin/new-notify"\n',
});

/**
 * @param {string} title
 * @param {string[]} args
 * @param {number | "SIGKILL"} expected
 */
function step(title, args, expected) {
  console.log(`\n# ${title}\n$ mothball ${args.join(" ")}`);
  const env = { ...process.env, DPKG_ROOT: root };
  const { status, signal } = spawnSync(executable, args, { cwd: installers, env, stdio: ["ignore", 1, 1] });
  if ((signal ?? status) !== expected) fail(`the demo expected ${expected}, not ${signal ?? status}.`);
  if (signal !== null) console.log("Killed.");
}

/** @param {string} installer */
const running = (installer) => ["run", "old-updates", ...SAMPLE_TARGETS, "--cron-lines", "--", "sh", installer];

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

const before = picture();

function checkUnchanged() {
  if (picture() !== before) fail("the root is not as it was.");
  console.log("The root is exactly as it was.");
}

console.log(`A scratch root with an old notifier (a timer, a script and a line in /etc/crontab): ${root}`);
step("The install fails, so the old notifier comes back", running("install-and-fail"), 1);
checkUnchanged();

step("Mothball is killed in the middle of the install", running("install-and-crash"), "SIGKILL");
step("It knows", ["status"], 3);
step("Recover, as the next boot would", ["recover"], 0);
checkUnchanged();

step("The install works, so the retirement is sealed", running("install"), 0);
if (existsSync(join(root, "usr/local/bin/old-notify"))) fail("the old notifier is still there.");
console.log(
  `\n# The other job is still in the crontab\n$ cat /etc/crontab\n${readFileSync(join(root, "etc/crontab"))}`.trimEnd(),
);
step("Who retired what, and when", ["status", "old-updates"], 0);
