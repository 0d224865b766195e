/** Whether an edit breaks a shell file. The shells only parse it (`-n`), and as nobody where that can be arranged. */

import { closeSync, constants, openSync, writeSync } from "node:fs";
import { type ChildOptions, firstExecutable, runChild } from "./child.js";

export type Shell = "sh" | "bash";

/** bash parses 64 MiB in a fraction of this. */
const PARSE_DEADLINE_MS = 120_000;
const NOBODY = { uid: 65534, gid: 65534 };
const O_TMPFILE = 0o20000000 | constants.O_DIRECTORY;
const OPTIONS: Readonly<Record<Shell, readonly string[]>> = { sh: ["-n"], bash: ["-O", "extglob", "-n"] };

/** bash reads a pipe one byte a call, and a file in blocks. The file has no name, so nobody else can read it. */
function unnamedFile(bytes: Buffer): number | null {
  for (const directory of ["/dev/shm", "/tmp"]) {
    let fd: number | undefined;
    try {
      fd = openSync(directory, O_TMPFILE | constants.O_RDWR, 0o600);
      if (writeSync(fd, bytes, 0, bytes.length, 0) === bytes.length) return fd;
    } catch {
      // Read-only or full: try the next.
    }
    if (fd !== undefined) closeSync(fd);
  }
  return null;
}

/** From better to worse. bash only warns of a here-document that has lost its end. */
const VERDICTS = ["clean", "warned", "unchecked", "rejected"] as const;

function verdictOn(program: string, shell: Shell, bytes: Buffer): (typeof VERDICTS)[number] {
  const users: Pick<ChildOptions, "user">[] = process.getuid?.() === 0 ? [{ user: NOBODY }, {}] : [{}];
  for (const user of users) {
    const file = unnamedFile(bytes);
    const ran = runChild(program, OPTIONS[shell], { deadlineMs: PARSE_DEADLINE_MS, stdin: file ?? bytes, ...user });
    if (file !== null) closeSync(file);
    if (ran.ok) return ran.value.status !== 0 ? "rejected" : ran.value.stderr === "" ? "clean" : "warned";
  }
  return "unchecked";
}

/** The shell that likes `after` less than `before`, if any. A shell that this machine lacks has no say. */
export function shellBrokenBy(shells: readonly Shell[], before: Buffer, after: Buffer): Shell | null {
  const isBroken = (shell: Shell): boolean => {
    const program = firstExecutable(`/bin/${shell}`, `/usr/bin/${shell}`);
    if (program === undefined) return false;
    const verdict = VERDICTS.indexOf(verdictOn(program, shell, after));
    return verdict > 0 && verdict > VERDICTS.indexOf(verdictOn(program, shell, before));
  };
  return shells.find(isBroken) ?? null;
}
