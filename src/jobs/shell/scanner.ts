/** The words of shell text and the gaps between them, as sh and bash read them. A carriage return counts as a blank. */

import { MAX_SHELL_NESTING } from "../../base/limits.js";
import { type List, type Redirection, type Statement, UNKNOWN, type Word } from "./tree.js";

const PLAIN = /[^ \t\r\n;&|()<>"'`\\$]+/y;
const PLAIN_IN_QUOTES = /[^"`\\$]+/y;
const CONTINUATION = /\\\r?\n/y;
const PARAMETER = /[A-Za-z_]\w*|[\d?!#@*$-]/y;
/** What may follow a name in braces, if the expansion is to do nothing but give text. */
const HARMLESS_OPERATOR = /\}|:?[-+]|[#%/^,]/y;
const STATUS = /^(?:\?|_|PIPESTATUS|pipestatus|status)$/;
const STATUS_IN_TEXT = /\$\{?(?:\?|_\b|PIPESTATUS)/;
const JOB_IN_TEXT = /\$\{?!/;
const ARRAY_NAME = /^[A-Za-z_]\w*\+?=$/;
const REDIRECTION = /\d*(?:<<<|<<-?|>>|[<>]&|<>|>\||[<>](?!\())|&>>?/y;

type HereDocument = Redirection & { readonly expands: boolean };

export const newWord = (text = ""): Word => ({
  text,
  substitutions: [],
  hasEffects: false,
  readsStatus: false,
  readsJob: false,
});

/** For text that the shell expands later: a here-document, or what `eval` and `trap` are given. */
export function readsOf(text: string): Pick<Word, "readsStatus" | "readsJob"> {
  return { readsStatus: STATUS_IN_TEXT.test(text), readsJob: JOB_IN_TEXT.test(text) };
}

/** What it does not understand, or what is too deep or too long, sets `failed` and ends the text. */
export abstract class Scanner {
  protected at = 0;
  failed = false;
  /** The statement that is being read must end before this. */
  protected ceiling = Number.POSITIVE_INFINITY;
  /** Their bodies begin at the next line. */
  #hereDocuments: HereDocument[] = [];

  constructor(
    protected readonly text: string,
    protected depth = 0,
  ) {}

  protected abstract list(): List;
  /** Null if it does not parse. */
  protected abstract statementsIn(text: string): readonly Statement[] | null;

  protected fail(): void {
    this.failed = true;
    this.at = this.text.length;
    this.#hereDocuments = [];
  }

  protected get ended(): boolean {
    if (this.at > this.ceiling) this.fail();
    return this.at >= this.text.length;
  }

  protected peek(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.at;
    return pattern.test(this.text) ? this.text.slice(this.at, pattern.lastIndex) : undefined;
  }

  protected take(wanted: RegExp | string): string | undefined {
    const found =
      typeof wanted !== "string" ? this.peek(wanted) : this.text.startsWith(wanted, this.at) ? wanted : undefined;
    this.at += found?.length ?? 0;
    return found;
  }

  protected nested<T>(read: () => T): T {
    if (++this.depth > MAX_SHELL_NESTING) this.fail();
    const value = read();
    this.depth--;
    return value;
  }

  #endOfLine(): number {
    const feed = this.text.indexOf("\n", this.at);
    return feed < 0 ? this.text.length : feed;
  }

  /** Also skips a comment. */
  protected skipBlanks(): void {
    for (;;) {
      const next = this.text[this.at];
      if (next === " " || next === "\t" || next === "\r") this.at++;
      else if (next === "#") this.at = this.#endOfLine();
      else if (next !== "\\" || this.take(CONTINUATION) === undefined) return;
    }
  }

  #skipHereDocument({ operator, target, expands }: HereDocument): void {
    for (let joined = false; this.at < this.text.length; ) {
      const end = this.#endOfLine();
      const line = this.text.slice(this.at, this.text[end - 1] === "\r" ? end - 1 : end);
      this.at = Math.min(end + 1, this.text.length);
      if (!joined && (operator.endsWith("-") ? line.replace(/^\t+/, "") : line) === target.text) return;
      if (!expands) continue;
      const { readsStatus, readsJob } = readsOf(line);
      target.readsStatus ||= readsStatus;
      target.readsJob ||= readsJob;
      joined = line.endsWith("\\") && !line.endsWith("\\\\");
    }
    this.fail();
  }

  /** Skips blanks, line ends and the here-documents that follow them. Gives where the first new line begins, or -1. */
  protected skipGap(): number {
    let lead = -1;
    for (this.skipBlanks(); this.text[this.at] === "\n"; this.skipBlanks()) {
      this.at++;
      if (lead >= 0) continue;
      for (const waiting of this.#hereDocuments.splice(0)) this.#skipHereDocument(waiting);
      lead = this.at;
    }
    if (this.#hereDocuments.length > 0 && this.at >= this.text.length) this.fail();
    return lead;
  }

  protected redirection(): Redirection | null {
    const operator = this.take(REDIRECTION);
    if (operator === undefined) return null;
    this.skipBlanks();
    const from = this.at;
    const target = this.requiredWord();
    const expands = !/["'\\]/.test(this.text.slice(from, this.at));
    if (/^\d*<<-?$/.test(operator)) this.#hereDocuments.push({ operator, target, expands });
    return { operator, target };
  }

  #substitute(word: Word, statements: readonly Statement[] | null, from: number): void {
    const { readsStatus, readsJob } = readsOf(this.text.slice(from, this.at));
    word.readsStatus ||= readsStatus;
    word.readsJob ||= readsJob;
    word.hasEffects ||= statements === null;
    for (const statement of statements ?? []) word.substitutions.push(statement);
    word.text += UNKNOWN;
  }

  /** After the opening bracket. */
  #commandsInBrackets(word: Word): void {
    const [from, outer] = [this.at, this.#hereDocuments.splice(0)];
    const { statements } = this.list();
    if (this.take(")") === undefined || this.#hereDocuments.length > 0) this.fail();
    else this.#hereDocuments = outer;
    this.#substitute(word, statements, from);
  }

  /** After the opening mark. Gives the text up to the closing one, which a backslash hides. */
  #upTo(mark: string): string {
    const from = this.at;
    while (!this.ended && this.text[this.at] !== mark) this.at += this.text[this.at] === "\\" ? 2 : 1;
    const inside = this.text.slice(from, this.at);
    if (this.take(mark) === undefined) this.fail();
    return inside;
  }

  /** After the opening bracket. Reads to the one that matches it, for what is expanded in between. Gives the rest. */
  #balanced(word: Word, [open, close]: string, quoted: boolean): string {
    const before = word.text;
    let rest = "";
    for (let depth = 1; depth > 0 && !this.failed; ) {
      if (this.ended) this.fail();
      else if (!this.#special(word, quoted)) {
        const next = this.text[this.at++];
        depth += next === close ? -1 : next === open && open !== "{" ? 1 : 0;
        rest += next;
      }
    }
    word.text = before + UNKNOWN;
    return rest;
  }

  /** After its two opening brackets. */
  protected arithmetic(word: Word): void {
    const rest = this.nested(() => this.#balanced(word, "()", true));
    word.hasEffects ||= /(?<![=!<>])=(?!=)|<<=|>>=|\+\+|--/.test(rest);
    if (this.take(")") === undefined) this.fail();
  }

  #parameter(word: Word): string | undefined {
    const name = this.take(PARAMETER);
    word.readsStatus ||= STATUS.test(name ?? "");
    word.readsJob ||= name === "!";
    return name;
  }

  /** After the `$`. */
  #expansion(word: Word, quoted: boolean): void {
    if (this.take("((")) this.arithmetic(word);
    else if (this.take("(")) this.#commandsInBrackets(word);
    else if (!quoted && this.take("'")) word.text += this.#upTo("'");
    else if (this.take("{")) {
      const name = this.#parameter(word);
      word.hasEffects ||= name === undefined || this.peek(HARMLESS_OPERATOR) === undefined;
      if (this.take("}")) word.text += `\${${name}}`;
      else this.nested(() => this.#balanced(word, "{}", quoted));
    } else {
      word.hasEffects ||= this.text[this.at] === "[" && this.peek(/\[[\w$%\\]*\]/y) === undefined;
      word.text += `$${this.#parameter(word) ?? ""}`;
    }
  }

  #doubleQuoted(word: Word): void {
    while (this.take('"') === undefined && !this.failed) {
      if (this.ended) this.fail();
      else if (!this.#special(word, true)) word.text += this.take(PLAIN_IN_QUOTES);
    }
  }

  /** Reads a quotation, an escape or an expansion, if one begins here. */
  #special(word: Word, quoted: boolean): boolean {
    const from = this.at;
    const mark = this.text[from];
    if (mark === "\\") {
      if (this.take(CONTINUATION) !== undefined) return true;
      const escaped = this.text[from + 1] ?? "";
      word.text += quoted && !'"\\$`'.includes(escaped) ? mark + escaped : escaped;
      this.at += 2;
    } else if (mark === "'" && !quoted) {
      const end = this.text.indexOf("'", from + 1);
      if (end < 0) this.fail();
      else [word.text, this.at] = [word.text + this.text.slice(from + 1, end), end + 1];
    } else if (mark === '"' || mark === "$" || mark === "`") {
      this.at++;
      if (mark === '"') this.#doubleQuoted(word);
      else if (mark === "$") this.#expansion(word, quoted);
      else this.#substitute(word, this.statementsIn(this.#upTo("`").replace(/\\([\\`$])/g, "$1")), from);
    } else return false;
    return true;
  }

  /** After the opening bracket. */
  #array(word: Word): void {
    for (this.skipGap(); this.take(")") === undefined && !this.failed; this.skipGap()) {
      const element = this.requiredWord();
      word.readsStatus ||= element.readsStatus;
      word.readsJob ||= element.readsJob;
    }
    word.hasEffects = true;
  }

  /** bash's brackets within a word: an array, a pattern, or a pipe to a command. */
  #brackets(word: Word, isFirst: boolean): boolean {
    if (isFirst && this.take(/[<>]\(/y)) {
      this.#commandsInBrackets(word);
      word.hasEffects = true;
    } else if (isFirst || this.text[this.at] !== "(") return false;
    else if (ARRAY_NAME.test(word.text) && this.take("(")) this.nested(() => this.#array(word));
    else if ("?*+@!".includes(this.text[this.at - 1] ?? " ") && this.take("(")) this.#balanced(word, "()", false);
    else return false;
    return true;
  }

  protected requiredWord(): Word {
    const word = this.word();
    if (word === null) this.fail();
    return word ?? newWord();
  }

  /** Null if none begins here. */
  protected word(): Word | null {
    const from = this.at;
    const word = newWord();
    do word.text += this.take(PLAIN) ?? "";
    while (!this.ended && (this.#special(word, false) || this.#brackets(word, this.at === from)));
    return this.at === from ? null : word;
  }
}
