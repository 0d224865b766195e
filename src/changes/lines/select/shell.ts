/** Which files a shell reads, and which of their lines belong together. */

import type { Piece } from "../../../../journal/lines.js";
import { nameOf, parentOf, type RootedPath } from "../../../base/path.js";
import type { Shell } from "../../../os/shell-syntax.js";
import type { Lines } from "../text.js";

/** Files that a shell reads although no `#!` line says so. zsh's are mostly bash's grammar too. */
const SOURCED_NAME =
  /\.(?:ba|z|k)?sh$|^\.?(?:z|x|bash_)?profile$|^\.?(?:bash\.)?(?:ba|z|k|mk)?shrc(?:\.local)?$|^\.?bash[_.]\w+$|^\.?z(?:shenv|login|logout)$|^\.?x(?:initrc|session|sessionrc)$|^(?:rc|boot)\.local$/;
const SOURCED_DIRECTORY =
  /^\/etc\/(?:default|sysconfig|conf\.d)$|\/(?:profile|bashrc|Xsession|xinitrc|bash_completion)\.d$/;

/** None for a crontab or the like, which may happen to parse, and is no worse if it stops. */
export function shellsFor(path: RootedPath, lines: Lines): readonly Shell[] {
  const first = lines.key(0);
  if (first.startsWith("#!")) {
    if (/[!/ ]bash(?:\s|$)/.test(first)) return ["bash"];
    return /[!/ ](?:da|a|k|mk|z)?sh(?:\s|$)/.test(first) ? ["sh", "bash"] : [];
  }
  return SOURCED_NAME.test(nameOf(path)) || SOURCED_DIRECTORY.test(parentOf(path)) ? ["sh", "bash"] : [];
}

/** Whether a command goes on in the next line, after a backslash or an operator. */
export function goesOn(lines: Lines, line: number): boolean {
  const key = line < 0 ? "" : lines.key(line);
  let backslashes = 0;
  while (key[key.length - 1 - backslashes] === "\\") backslashes++;
  return !key.startsWith("#") && (backslashes % 2 === 1 || key.endsWith("&&") || key.endsWith("|"));
}

/**
 * The first line of a run of pieces that is only the start or only the end of a command. What is left would parse, as
 * another command: arguments without their program, or a program with the next line for arguments.
 */
export function splitCommand(lines: Lines, pieces: readonly Piece[]): number | null {
  let first: number | null = null;
  for (const [at, { line, count }] of pieces.entries()) {
    first ??= line;
    if (pieces[at + 1]?.line === line + count) continue;
    if (goesOn(lines, first - 1) !== goesOn(lines, line + count - 1)) return first;
    first = null;
  }
  return null;
}
