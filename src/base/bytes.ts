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

export function textOf(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString("utf8");
  const units = Buffer.allocUnsafe(2 * bytes.length);
  let used = 0;
  for (let at = 0; at < bytes.length; ) {
    const lead = bytes.readUInt8(at);
    const end = at + (lead < 0xc2 ? 1 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4);
    const isWhole = end > at + 1 && (bytes[at + 1] ?? 0) >> 6 === 2 && isUtf8(bytes.subarray(at, end));
    if (isWhole) used += units.write(bytes.toString("utf8", at, end), used, "utf16le");
    else used = units.writeUInt16LE(lead < 0x80 ? lead : ESCAPE_BASE + lead, used);
    at = isWhole ? end : at + 1;
  }
  return units.toString("utf16le", 0, used);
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
