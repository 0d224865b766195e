/** The caller's own COMMAND, for `run`. */

import { accessSync, constants, realpathSync, statSync } from "node:fs";
import { bytesOf, textOf } from "../base/bytes.js";
import type { TransactionId } from "../base/names.js";
import { type RootedPath, rooted } from "../base/path.js";
import { err, fail, OK, type Outcome, ok, type Result } from "../base/result.js";
import type { Addon } from "../disk/addon/addon.js";
import { peekText } from "./peek.js";
import { childrenOf, endMarked, endOrphans, endStartedBy, isCalledByStep, stepVariable } from "./processes/steps.js";
import { hasOwnTable, isAlive, type ProcessId, statusOf } from "./processes/table.js";
import { spawnAndWait } from "./spawn.js";
import type { Witness } from "./witness.js";
import { kernelWitness } from "./witness.js";

/** Together these tell a process from any other, in this boot or a later one. */
export type CommandId = ProcessId & { readonly boot: string };

export type Ending =
  { readonly status: number; readonly signal: null } | { readonly status: null; readonly signal: string };

/** A child that does nothing until it is let go, so that it can be recorded first. From now on signals go to it. */
export interface HeldCommand {
  /** Null where /proc cannot tell. */
  readonly id: CommandId | null;
  /** Lets it run, or has it end without running, and waits for it. */
  finish(go: boolean): Ending;
  /** Ends what it has left running, daemons aside. */
  endSteps(): Outcome<void>;
}

/** Something inside the root that a command cannot do without. */
export type Need = { readonly what: "program" | "directory"; readonly path: RootedPath };

/** With `outlastsReader`, it can go on writing when whoever reads a pipe has been stopped. */
export type CommandOutput = { readonly toErrors: boolean; readonly outlastsReader: boolean };

/** The tests stand in for it. */
export interface Launcher {
  /** Null unless a shell would find the program, and could run it. */
  needsOf(program: string, rootPath: string): readonly Need[] | null;
  /** Null where the kernel will not tell. */
  witness(): Witness | null;
  hold(words: readonly string[], output: CommandOutput, run: TransactionId): Outcome<HeldCommand>;
  /** Has `sh` run a line once, where the caller is and with the caller's environment. The error completes "The check …". */
  check(line: string, deadlineMs: number): Result<void, string>;
  /** Whether the command lives, or something that it left running is the caller. */
  isAlive(command: CommandId, run: TransactionId): boolean;
  /** Ends what the command of a killed `run` has left running, daemons aside. */
  endSteps(run: TransactionId): Outcome<void>;
  /** Ends those of these processes that the command started. */
  endDaemons(run: TransactionId, pids: readonly number[]): Outcome<void>;
}

/** What `execvp` searches when there is no PATH. */
const DEFAULT_PATH = "/bin:/usr/bin";
const SIGNALLED = 256;

const bootId = (): string => peekText("/proc/sys/kernel/random/boot_id").replace(/[^0-9a-f]/g, "");

function isProgram(path: string): boolean {
  try {
    accessSync(bytesOf(path), constants.X_OK);
    return statSync(bytesOf(path)).isFile();
  } catch {
    return false;
  }
}

function needIn(rootPath: string, what: Need["what"], given: string): Need[] {
  try {
    const real = (path: string): string => textOf(realpathSync.native(bytesOf(path), "buffer"));
    const [top, path] = [real(rootPath).replace(/\/$/, ""), real(given)];
    return path.startsWith(`${top}/`) ? [{ what, path: rooted(path.slice(top.length)) }] : [];
  } catch {
    // A current directory that has been deleted is inside nothing.
    return [];
  }
}

function nameIn(table: "signals" | "errno", number: number): string {
  const known = Object.entries(process.getBuiltinModule("node:os").constants[table]);
  return known.find(([, value]) => value === number)?.[0] ?? String(number);
}

/** `umask` is the caller's. `before` runs as the command gets the terminal. */
export function realLauncher(addon: Addon, umask: number, before: () => void): Launcher {
  return {
    needsOf(program, rootPath) {
      const directories = (process.env.PATH ?? DEFAULT_PATH).split(":");
      const candidates = program.includes("/") ? [program] : directories.map((one) => `${one || "."}/${program}`);
      const found = candidates.find(isProgram);
      return found === undefined
        ? null
        : [...needIn(rootPath, "program", found), ...needIn(rootPath, "directory", ".")];
    },
    witness: () => kernelWitness(addon),
    hold(words, { toErrors, outlastsReader }, run) {
      const inherited = childrenOf(addon);
      if (hasOwnTable()) process.env[stepVariable(run)] = String(statusOf(process.pid)?.session);
      const pid = addon.holdCommand(bytesOf(`${words.join("\0")}\0`), Number(toErrors), Number(outlastsReader), umask);
      if (pid < 0) return fail({ is: "io-error", errno: nameIn("errno", -pid), action: "start", path: words[0] ?? "" });
      const [boot, started] = [bootId(), hasOwnTable() ? statusOf(pid)?.started : undefined];
      return ok({
        id: boot === "" || started === undefined ? null : { boot, pid, started },
        finish(go) {
          before();
          const end = addon.finishCommand(Number(go));
          return end >= SIGNALLED
            ? { status: null, signal: nameIn("signals", end - SIGNALLED) }
            : { status: end, signal: null };
        },
        endSteps: () => endOrphans(addon, inherited, started ?? 0),
      });
    },
    check(line, deadlineMs) {
      // The line is an argument, and never part of the wrapper's text.
      const argv = ["/bin/sh", "-c", 'cd "$0" 2>/dev/null; exec /bin/sh -c "$1" >&2', `/proc/${process.pid}/cwd`, line];
      const environment = process.env as Record<string, string>;
      const ran = spawnAndWait(addon, argv, { deadlineMs, environment, heedsSignals: true });
      if (!ran.ok || ran.value.status === 0) return ran.ok ? OK : ran;
      return err(
        `exited with status ${ran.value.status}${ran.value.stderr === "" ? "" : ` (${ran.value.stderr.replace(/\s+/g, " ")})`}`,
      );
    },
    isAlive: (command, run) => command.boot === bootId() && (isAlive(command) || isCalledByStep(run)),
    endSteps: (run) => endMarked(addon, run),
    endDaemons: (run, pids) => endStartedBy(addon, run, pids),
  };
}
