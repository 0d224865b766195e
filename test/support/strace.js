/** Faults from outside the executable. */
import { readFileSync } from "node:fs";
import { attempt, scratchDirectory } from "./scratch.js";

const WRITING =
  "openat,write,fsync,mkdirat,renameat,renameat2,linkat,symlinkat,unlinkat,fchmod,fchown,fchownat,utimensat,fsetxattr";

/** With random addresses, V8 opens a varying number of files as it starts, and the counts would not repeat. */
const STRACE = ["setarch", "-R", "strace"];

/** The main thread makes every call, so children and threads are not followed. */
export function trace(t, root, args, calls = WRITING) {
  const log = `${scratchDirectory(t)}/trace`;
  const ran = attempt([...STRACE, "-y", "-s", "300", "-o", log, "-e", `trace=${calls}`, ...root.argv(args)]);
  return {
    ...ran,
    lines: readFileSync(log, "utf8")
      .split("\n")
      .filter((line) => /^\w+\(/.test(line)),
  };
}

/** Runs the command, and gives each writing call that it made inside the root, as strace would count to it. */
export function writingCalls(t, root, args) {
  const counts = {};
  return trace(t, root, args).lines.flatMap((line) => {
    const call = /^\w+/.exec(line)[0];
    counts[call] = (counts[call] ?? 0) + 1;
    const writes = line.includes(`<${root.path}`) && (call !== "openat" || line.includes("O_CREAT"));
    return writes ? [{ call, nth: counts[call], line }] : [];
  });
}

export function injected(root, args, { call, nth }, what = "signal=KILL") {
  return attempt([
    ...STRACE,
    "-o",
    "/dev/null",
    "-e",
    `trace=${call}`,
    "-e",
    `inject=${call}:${what}:when=${nth}`,
    ...root.argv(args),
  ]);
}

/** In a retire, the first three renames publish the records and the marker; then come the entries. */
export const beforeMove = (number) => ({ call: "renameat2", nth: 3 + number });
