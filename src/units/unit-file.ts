/** The syntax of unit files, as systemd.syntax(7) and systemd.service(5) give it. */
import { bytesOf, textOf } from "../base/bytes.js";
import { stemOf } from "../base/names.js";

export type Assignment = {
  readonly section: string;
  readonly key: string;
  readonly value: string;
  readonly line: number;
};

export function linesOf(text: string): string[] {
  return text.replace(/^\ufeff/, "").split(/\r\n|\n|\r/);
}

function endsInBackslash(text: string): boolean {
  let count = 0;
  while (text[text.length - 1 - count] === "\\") count++;
  return count % 2 === 1;
}

export function parseUnitFile(text: string): Assignment[] {
  const assignments: Assignment[] = [];
  let section = "";
  let joined = "";
  let line = 0;
  for (const [at, physical] of [...linesOf(text), ""].entries()) {
    // A comment is skipped even inside a continued line, and cannot itself be continued.
    if (/^\s*[#;]/.test(physical)) continue;
    if (joined === "") line = at + 1;
    if (endsInBackslash(physical)) {
      joined += `${physical.slice(0, -1)} `;
      continue;
    }
    const whole = (joined + physical).trim();
    const equals = whole.indexOf("=");
    joined = "";
    if (whole.startsWith("[") && whole.endsWith("]")) section = whole.slice(1, -1);
    else if (equals > 0)
      assignments.push({ section, key: whole.slice(0, equals).trim(), value: whole.slice(equals + 1).trim(), line });
  }
  return assignments;
}

const NAMED_ESCAPES = new Map(
  Object.entries({ a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", s: " ", t: "\t", v: "\v" }),
);
const PIECE = /\s+|["']|\\(?:x[0-9a-fA-F]{2}|[0-3][0-7]{2}|u[0-9a-fA-F]{4}|.)?|[^\s"'\\]+/gsy;

function unescaped(piece: string): string {
  const letter = piece.charAt(1);
  if (piece.length <= 2) return NAMED_ESCAPES.get(letter) ?? (/["'\\;]/.test(letter) ? letter : piece);
  const code = /\d/.test(letter) ? Number.parseInt(piece.slice(1), 8) : Number.parseInt(piece.slice(2), 16);
  return letter === "u" ? String.fromCharCode(code) : textOf(Buffer.of(code));
}

/** The commands in a value, each as words with quotes and escapes undone. A bare `;` separates commands. */
export function splitValue(value: string): string[][] {
  const commands: string[][] = [[]];
  let word: string | null = null;
  let source = "";
  let quote = "";
  const endWord = (): void => {
    if (source === ";") commands.push([]);
    else if (word !== null) commands.at(-1)?.push(textOf(bytesOf(word)));
    [word, source] = [null, ""];
  };
  for (const [piece] of value.matchAll(PIECE)) {
    if (quote === "" && /^\s/.test(piece)) {
      endWord();
      continue;
    }
    source += piece;
    word ??= "";
    if (piece === quote) quote = "";
    else if (quote === "" && (piece === '"' || piece === "'")) quote = piece;
    else word += piece.startsWith("\\") ? unescaped(piece) : piece;
  }
  endWord();
  return commands.filter((words) => words.length > 0);
}

/** Drops the prefixes `@-:+!|` from an Exec line's program, and with `@` the argv[0] that follows it. */
export function withoutPrefixes([first = "", ...rest]: readonly string[]): string[] {
  const program = first.replace(/^[@\-:+!|]+/, "");
  return [program, ...(first.slice(0, first.length - program.length).includes("@") ? rest.slice(1) : rest)];
}

/** Expands the specifiers that depend only on the unit's name and its user's home, and any `more` that the caller knows. */
export function expandSpecifiers(
  text: string,
  unit: string,
  home: string | null,
  more: Readonly<Record<string, string>> = {},
): string {
  if (!text.includes("%")) return text;
  const stem = stemOf(unit);
  const at = stem.indexOf("@");
  const [prefix, instance] = at < 0 ? [stem, ""] : [stem.slice(0, at), stem.slice(at + 1)];
  const plain = (name: string): string => name.replaceAll("-", "/").replace(/\\x[0-9a-f]{2}/g, unescaped);
  const last = prefix.slice(prefix.lastIndexOf("-") + 1);
  const known: Readonly<Record<string, string | null>> = {
    ...more,
    "%": "%",
    n: unit,
    N: stem,
    p: prefix,
    P: plain(prefix),
    i: instance,
    I: plain(instance),
    j: last,
    J: plain(last),
    f: `/${plain(instance || prefix)}`,
    h: home,
  };
  return text.replace(/%(.)/g, (whole, letter: string) => known[letter] ?? whole);
}
