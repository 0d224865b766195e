/** The `crontab` program, which is an account's only way to its crontab. */

import { writeSync } from "node:fs";
import { QUERY_DEADLINE_MS } from "../base/limits.js";
import type { Result } from "../base/result.js";
import { err, OK, ok } from "../base/result.js";
import type { Addon } from "../disk/addon/addon.js";
import type { Exited } from "./child.js";
import { firstExecutable, runChild } from "./child.js";
import { spawnAndWait } from "./spawn.js";

/** Each error completes "crontab …". Null stands for no crontab at all. The tests stand in for it. */
export interface CrontabProgram {
  read(): Result<Buffer | null, string>;
  write(bytes: Buffer | null): Result<void, string>;
}

/** How Vixie's cron and its descendants say it, and how BusyBox does. */
const HAS_NONE = /no crontab for|No such file/;

export const crontabProgram = (): string | undefined =>
  firstExecutable("/usr/local/bin/crontab", "/usr/bin/crontab", "/bin/crontab");

function outputOf(ran: Result<Exited, string>): Result<Buffer | null, string> {
  if (!ran.ok) return ran;
  const { status, stdout, stderr } = ran.value;
  if (status === 0) return ok(stdout);
  return HAS_NONE.test(stderr) ? ok(null) : err(`failed: ${stderr.replace(/\s+/g, " ") || `exit ${status}`}`);
}

/** It reads a file that is whole already. From a pipe it would install as much as a killed mothball had sent. */
function install(addon: Addon, program: string, bytes: Buffer): Result<void, string> {
  const stdin = addon.memoryFile();
  if (stdin < 0) return err(`could not be run (errno ${-stdin})`);
  writeSync(stdin, bytes, 0, bytes.length, 0);
  const ran = outputOf(runChild(program, ["-"], { deadlineMs: QUERY_DEADLINE_MS, stdin }));
  addon.close(stdin);
  return ran.ok ? (ran.value === null ? err("could not write to its spool") : OK) : ran;
}

export function realCrontab(addon: Addon): CrontabProgram {
  const program = (): string => crontabProgram() ?? "/usr/bin/crontab";
  const ask = (option: string): Result<Buffer | null, string> =>
    outputOf(spawnAndWait(addon, [program(), option], { deadlineMs: QUERY_DEADLINE_MS }));
  return {
    read: () => ask("-l"),
    write(bytes) {
      const done = bytes === null ? ask("-r") : install(addon, program(), bytes);
      return done.ok ? OK : done;
    },
  };
}
