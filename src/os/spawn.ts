/**
 * A child whose output goes to files in memory, so that no program that it leaves behind can hold a pipe open. It gets what
 * `runChild` gives one: no shell, a clean environment, its own session, a deadline and bounded output.
 */
import { fstatSync, readSync } from "node:fs";
import { bytesOf } from "../base/bytes.js";
import { MAX_CHILD_OUTPUT_BYTES } from "../base/limits.js";
import { err, ok, type Result } from "../base/result.js";
import type { Addon } from "../disk/addon/addon.js";
import { type ChildOptions, CLEAN_ENVIRONMENT, type Exited, excerpt } from "./child.js";
import { elapsed } from "./clock.js";

const EAGAIN = -11;
const SIGXFSZ = 25;
const EXEC_FAILED = 127;
/** A killed child that is not gone by now is stuck in the kernel, and is left to init. */
const REAP_MS = 1000;

/** A signal that another thread takes does not end a wait. */
const SIGNAL_LOOK_MS = 1000;

type Options = Pick<ChildOptions, "deadlineMs" | "user" | "environment"> & {
  /** It is killed if mothball has got a signal. */
  readonly heedsSignals?: true;
  /** Work to do while it runs. */
  readonly meanwhile?: (() => unknown) | undefined;
};

function contentsOf(fd: number): Buffer {
  const bytes = Buffer.allocUnsafe(Math.min(fstatSync(fd).size, MAX_CHILD_OUTPUT_BYTES));
  return bytes.subarray(0, readSync(fd, bytes, 0, bytes.length, 0));
}

/** The wait status. */
function awaitEnd(addon: Addon, pid: number, { deadlineMs, heedsSignals }: Options): Result<number, string> {
  let isSignalled = false;
  for (const end = elapsed() + deadlineMs; elapsed() < end && !isSignalled; ) {
    const status = addon.awaitChild(pid, Math.ceil(Math.min(Math.max(end - elapsed(), 0), SIGNAL_LOOK_MS)));
    if (status !== EAGAIN) return status < 0 ? err(`could not be waited for (errno ${-status})`) : ok(status);
    isSignalled = heedsSignals === true && addon.caughtSignal() !== 0;
  }
  // It has not been reaped, so the ID is still its own, and that of the group which it leads.
  process.kill(-pid, "SIGKILL");
  addon.awaitChild(pid, REAP_MS);
  return err(isSignalled ? "was cut short by a signal" : `did not finish within ${Math.round(deadlineMs / 1000)} s`);
}

function spawn(addon: Addon, argv: readonly string[], { user, environment }: Options, outputs: number[]): number {
  const variables = Object.entries({ ...CLEAN_ENVIRONMENT, ...environment }).map(([name, value]) => `${name}=${value}`);
  const strings = bytesOf(`${[...argv, ...variables].join("\0")}\0`);
  const settings = Int32Array.of(argv.length, ...outputs, MAX_CHILD_OUTPUT_BYTES);
  const other = user?.uid === process.geteuid?.() ? undefined : user;
  return addon.spawn(strings, settings, other?.uid ?? -1, other?.gid ?? -1);
}

/** The error completes the sentence "PROGRAM …". */
export function spawnAndWait(addon: Addon, argv: readonly string[], options: Options): Result<Exited, string> {
  const [output, errors] = [addon.memoryFile(), addon.memoryFile()];
  try {
    const pid = output < 0 || errors < 0 ? Math.min(output, errors) : spawn(addon, argv, options, [output, errors]);
    options.meanwhile?.();
    const ended = pid < 0 ? err(`could not be run (errno ${-pid})`) : awaitEnd(addon, pid, options);
    if (!ended.ok) return ended;
    const [signal, status] = [ended.value & 0x7f, ended.value >> 8];
    if (signal === SIGXFSZ) return err(`printed more than ${MAX_CHILD_OUTPUT_BYTES} bytes`);
    if (signal !== 0) return err(`was ended by signal ${signal}`);
    const stderr = excerpt(contentsOf(errors));
    if (status === EXEC_FAILED && stderr === "") return err(`could not be run (${argv[0]})`);
    return ok({ status, stdout: contentsOf(output), stderr });
  } finally {
    for (const fd of [output, errors]) if (fd >= 0) addon.close(fd);
  }
}
