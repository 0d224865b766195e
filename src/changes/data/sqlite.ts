/** The little that has to be known of SQLite's file format: https://www.sqlite.org/fileformat.html */

import type { FileName } from "../../base/path.js";
import { fileName, isFileName } from "../../base/path.js";
import type { Outcome } from "../../base/result.js";
import { ok } from "../../base/result.js";
import type { Directory } from "../../disk/directory.js";
import type { Stat } from "../../disk/disk.js";

const MAGIC = "SQLite format 3\0";
const SMALLEST_PAGE = 512;
const PAGE_SIZE_AT = 16;

/** The first byte of a page that holds the rows of a table, or of one without row IDs. Their count is at the fourth. */
const LEAVES = [0x0d, 0x0a];

export function isDatabase(directory: Directory, name: FileName, { type, size }: Stat): boolean {
  if (type !== "file" || size === 0 || size % SMALLEST_PAGE !== 0) return false;
  const start = Buffer.alloc(MAGIC.length);
  return directory.readStart(name, start).ok && start.toString("latin1") === MAGIC;
}

/** Whether a database has a row, or a write-ahead log that may hold one. An empty file is a database with none. */
export function hasRows(directory: Directory, name: FileName): Outcome<boolean> {
  const log = isFileName(`${name}-wal`) ? directory.stat(fileName(`${name}-wal`)) : ok(null);
  if (!log.ok || (log.value?.size ?? 0) > 0) return log.ok ? ok(true) : log;
  const opened = directory.open(name, "read");
  if (!opened.ok) return opened;
  using file = opened.value;
  const header = file.readUpTo(SMALLEST_PAGE);
  if (!header.ok || header.value.length === 0) return header.ok ? ok(false) : header;
  if (header.value.length < SMALLEST_PAGE || header.value.toString("latin1", 0, MAGIC.length) !== MAGIC)
    return ok(true);
  const stated = header.value.readUInt16BE(PAGE_SIZE_AT);
  const page = Buffer.alloc(stated < SMALLEST_PAGE ? 65536 : stated);
  // The first page has the schema.
  const placed = file.seek(page.length);
  if (!placed.ok) return placed;
  for (;;) {
    const read = file.fill(page);
    if (!read.ok || read.value.length < page.length) return read.ok ? ok(false) : read;
    if (LEAVES.includes(page.readUInt8(0)) && page.readUInt16BE(3) > 0) return ok(true);
  }
}
