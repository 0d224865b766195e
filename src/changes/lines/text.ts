/**
 * A shared file as numbered lines. Whatever its line ends, `encode` gives back the bytes that
 * `readLines` was given, so that cutting or adding a line changes nothing else.
 */

import { hashOf } from "../../base/hash.js";
import { firstWhere } from "../../base/search.js";

/** How the bytes differ from lines that end in a line feed. */
export type Encoding = {
  /** A byte order mark, which belongs to the file and not to its first line. */
  readonly mark: string;
  readonly separator: "\n" | "\r";
};

const MARK = "\xef\xbb\xbf";

/** 1 for each byte that is a blank. Without a JIT, a table is several times quicker than a function. */
const BLANKS = new Uint8Array(256);
for (const code of Buffer.from(" \t\r\n")) BLANKS[code] = 1;

/** The index has a number for each stretch of this many characters, so it is small however short the lines are. */
const STRETCH = 64;
const FEED = 0x0a;

/** Lines are numbered from 0. Going through them in order is quickest. */
export class Lines {
  /** One character a byte. */
  readonly text: string;
  readonly count: number;
  /** For each stretch, how many line feeds come before it. */
  readonly #feeds: Uint32Array;
  /** The line that was last asked for, and where it and its key start and end. */
  #line = -1;
  #start = 0;
  #end = 0;
  #keyStart = 0;
  #keyEnd = 0;

  constructor(
    private readonly plain: Buffer,
    readonly encoding: Encoding,
  ) {
    this.text = plain.toString("latin1");
    this.#feeds = new Uint32Array(Math.ceil(plain.length / STRETCH));
    let feeds = 0;
    for (let at = 0, stretch = 0; at < plain.length; at++, feeds++) {
      if (plain[at] !== FEED) at = (this.text.indexOf("\n", at) + 1 || plain.length) - 1;
      while (stretch * STRETCH <= at) this.#feeds[stretch++] = feeds;
    }
    this.count = feeds;
  }

  #seek(line: number): number {
    const stretch = Math.max(0, firstWhere(this.#feeds.length, (at) => (this.#feeds[at] ?? 0) >= line) - 1);
    let at = stretch * STRETCH;
    for (let feeds = this.#feeds[stretch] ?? 0; feeds < line; at++) if (this.plain[at] === FEED) feeds++;
    return at;
  }

  #goTo(line: number): void {
    if (line === this.#line) return;
    const { plain } = this;
    let start = line === this.#line + 1 ? this.#end : line < this.count ? this.#seek(line) : plain.length;
    let end =
      start < plain.length && plain[start] === FEED ? start + 1 : this.text.indexOf("\n", start) + 1 || plain.length;
    this.#line = line;
    this.#start = start;
    this.#end = end;
    while (start < end && BLANKS[plain[start] ?? 0]) start++;
    while (start < end && BLANKS[plain[end - 1] ?? 0]) end--;
    this.#keyStart = start;
    this.#keyEnd = end;
  }

  start(line: number): number {
    this.#goTo(line);
    return this.#start;
  }

  /** Whole lines, with their ends, up to but not including `to`. */
  slice(from: number, to: number): string {
    return this.text.slice(this.start(from), this.start(to));
  }

  /** What lines are compared by: the line without the blanks and carriage returns at either end. */
  key(line: number): string {
    this.#goTo(line);
    return this.#keyStart === this.#keyEnd ? "" : this.text.slice(this.#keyStart, this.#keyEnd);
  }

  /** Whether `count` lines of this are, byte for byte, those of `other` from `theirs` on. */
  hasSame(line: number, other: Lines, theirs: number, count: number): boolean {
    const own = this.plain.subarray(this.start(line), this.start(line + count));
    return own.equals(other.plain.subarray(other.start(theirs), other.start(theirs + count)));
  }

  /** Of the key, and 0 for a blank line. */
  hash(line: number): number {
    return hashOf(this.key(line));
  }
}

/**
 * Null if it is not text. Carriage returns end lines only in a file with no line feed. `earlier` is the
 * encoding of an earlier version, which settles that for a file that has too few lines left to show it.
 */
export function readLines(bytes: Buffer, earlier?: Encoding): Lines | null {
  if (bytes.includes(0)) return null;
  const mark = bytes.toString("latin1", 0, MARK.length) === MARK ? MARK : "";
  const body = bytes.subarray(mark.length);
  const separator = body.includes("\n") ? "\n" : (earlier?.separator ?? (body.includes("\r") ? "\r" : "\n"));
  return new Lines(separator === "\n" ? body : replaced(body, "\r", "\n"), { mark, separator });
}

function replaced(bytes: Buffer, from: string, to: string): Buffer {
  const [old, fresh] = [from.charCodeAt(0), to.charCodeAt(0)];
  return Buffer.from(bytes.map((byte) => (byte === old ? fresh : byte)));
}

/** `plain` is the text of some lines. */
export function encode(plain: Buffer, { mark, separator }: Encoding): Buffer {
  const body = separator === "\n" ? plain : replaced(plain, "\n", "\r");
  return mark === "" ? body : Buffer.concat([Buffer.from(mark, "latin1"), body]);
}
