/** The lines of a configuration file, one at a time, so that a large file costs no more memory than its text. */

export type NumberedLine = {
  /** From 1, counting line feeds only. */
  readonly line: number;
  /** Without a BOM, and without blanks or a CR at either end. */
  readonly text: string;
  /** It took up several lines of the file. */
  readonly continued: boolean;
};

/** Without the empty ones. */
export function* physicalLines(text: string): Generator<NumberedLine> {
  for (let [start, line] = [0, 1]; start < text.length; line++) {
    const feed = text[start] === "\n" ? start : text.indexOf("\n", start);
    const end = feed < 0 ? text.length : feed;
    if (end > start) yield { line, text: text.slice(start, end).trim(), continued: false };
    start = end + 1;
  }
}

/** Without blank lines and comments, and with a line that ends in a backslash joined to the next. */
export function* logicalLines(text: string): Generator<NumberedLine> {
  let [parts, first]: [string[], number] = [[], 0];
  for (const { line, text: part } of physicalLines(`${text}\n\n#`)) {
    if (parts.length > 0 && line > first + parts.length) {
      yield { line: first, text: parts.join(" "), continued: true };
      parts = [];
    }
    if (parts.length === 0 && (part === "" || part.startsWith("#"))) continue;
    if (parts.length === 0) first = line;
    const goesOn = part.endsWith("\\");
    parts.push(goesOn ? part.slice(0, -1) : part);
    if (goesOn) continue;
    yield { line: first, text: parts.join(" "), continued: parts.length > 1 };
    parts = [];
  }
}
