/**
 * File names are bytes. In memory and in JSON they are text in which each byte that is not part of
 * valid UTF-8 stands as the lone surrogate U+DC80 to U+DCFF, so every name survives the round trip.
 */
import { isUtf8 } from "node:buffer";

const NON_ASCII = /[\u0080-\uffff]/;
const ESCAPE_BASE = 0xdc00;

function isAscii(text: string): boolean {
  return !NON_ASCII.test(text);
}

/** The least code point that needs so many bytes. */
const LEAST = [0, 0, 0x80, 0x800, 0x10000];

/** The executable has no JIT, so the loop makes no calls. */
export function textOf(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString("utf8");
  const units = new Uint16Array(bytes.length);
  let used = 0;
  for (let at = 0, end = units.length; at < end; at++) {
    const lead = bytes[at] ?? 0;
    units[used++] = lead < 0x80 ? lead : ESCAPE_BASE + lead;
    if (lead < 0xc2 || lead > 0xf4) continue;
    const size = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    let point = lead & (0x7f >> size);
    let taken = 1;
    while (taken < size && (bytes[at + taken] ?? 0) >> 6 === 2)
      point = (point << 6) | ((bytes[at + taken++] ?? 0) & 0x3f);
    if (taken < size || point < (LEAST[size] ?? 0) || point > 0x10ffff || point >> 11 === 0x1b) continue;
    units[used - 1] = size < 4 ? point : 0xd7c0 + (point >> 10);
    if (size === 4) units[used++] = 0xdc00 + (point & 0x3ff);
    at += size - 1;
  }
  return Buffer.from(units.buffer, 0, 2 * used).toString("utf16le");
}

export function bytesOf(text: string): Buffer {
  if (isAscii(text)) return Buffer.from(text, "latin1");
  const runs = text.split(/([\udc80-\udcff])/u);
  return Buffer.concat(runs.map((run, at) => (at % 2 ? Buffer.of(run.charCodeAt(0) - ESCAPE_BASE) : Buffer.from(run))));
}

export function byteLength(text: string): number {
  return isAscii(text) ? text.length : bytesOf(text).length;
}

/** The one spelling of these bytes, or null if the text holds a surrogate that stands for no byte. */
export function canonical(text: string): string | null {
  if (isAscii(text)) return text;
  return /[\ud800-\udc7f\udd00-\udfff]/u.test(text) ? null : textOf(bytesOf(text));
}

/** One character a byte: what the addon takes, and what sorts in byte order. */
export function toBinary(text: string): string {
  return isAscii(text) ? text : bytesOf(text).toString("latin1");
}

export function fromBinary(binary: string): string {
  return isAscii(binary) ? binary : textOf(Buffer.from(binary, "latin1"));
}
