/**
 * Manifests and journal records share one envelope. It is JSON, so a person can read it, but its
 * framing is fixed to the byte: nothing in the file can change without the reader noticing.
 */
import { sha256 } from "../src/base/digest.js";
import { err, ok, type Result } from "../src/base/result.js";

/** The format that is written. Every earlier one is read. */
export const FORMAT_VERSION = 4;

export type Unreadable = "checksum" | "syntax" | "fields" | { readonly newer: number };

const head = (version: number, digest: string): string => `{"schemaVersion":${version},"sha256":"${digest}","body":`;
const HEAD_BYTES = head(1, "0".repeat(64)).length;
const TAIL = "}\n";

/** From format 2 on the digest covers the version, so that one changed byte cannot turn one format into another. */
function digestOf(version: number, body: Uint8Array): string {
  return version === 1 ? sha256(body) : sha256(Buffer.from(`${version} ${sha256(body)}`));
}

export function encodeEnvelope(body: unknown): Buffer {
  // JSON.stringify escapes lone surrogates, so names that are not UTF-8 come out as \udc80 to \udcff.
  const json = JSON.stringify(body);
  const length = Buffer.byteLength(json);
  const bytes = Buffer.allocUnsafe(HEAD_BYTES + length + TAIL.length);
  bytes.write(json, HEAD_BYTES);
  bytes.write(head(FORMAT_VERSION, digestOf(FORMAT_VERSION, bytes.subarray(HEAD_BYTES, HEAD_BYTES + length))));
  bytes.write(TAIL, HEAD_BYTES + length);
  return bytes;
}

/** Gives the model of a body in some format, or null if it does not fit that format. */
export type Decoder<T> = (body: unknown, version: number) => T | null;

/** For a record that is the same in every format. */
export function asIs<T>(fits: (body: unknown) => body is T): Decoder<T> {
  return (body) => (fits(body) ? body : null);
}

export function decodeEnvelope<T>(bytes: Buffer, decode: Decoder<T>): Result<T, Unreadable> {
  const start = bytes.toString("latin1", 0, HEAD_BYTES);
  const version = Number(/^\{\s*"schemaVersion":\s*([1-9]\d{0,8})\b/.exec(start)?.[1]);
  if (version > FORMAT_VERSION) return err({ newer: version });
  const body = bytes.subarray(HEAD_BYTES, -TAIL.length);
  if (start !== head(version, digestOf(version, body)) || bytes.subarray(-TAIL.length).toString("latin1") !== TAIL)
    return err("checksum");
  let parsed: unknown;
  try {
    parsed = JSON.parse(body.toString("utf8"));
  } catch {
    return err("syntax");
  }
  const model = decode(parsed, version);
  return model === null ? err("fields") : ok(model);
}
