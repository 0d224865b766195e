/** Looking at what the kernel and systemd publish. It may vanish at any moment, so an error counts as absence. */
import {
  type BigIntStats,
  closeSync,
  constants,
  type Dirent,
  lstatSync,
  openSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  readSync,
  statSync,
} from "node:fs";
import { bytesOf, textOf } from "../base/bytes.js";

function orElse<T>(otherwise: T, look: () => T): T {
  try {
    return look();
  } catch {
    return otherwise;
  }
}

/** Node reads UTF-8 several times as fast as bytes, which counts in a large table of processes. */
export function peekText(path: string): string {
  return orElse("", () => {
    const text = readFileSync(path, "utf8");
    return text.includes("\ufffd") ? textOf(readFileSync(path)) : text;
  });
}

/** It never waits, whatever is at the path. */
export function peekBytes(path: string, position: bigint, most: number): Buffer {
  return orElse(Buffer.alloc(0), () => {
    const fd = openSync(bytesOf(path), constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW);
    const bytes = Buffer.allocUnsafe(most);
    try {
      return bytes.subarray(0, readSync(fd, bytes, 0, most, position));
    } finally {
      closeSync(fd);
    }
  });
}

/** When a name was last made, moved or changed, in milliseconds since 1970. */
export function peekChangeTime(path: string): number {
  return orElse(Number.POSITIVE_INFINITY, () => lstatSync(bytesOf(path)).ctimeMs);
}

export function peekLink(path: string): string | null {
  return orElse(null, () => textOf(readlinkSync(bytesOf(path), "buffer")));
}

export function peekNames(path: string): string[] {
  return orElse([], () => readdirSync(bytesOf(path)));
}

export function peekEntries(path: string): Dirent[] {
  return orElse([], () => readdirSync(path, { withFileTypes: true }));
}

export function peekStat(path: string): BigIntStats | undefined {
  return orElse(undefined, () => statSync(bytesOf(path), { bigint: true, throwIfNoEntry: false }));
}

/** A link counts, wherever it leads. */
export function isPresent(path: string): boolean {
  return orElse(false, () => lstatSync(bytesOf(path), { throwIfNoEntry: false }) !== undefined);
}

export function isSameFile(a: string, b: string): boolean {
  const [first, second] = [peekStat(a), peekStat(b)];
  return first !== undefined && first.dev === second?.dev && first.ino === second.ino;
}
