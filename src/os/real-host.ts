import { readFileSync } from "node:fs";
import type { TransactionId } from "../base/names.js";
import type { Addon } from "../disk/addon/addon.js";
import type { Stat } from "../disk/disk.js";
import { elapsed } from "./clock.js";
import type { Host } from "./host.js";
import { realWriters } from "./processes/writers.js";
import { type ProgressLine, sleep } from "./terminal.js";

/** SIGHUP, SIGINT, SIGQUIT and SIGTERM have these numbers on every architecture. */
const ENDING_SIGNALS = [1, 2, 3, 15];
/** On every architecture that Node supports. */
export const SIGUSR1 = 10;

function readOrNothing(path: string): string {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return "";
  }
}

/** Asks the kernel, so nothing has to be written to the lock file, and no stale number can be found there. */
function lockHolder({ device, inode }: Stat): string | null {
  const locks = [...readOrNothing("/proc/locks").matchAll(/^\d+: FLOCK +\w+ +\w+ +(\d+) \w+:(\w+):(\d+) /gm)].filter(
    (lock) => lock[3] === String(inode),
  );
  // btrfs and overlayfs report another device here than to stat, so the device only breaks ties.
  const pid = (locks.find((lock) => Number.parseInt(lock[2] ?? "", 16) % 256 === device % 256) ?? locks[0])?.[1];
  if (pid === undefined || pid === "0") return null;
  const name = readOrNothing(`/proc/${pid}/comm`).trim();
  return `Process ${pid}${name === "" ? "" : ` (${name})`}`;
}

export function realHost(addon: Addon, progress: ProgressLine): Host {
  let holding = false;
  return {
    now: () => Math.max(0, Date.now()),
    randomId(): TransactionId {
      const bytes = Buffer.alloc(8);
      if (addon.random(bytes) !== bytes.length) process.getBuiltinModule("node:crypto").randomFillSync(bytes);
      return bytes.toString("hex") as TransactionId;
    },
    elapsed,
    sleep,
    holdSignals(): void {
      if (!holding) for (const signal of ENDING_SIGNALS) addon.catchSignal(signal);
      holding = true;
    },
    signalled: () => addon.caughtSignal() !== 0,
    progress: (doing, done, total, bytes) => progress.show(doing, done, total, bytes),
    lockHolder,
    writers: realWriters(addon),
  };
}
