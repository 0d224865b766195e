/** What a process's memory still says of its script, after it has written a title of its own over its arguments. */

import { peekBytes, peekText } from "../peek.js";

/** The auxiliary vector's key for the path that was given to `execve`. */
const AT_EXECFN = 31n;
const PAGE_BYTES = 4096;
/** An interpreter copies its script's path soon after it starts. */
const HEAP_BYTES = 2 * 1024 * 1024;

/** For a script with a `#!` line that names its interpreter directly, this is the script. The kernel wrote it. */
export function executedPathOf(pid: number): string | undefined {
  const vector = peekBytes(`/proc/${pid}/auxv`, 0n, PAGE_BYTES);
  for (let at = 0; at + 16 <= vector.length; at += 16) {
    if (vector.readBigUInt64LE(at) !== AT_EXECFN) continue;
    const bytes = peekBytes(`/proc/${pid}/mem`, vector.readBigUInt64LE(at + 8), PAGE_BYTES);
    return bytes.toString("utf8", 0, Math.max(0, bytes.indexOf(0))) || undefined;
  }
  return undefined;
}

/** The paths that stand by themselves at the start of its heap. Its script's is likely among them, and so are others. */
export function pathsInHeapOf(pid: number): string[] {
  const [, start, end] = /^(\w+)-(\w+) .*\[heap\]$/m.exec(peekText(`/proc/${pid}/maps`)) ?? [];
  if (start === undefined) return [];
  const size = Math.min(HEAP_BYTES, Number(BigInt(`0x${end}`) - BigInt(`0x${start}`)));
  const heap = peekBytes(`/proc/${pid}/mem`, BigInt(`0x${start}`), size).toString("latin1");
  return [...new Set(heap.match(/(?<=\0)\.?\/[ -~]{1,1024}(?=\0)/g))];
}
