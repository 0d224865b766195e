/** Every command that text may run. Unlike the grammar in ../shell, it takes any fragment in any dialect, and guesses. */

import { ASSIGNMENT } from "./launchers.js";
import { UNKNOWN } from "./tree.js";

/** What leads into a command. `$(` is a substitution, and `;` stands for every other separator. */
export type Joint = ";" | "||" | "|" | "$(";

export type GuessedCommand = {
  /** The `NAME=value` words before the program. */
  readonly assignments: string[];
  /** Unquoted, and without keywords and redirections. */
  readonly words: string[];
  readonly joint: Joint;
  /** The first command of the pipeline that feeds it, if that is a simple one. */
  readonly head: GuessedCommand | null;
  /** Where its output goes, if not where the caller's does. */
  output: "pipe" | "file" | null;
};

const PIECE = /[ \t\r]+|\\.?|'[^']*'?|\$\(|&>>?|\d*[<>]+[&|]?|\|[|&]?|[^\s;&|()`<>"'\\$#]+|./sy;
const QUOTED_PIECE = /\\.?|\$\(|[^"`\\$]+|./sy;
const REDIRECTION = /^(?:&>|\d*[<>])/;
const KEYWORDS = new Set("if then elif else fi while until do done esac { } ! exec time builtin".split(" "));

/** The whole text, a subshell or a substitution. */
class ShellLevel {
  command: GuessedCommand | null = null;
  head: GuessedCommand | null = null;
  word: string | null = null;
  quoted = false;
  redirection = "";

  constructor(
    /** Where its commands go. Those of an arithmetic expression are none, and go nowhere. */
    readonly commands: GuessedCommand[] | null,
    readonly closer: ")" | "`" | null,
    public joint: Joint,
  ) {}

  add(text: string): void {
    this.word = (this.word ?? "") + text;
  }

  begin(): GuessedCommand {
    if (this.command === null) {
      this.command = { assignments: [], words: [], joint: this.joint, head: this.head, output: null };
      this.commands?.push(this.command);
    }
    return this.command;
  }

  endWord(): void {
    const { word, redirection } = this;
    if (word === null) return;
    this.word = null;
    this.redirection = "";
    const command = this.begin();
    if (redirection !== "") {
      if (/>\|?$/.test(redirection) && !word.startsWith("/dev/")) command.output = "file";
    } else if (command.words.length > 0) command.words.push(word);
    else if (ASSIGNMENT.test(word)) command.assignments.push(word);
    else if (!KEYWORDS.has(word)) command.words.push(word);
  }

  endCommand(next: Joint): void {
    this.endWord();
    if (next === "|" && this.command !== null) this.command.output ??= "pipe";
    this.head = next === "|" ? (this.head ?? this.command) : null;
    this.command = null;
    this.joint = next;
  }
}

function addQuoted(level: ShellLevel, piece: string): void {
  if (piece === '"') level.quoted = false;
  else level.add(/^\\["\\$`]/.test(piece) ? piece.slice(1) : piece);
}

function addUnquoted(level: ShellLevel, piece: string): void {
  if (piece === "\\\n" || /^[ \t\r]/.test(piece)) level.endWord();
  else if (piece === "||") level.endCommand("||");
  else if (piece.startsWith("|")) level.endCommand("|");
  else if (piece === ";" || piece === "&" || piece === "\n") level.endCommand(";");
  else if (piece.startsWith("\\")) level.add(piece.slice(1));
  else if (piece.startsWith("'")) level.add(piece.slice(1, piece.endsWith("'") ? -1 : undefined));
  else if (piece === '"') {
    level.quoted = true;
    level.add("");
  } else if (REDIRECTION.test(piece)) {
    level.endWord();
    level.redirection = piece;
  } else if (piece === ")") {
    // With nothing to close, it ends a pattern of `case`, which is no command.
    level.endWord();
    level.command?.words.splice(0);
    level.endCommand(";");
  } else level.add(piece);
}

export function parseShell(text: string): GuessedCommand[] {
  const commands: GuessedCommand[] = [];
  const outer: ShellLevel[] = [];
  let level = new ShellLevel(commands, null, ";");
  for (let at = 0; at < text.length; ) {
    const pattern = level.quoted ? QUOTED_PIECE : PIECE;
    pattern.lastIndex = at;
    const piece = pattern.exec(text)?.[0] ?? text.slice(at);
    at += piece.length;
    if (piece === level.closer && !level.quoted) {
      level.endWord();
      level = outer.pop() ?? level;
    } else if (piece === "$(" || piece === "`") {
      level.begin();
      level.add(UNKNOWN);
      outer.push(level);
      level =
        piece === "`"
          ? new ShellLevel(commands, "`", "$(")
          : new ShellLevel(text[at] === "(" ? null : commands, ")", "$(");
    } else if (level.quoted) addQuoted(level, piece);
    else if (piece === "(") {
      level.endCommand(level.joint);
      outer.push(level);
      level = new ShellLevel(level.commands, ")", level.joint);
    } else if (piece === "#" && level.word === null) {
      const end = text.indexOf("\n", at);
      at = end < 0 ? text.length : end;
    } else addUnquoted(level, piece);
  }
  for (const open of [level, ...outer]) open.endWord();
  return commands.filter(
    ({ words, assignments, output }) => words.length + assignments.length > 0 || output === "file",
  );
}

/** A command whose words something other than a shell has split. */
export function commandOf(words: readonly string[]): GuessedCommand {
  return { assignments: [], words: [...words], joint: ";", head: null, output: null };
}

/** Everything in the text that looks like an absolute path, whatever its part in the command. */
export function pathsIn(text: string): string[] {
  return text.match(/(?<![\w.$/}~)])\/[^\s"'`;|&<>(){}=:,\\]+/g) ?? [];
}
