/** The little that has to be known of SQLite's file format: https://www.sqlite.org/fileformat.html */

import type { FileName } from "../../base/path.js";
import { fileName, isFileName } from "../../base/path.js";
import type { Outcome } from "../../base/result.js";
import { ok } from "../../base/result.js";
import type { Directory } from "../../disk/directory.js";
import type { Stat } from "../../disk/disk.js";
import type { Handle } from "../../disk/handle.js";
import { unlessMissing } from "../../disk/root.js";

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

const [LOG_HEADER, FRAME_HEADER] = [32, 24];

/** In the first page: the counter of changes to the schema, and the version number that applications keep. */
const schemaIn = (page: Buffer): string => `${page.readUInt32BE(40)} ${page.readUInt32BE(60)}`;

/** The first page as the last commit in a write-ahead log has it. A frame counts if it has the log's two salts. */
function schemaInLog(log: Handle): Outcome<string | null> {
  const header = log.readUpTo(LOG_HEADER);
  if (!header.ok || header.value.length < LOG_HEADER) return header.ok ? ok(null) : header;
  const [pageSize, salts] = [header.value.readUInt32BE(8), header.value.subarray(16, 24)];
  const frame = Buffer.alloc(FRAME_HEADER + 64);
  let [latest, committed]: (string | null)[] = [null, null];
  for (let at = LOG_HEADER; pageSize >= SMALLEST_PAGE; at += FRAME_HEADER + pageSize) {
    const placed = log.seek(at);
    const read = placed.ok ? log.fill(frame) : placed;
    if (!read.ok) return read;
    if (read.value.length < frame.length || !salts.equals(frame.subarray(8, 16))) break;
    if (frame.readUInt32BE(0) === 1) latest = schemaIn(frame.subarray(FRAME_HEADER));
    if (frame.readUInt32BE(4) !== 0) committed = latest;
  }
  return ok(committed ?? null);
}

/** Equal for two states of a database unless a migration lies between them. Null for anything that is no database. */
export function schemaOf(
  directory: Directory,
  name: FileName,
): Outcome<{ readonly version: string; readonly hasLog: boolean } | null> {
  const [stat, start] = [directory.stat(name), Buffer.alloc(64)];
  if (!stat.ok || stat.value === null || !isDatabase(directory, name, stat.value)) return stat.ok ? ok(null) : stat;
  const read = directory.readStart(name, start);
  const opened =
    read.ok && isFileName(`${name}-wal`) ? unlessMissing(directory.open(fileName(`${name}-wal`), "read")) : ok(null);
  if (!read.ok || !opened.ok) return (read.ok ? opened : read) as Outcome<never>;
  using log = opened.value;
  const logged = log === null ? ok(null) : schemaInLog(log);
  return logged.ok ? ok({ version: logged.value ?? schemaIn(start), hasLog: start.readUInt8(18) === 2 }) : logged;
}
