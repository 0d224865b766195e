/** The text of the lines that would go. A preview shows it; no record ever holds it. */

import type { Piece } from "../../../../journal/lines.js";
import { fromBinary } from "../../../base/bytes.js";
import type { Excerpt } from "../../survey.js";
import type { Lines } from "../text.js";

/** More than anyone will read, and a bound on a report. */
const MAX_LINES_SHOWN = 1000;
const MAX_LINE_BYTES_SHOWN = 4096;

export function excerptOf(lines: Lines, pieces: readonly Piece[]): Excerpt {
  const shown: { line: number; text: string }[] = [];
  let total = 0;
  for (const { line, count } of pieces) {
    total += count;
    for (let at = line; at < line + count && shown.length < MAX_LINES_SHOWN; at++) {
      const text = lines.slice(at, at + 1).replace(/\r?\n$/, "");
      const cutShort = text.length > MAX_LINE_BYTES_SHOWN ? "…" : "";
      shown.push({ line: at + 1, text: fromBinary(text.slice(0, MAX_LINE_BYTES_SHOWN)) + cutShort });
    }
  }
  return { shown, more: total - shown.length };
}
