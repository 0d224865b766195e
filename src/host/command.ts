/** The caller's own COMMAND, for `run`. */

import { accessSync, constants, realpathSync, statSync } from "node:fs";
import { bytesOf, textOf } from "../base/bytes.js";
import { type RootedPath, rooted } from "../base/path.js";
import { fail, type Outcome, ok } from "../base/result.js";
import type { Addon } from "../disk/addon/addon.js";
import { peekText } from "./peek.js";
import { hasOwnTable, isAlive, type ProcessId, statusOf } from "./processes/table.js";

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
}

/** Something inside the root that a command cannot do without. */
export type Need = { readonly what: "program" | "directory"; readonly path: RootedPath };

/** The tests stand in for it. */
export interface Launcher {
  /** Null unless a shell would find the program, and could run it. */
  needsOf(program: string, rootPath: string): readonly Need[] | null;
  hold(words: readonly string[], outputToErrors: boolean): Outcome<HeldCommand>;
  isAlive(id: CommandId): boolean;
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
    hold(words, outputToErrors) {
      const pid = addon.holdCommand(bytesOf(`${words.join("\0")}\0`), Number(outputToErrors), umask);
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
      });
    },
    isAlive: (id) => id.boot === bootId() && isAlive(id),
  };
}
