import { isUtf8 } from "node:buffer";
import { textOf } from "../../base/bytes.js";
import { err, ok, type Result } from "../../base/result.js";

export type Undecodable = { readonly text: string; readonly offset: number; readonly why: string };

/** A plan starts with an ASCII character, so zero bytes give the encoding away even without a BOM. */
function encodingOf(bytes: Buffer): "utf8" | "utf16le" | "utf16be" | "utf32" {
  const start = bytes.toString("hex", 0, 4);
  if (/^(?:fffe0000|0000feff|..000000|000000..)$/.test(start)) return "utf32";
  if (/^(?:fffe|..00)/.test(start)) return "utf16le";
  return /^(?:feff|00)/.test(start) ? "utf16be" : "utf8";
}

/** The text of a file as editors and shells save it: UTF-8 or UTF-16, with or without a BOM. */
export function decodeText(bytes: Buffer): Result<string, Undecodable> {
  const encoding = encodingOf(bytes);
  if (encoding === "utf32") return err({ text: "", offset: 0, why: "it is neither UTF-8 nor UTF-16" });
  if (encoding !== "utf8" && bytes.length % 2 === 1)
    return err({ text: "", offset: 0, why: "its UTF-16 is cut short" });
  if (encoding === "utf8" && !isUtf8(bytes)) {
    // Guessing a code page could name the wrong file, or none, and an absent target is only skipped.
    const text = textOf(bytes);
    const why = "it is not UTF-8 here (a byte of a file name is written \\udc80 to \\udcff)";
    return err({ text, offset: text.search(/[\udc80-\udcff]/u), why });
  }
  const text = encoding === "utf16be" ? Buffer.from(bytes).swap16().toString("utf16le") : bytes.toString(encoding);
  return ok(text.replace(/^\ufeff+/, ""));
}
