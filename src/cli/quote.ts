/** Users' text stays text: it can neither drive a terminal nor break out of a command. */
import { bytesOf } from "../base/bytes.js";

/** Control characters, bytes that are not UTF-8, and the marks that reorder a line. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: \p{Cc} would load Unicode tables on every start
const UNSAFE = /[\u0000-\u001f\u007f-\u009f\ud800-\udfff\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/gu;

function asBytes(text: string): string {
  return [...bytesOf(text)].map((byte) => `\\x${byte.toString(16).padStart(2, "0")}`).join("");
}

export function printable(text: string): string {
  return /^[ -~]*$/.test(text) ? text : text.replace(UNSAFE, asBytes);
}

export function printableLines(text: string): string {
  return text.replace(/[^\n\t]+/g, printable);
}

/** One word for any POSIX shell. dash has no `$'…'`, so printf makes what cannot be shown. */
export function shellWord(text: string): string {
  if (/^[\w@%+=:,./-]+$/.test(text)) return text;
  if (printable(text) === text) return `'${text.replaceAll("'", "'\\''")}'`;
  const octal = (byte: number): string => `\\${byte.toString(8).padStart(3, "0")}`;
  const body = text.replace(/\n+$/, "");
  const format = body.replace(/^-|[^\w ./-]/gu, (character) => [...bytesOf(character)].map(octal).join(""));
  // A substitution drops the line feeds at its end. The shell's own IFS ends in one.
  return `"$(printf '${format}')${"$\x7bIFS#??}".repeat(text.length - body.length)}"`;
}

/** JSON.stringify leaves DEL, the C1 controls and the reordering marks as they are. */
export function safeJson(value: unknown, indent?: number): string {
  const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(value, null, indent).replace(
    /[\u007f-\u009f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g,
    escaped,
  );
}
