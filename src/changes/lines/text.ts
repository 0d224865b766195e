/**
 * A shared file as numbered lines. Whatever its encoding and line ends, `encode` gives back the bytes that
 * `readLines` was given, so that cutting or adding a line changes nothing else.
 */
import { isUtf8 } from "node:buffer";

/** How the bytes differ from lines that end in a line feed. Every encoding that extends ASCII is `bytes`. */
export type Encoding = {
  /** A byte order mark, which belongs to the file and not to its first line. */
  readonly mark: string;
  readonly units: "bytes" | "utf-16le" | "utf-16be";
  readonly separator: "\n" | "\r";
};

const MARKS: readonly Omit<Encoding, "separator">[] = [
  { mark: "\xef\xbb\xbf", units: "bytes" },
  { mark: "\xff\xfe", units: "utf-16le" },
  { mark: "\xfe\xff", units: "utf-16be" },
];

const isBlank = (code: number): boolean => code === 0x20 || code === 0x09 || code === 0x0d || code === 0x0a;

function startsOf(text: string): Uint32Array {
  let count = text === "" || text.endsWith("\n") ? 0 : 1;
  for (let at = text.indexOf("\n"); at !== -1; at = text.indexOf("\n", at + 1)) count++;
  const starts = new Uint32Array(count + 1);
  for (let line = 1, at = 0; line < count; line++) {
    at = text.indexOf("\n", at) + 1;
    starts[line] = at;
  }
  starts[count] = text.length;
  return starts;
}

/** Lines are numbered from 0. */
export class Lines {
  readonly count: number;
  readonly #starts: Uint32Array;

  /** `text` has one character a byte. */
  constructor(
    readonly text: string,
    readonly encoding: Encoding,
  ) {
    this.#starts = startsOf(text);
    this.count = this.#starts.length - 1;
  }

  start(line: number): number {
    return this.#starts[line] ?? this.text.length;
  }

  /** Whole lines, with their ends, up to but not including `to`. */
  slice(from: number, to: number): string {
    return this.text.slice(this.start(from), this.start(to));
  }

  /** What lines are compared by: the line without the blanks and carriage returns at either end. */
  key(line: number): string {
    let from = this.start(line);
    let to = this.start(line + 1);
    while (from < to && isBlank(this.text.charCodeAt(from))) from++;
    while (from < to && isBlank(this.text.charCodeAt(to - 1))) to--;
    return this.text.slice(from, to);
  }
}

/** Null unless it is well-formed, since only then does it survive the way back. */
function fromUtf16(bytes: Buffer, units: Encoding["units"]): Buffer | null {
  if (bytes.length % 2 === 1) return null;
  const text = (units === "utf-16be" ? Buffer.from(bytes).swap16() : bytes).toString("utf16le");
  return /\p{Surrogate}/u.test(text) ? null : Buffer.from(text);
}

/**
 * Null if it is not text. Carriage returns end lines only in a file with no line feed. `earlier` is the
 * encoding of an earlier version, which settles that for a file that has too few lines left to show it.
 */
export function readLines(bytes: Buffer, earlier?: Encoding): Lines | null {
  const head = bytes.toString("latin1", 0, 3);
  const { mark, units } = MARKS.find((known) => head.startsWith(known.mark)) ?? { mark: "", units: "bytes" };
  const body = units === "bytes" ? bytes.subarray(mark.length) : fromUtf16(bytes.subarray(mark.length), units);
  if (body === null || body.includes(0)) return null;
  const separator = body.includes("\n") ? "\n" : (earlier?.separator ?? (body.includes("\r") ? "\r" : "\n"));
  const text = (separator === "\n" ? body : replaced(body, "\r", "\n")).toString("latin1");
  return new Lines(text, { mark, units, separator });
}

function replaced(bytes: Buffer, from: string, to: string): Buffer {
  const [old, fresh] = [from.charCodeAt(0), to.charCodeAt(0)];
  return Buffer.from(bytes.map((byte) => (byte === old ? fresh : byte)));
}

/** Null if the text has bytes that the encoding has no way to write. */
export function encode(text: string, { mark, units, separator }: Encoding): Buffer | null {
  const plain = Buffer.from(text, "latin1");
  let body = separator === "\n" ? plain : replaced(plain, "\n", "\r");
  if (units !== "bytes") {
    if (!isUtf8(body)) return null;
    body = Buffer.from(body.toString(), "utf16le");
    if (units === "utf-16be") body.swap16();
  }
  return mark === "" ? body : Buffer.concat([Buffer.from(mark, "latin1"), body]);
}
