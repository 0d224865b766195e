/** What a test needs of the machine. Without it the test is skipped with the reason, or fails where all must run. */
import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, readlinkSync, rmdirSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { at } from "../../scripts/project.js";

/** With the built executable on it, advice names plain `mothball`. */
export const PATH = `${at("dist")}:${process.env.PATH}:/usr/sbin:/sbin`;

const works = (program, ...args) => spawnSync(program, args, { env: { PATH } }).status === 0;

function canMount() {
  const directory = mkdtempSync(join(tmpdir(), "mothball-probe-"));
  const mounted = works("mount", "-t", "tmpfs", "none", directory) && works("umount", directory);
  rmdirSync(directory);
  return mounted;
}

const PROBES = {
  root: () => process.getuid() === 0 || "needs root",
  mount: () => (process.getuid() === 0 && canMount()) || "needs to mount file systems",
  loop: () => (process.getuid() === 0 && works("losetup", "--find")) || "needs loop devices",
  strace: () =>
    works("setarch", "-R", "strace", "-o", "/dev/null", "-e", "inject=fsync:error=EIO", "true") ||
    "needs strace, and leave to trace",
  sanitizers: () =>
    spawnSync(process.env.CC || "cc", ["-print-file-name=libasan.so"], { encoding: "utf8" }).stdout?.startsWith("/") ||
    "needs gcc's libasan",
  witness: () =>
    (process.getuid() === 0 &&
      readlinkSync("/proc/self/ns/pid") === "pid:[4026531836]" &&
      existsSync("/proc/sys/fs/fanotify") &&
      existsSync("/proc/net/connector")) ||
    "needs root outside a container, with fanotify and the process connector",
  registry: () => Boolean(process.env.MOTHBALL_REQUIRE_ALL) || "needs npm's registry; set MOTHBALL_REQUIRE_ALL=1",
  executable: () =>
    !process.env.MOTHBALL_NO_EXECUTABLE || `needs the executable: ${process.env.MOTHBALL_NO_EXECUTABLE}`,
  debian: () =>
    (existsSync("/var/lib/apt/lists") && works("apt-cache", "show", "cron-apt")) || "needs Debian's package lists",
};

const answers = new Map();

function probe(need) {
  if (need in PROBES) return PROBES[need]();
  if (need.startsWith("fs:"))
    return (
      new RegExp(`\\s${need.slice(3)}\n`).test(readFileSync("/proc/filesystems", "utf8")) ||
      works("modprobe", need.slice(3)) ||
      `needs a kernel with ${need.slice(3)}`
    );
  return works("sh", "-c", 'command -v "$0"', need) || `needs ${need}`;
}

/** The first reason why these needs are not met, or null. A need is a key of PROBES, `fs:TYPE`, or a program. */
function lacking(needs) {
  for (const need of needs) {
    if (!answers.has(need)) answers.set(need, probe(need));
    if (answers.get(need) !== true) return answers.get(need);
  }
  return null;
}

/** With `parent`, it is a subtest. */
export function testWith(needs, name, body, parent = { test }) {
  return parent.test(name, (t) => {
    const reason = lacking(needs);
    if (reason === null) return body(t);
    if (process.env.MOTHBALL_REQUIRE_ALL) throw new Error(reason);
    return t.skip(reason);
  });
}
