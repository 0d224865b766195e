/**
 * Manifests and journal records share one envelope. It is JSON, so a person can read it, but its
 * framing is fixed to the byte: nothing in the file can change without the reader noticing.
 */
import { sha256 } from "../src/base/digest.js";
import { err, ok, type Result } from "../src/base/result.js";
import type { Shape } from "./shape.js";

export const FORMAT_VERSION = 1;

export type Unreadable = { readonly code: "record-damaged" | "newer-format"; readonly why: string };

const head = (digest: string): string => `{"schemaVersion":${FORMAT_VERSION},"sha256":"${digest}","body":`;
const HEAD_BYTES = head("0".repeat(64)).length;
const TAIL = "}\n";

export function encodeEnvelope(body: unknown): Buffer {
  // JSON.stringify escapes lone surrogates, so names that are not UTF-8 come out as \udc80 to \udcff.
  const json = JSON.stringify(body);
  const length = Buffer.byteLength(json);
  const bytes = Buffer.allocUnsafe(HEAD_BYTES + length + TAIL.length);
  bytes.write(json, HEAD_BYTES);
  bytes.write(head(sha256(bytes.subarray(HEAD_BYTES, HEAD_BYTES + length))));
  bytes.write(TAIL, HEAD_BYTES + length);
  return bytes;
}

export function damaged(why: string): Result<never, Unreadable> {
  return err({ code: "record-damaged", why });
}

export function decodeEnvelope<T>(bytes: Buffer, check: Shape<T>): Result<T, Unreadable> {
  const start = bytes.toString("latin1", 0, HEAD_BYTES);
  const version = Number(/^\{\s*"schemaVersion":\s*(\d{1,9})\b/.exec(start)?.[1]);
  if (version > FORMAT_VERSION)
    return err({ code: "newer-format", why: `has format ${version}, from a newer mothball` });
  const body = bytes.subarray(HEAD_BYTES, -TAIL.length);
  if (start !== head(sha256(body)) || bytes.subarray(-TAIL.length).toString("latin1") !== TAIL) {
    return damaged("does not match its checksum");
  }
  let parsed: unknown;
  try {
    parsed = JSON.parse(body.toString("utf8"));
  } catch {
    return damaged("is not JSON");
  }
  return check(parsed) ? ok(parsed) : damaged("does not have the fields of its format");
}
