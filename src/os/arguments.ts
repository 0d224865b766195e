import { readFileSync } from "node:fs";
import { textOf } from "../base/bytes.js";
import { lastPart } from "../base/path.js";

/** Node turns bytes that are not UTF-8 into U+FFFD. The kernel still has them. */
function exactArguments(decoded: readonly string[]): readonly string[] {
  if (!decoded.some((word) => word.includes("\ufffd"))) return decoded;
  try {
    return textOf(readFileSync("/proc/self/cmdline")).split("\0").slice(0, -1).slice(-decoded.length);
  } catch {
    return decoded;
  }
}

/** The arguments, with the command put first if the program was called by the name of one. */
export function commandLine(): readonly string[] {
  const words = exactArguments(process.argv.slice(2));
  return lastPart(process.argv0) === "retire-notifier" ? ["retire-notifier", ...words] : words;
}
