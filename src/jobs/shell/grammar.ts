/** The grammar of sh, with bash's additions. It is exact, and gives up on whatever it does not know. Nothing is executed. */

import { MAX_STATEMENT_CHARACTERS } from "../../base/limits.js";
import { newWord, Scanner } from "./scanner.js";
import type { Command, Compound, List, Part, Pipeline, Redirection, Statement, Word } from "./tree.js";

const reserved = (words: string): RegExp => new RegExp(`(?:${words})(?![^ \\t\\r\\n;&|()<>])`, "y");

const OPENER = reserved("if|while|until|for|select|case|function|\\{|\\[\\[");
const CLOSER = reserved("then|elif|else|fi|do|done|esac|\\}");
const PREFIX = reserved("!|time(?: -p)?");
const IN = reserved("in");
const END_OF_TEST = reserved("\\]\\]");
const END_OF_ARM = /;;&?|;&/y;
const SEPARATOR = /;(?![;&])|&(?![&>])/y;
const JOINT = /&&|\|\|/y;
const PIPE = /\|(?!\|)&?/y;
const ASSIGNMENT = /[A-Za-z_]\w*(?:\[[^\]\s]*\])?\+?=/y;
const KEYWORD = /^(?:if|then|elif|else|fi|while|until|for|select|do|done|case|esac|function|time)$/;
/** A program, and then only words, quotations on one line and redirections, with no expansion. */
const SIMPLE_LINE = /[ \t]*([\w/.:-]+)(?:[ \t](?:[\w \t/.:,=+@>-]|"[^"$`\\\n]*"|'[^'\n]*'){0,1000})?(?=\r?\n)\r?/y;
const NO_ARGUMENTS = /\([ \t]*\)/y;

/** The gap after the last statement. Unless all was `parsed`, one that is not understood begins at `to`. */
type ListEnd = Pick<List, "lead" | "to"> & { readonly parsed: boolean };

type BareCompound = Omit<Compound, "redirections">;

class ShellParser extends Scanner {
  #expect(closer: string): void {
    if (this.take(CLOSER) !== closer) this.fail();
  }

  #atEndOfList(): boolean {
    return this.ended || this.text[this.at] === ")" || (this.peek(END_OF_ARM) ?? this.peek(CLOSER)) !== undefined;
  }

  protected list(): List {
    return this.nested(() => {
      const statements: Statement[] = [];
      let lead = this.skipGap();
      for (; !this.#atEndOfList(); lead = this.skipGap()) statements.push(this.#statement(lead));
      return { statements, lead, to: this.at };
    });
  }

  protected statementsIn(text: string): readonly Statement[] | null {
    return new ShellParser(text, this.depth + 1).whole();
  }

  #part(role: Part["role"], heading: string): Part {
    const list = this.list();
    if (list.statements.length === 0) this.fail();
    return { ...list, role, heading };
  }

  #if(from: number): BareCompound {
    const parts: Part[] = [];
    let closer: string | undefined = "elif";
    for (let start = from; closer === "elif"; closer = this.take(CLOSER)) {
      parts.push(this.#part("condition", "if"));
      const heading = this.text.slice(start, this.at);
      this.#expect("then");
      parts.push(this.#part("body", heading));
      start = this.at;
    }
    if (closer === "else") {
      parts.push(this.#part("body", `else of ${parts[1]?.heading}`));
      closer = this.take(CLOSER);
    }
    if (closer !== "fi") this.fail();
    return { is: "if", words: [], parts };
  }

  #loopBody(from: number): Part {
    const heading = this.text.slice(from, this.at);
    this.#expect("do");
    const body = this.#part("body", heading);
    this.#expect("done");
    return body;
  }

  #for(from: number): BareCompound {
    const words: Word[] = [];
    for (this.skipBlanks(); !this.ended && this.text[this.at] !== "\n" && !this.take(";"); this.skipBlanks()) {
      if (words.length === 1 && this.peek(CLOSER) === "do") break;
      words.push(this.take("((") ? this.#sum() : this.requiredWord());
    }
    this.skipGap();
    return { is: "for", words, parts: [this.#loopBody(from)] };
  }

  #case(from: number): BareCompound {
    this.skipBlanks();
    const words = [this.requiredWord()];
    const heading = this.text.slice(from, this.at);
    this.skipGap();
    if (this.take(IN) === undefined) this.fail();
    const parts: Part[] = [];
    for (let more = true; more && !this.ended; more = this.take(END_OF_ARM) !== undefined) {
      const lead = this.skipGap();
      const start = this.at;
      parts.push({ role: "patterns", heading, statements: [], lead, to: start });
      if (this.peek(CLOSER) === "esac") break;
      this.take("(");
      do {
        this.skipBlanks();
        words.push(this.requiredWord());
        this.skipBlanks();
      } while (this.take("|"));
      if (this.take(")") === undefined) this.fail();
      parts.push({ role: "body", heading: `${heading} ${this.text.slice(start, this.at)}`, ...this.list() });
    }
    this.#expect("esac");
    return { is: "case", words, parts };
  }

  /** After its name. Its one part holds the compound command that is its body. */
  #function(name: Word): BareCompound {
    this.skipGap();
    const from = this.at;
    const commands = [this.nested(() => this.#command())];
    const pipelines = [{ joint: "", negated: false, commands } as const];
    const statements = [{ lead: -1, from, to: this.at, pipelines, background: false }];
    const body: Part = { role: "body", heading: `${name.text}()`, statements, lead: -1, to: this.at };
    return { is: "function", words: [name], parts: [body] };
  }

  #sum(): Word {
    const word = newWord();
    this.arithmetic(word);
    return word;
  }

  /** After `[[`, where operators are words. */
  #test(): Word[] {
    const words = [newWord("[[")];
    for (this.skipGap(); this.take(END_OF_TEST) === undefined && !this.failed; this.skipGap())
      if (this.take(/[&|()<>]+/y) === undefined) words.push(this.requiredWord());
    return words;
  }

  #compound(opener: string, from: number): BareCompound {
    switch (opener) {
      case "if":
        return this.#if(from);
      case "while":
      case "until":
        return { is: opener, words: [], parts: [this.#part("condition", opener), this.#loopBody(from)] };
      case "case":
        return this.#case(from);
      case "function": {
        this.skipBlanks();
        const name = this.requiredWord();
        this.skipBlanks();
        this.take(NO_ARGUMENTS);
        return this.#function(name);
      }
      case "{":
      case "(": {
        const parts = [this.#part("body", opener)];
        if (this.take(opener === "{" ? "}" : ")") === undefined) this.fail();
        return { is: opener === "{" ? "group" : "subshell", words: [], parts };
      }
      default:
        return this.#for(from);
    }
  }

  #redirections(): Redirection[] {
    const redirections: Redirection[] = [];
    for (;;) {
      this.skipBlanks();
      const redirection = this.redirection();
      if (redirection === null) return redirections;
      redirections.push(redirection);
    }
  }

  #simple(): Command {
    const [assignments, words, redirections]: [Word[], Word[], Redirection[]] = [[], [], []];
    for (; !this.ended; this.skipBlanks()) {
      const redirection = this.redirection();
      const isAssignment = words.length === 0 && this.peek(ASSIGNMENT) !== undefined;
      const word = redirection === null ? this.word() : null;
      if (redirection !== null) redirections.push(redirection);
      else if (word === null) break;
      else (isAssignment ? assignments : words).push(word);
    }
    const [name] = words;
    if (name !== undefined && words.length === 1 && this.take(NO_ARGUMENTS))
      return { ...this.#function(name), redirections };
    if (assignments.length + words.length + redirections.length === 0) this.fail();
    return { is: "simple", assignments, words, redirections };
  }

  #command(): Command {
    const from = this.at;
    const opener = this.take("((") ?? this.take("(") ?? this.take(OPENER);
    if (opener === undefined) return this.#simple();
    if (opener !== "((" && opener !== "[[")
      return { ...this.#compound(opener, from), redirections: this.#redirections() };
    const words = opener === "((" ? [newWord("(("), this.#sum()] : this.#test();
    return { is: "simple", assignments: [], words, redirections: this.#redirections() };
  }

  #pipeline(joint: Pipeline["joint"]): Pipeline {
    let negated = false;
    for (let prefix = this.take(PREFIX); prefix !== undefined; prefix = this.take(PREFIX)) {
      negated = negated !== (prefix === "!");
      this.skipBlanks();
    }
    const commands = [this.#command()];
    while (this.take(PIPE)) {
      this.skipGap();
      commands.push(this.#command());
    }
    return { joint, negated, commands };
  }

  #statement(lead: number): Statement {
    const from = this.at;
    const pipelines = [this.#pipeline("")];
    for (let joint = this.take(JOINT); joint !== undefined; joint = this.take(JOINT)) {
      this.skipGap();
      pipelines.push(this.#pipeline(joint === "&&" ? joint : "||"));
    }
    const separator = this.take(SEPARATOR);
    if (separator === undefined && this.text[this.at] !== "\n" && !this.#atEndOfList()) this.fail();
    return { lead, from, to: this.at, pipelines, background: separator === "&" };
  }

  /** Passes over a run of simple lines whose programs are all `idle`, and gives it as one statement with no commands. */
  #idleLines(lead: number, isIdle: (program: string) => boolean): Statement | null {
    const { text } = this;
    let [last, end] = [-1, this.at];
    for (;;) {
      SIMPLE_LINE.lastIndex = last < 0 ? end : end + 1;
      const found = SIMPLE_LINE.exec(text);
      if (found === null || KEYWORD.test(found[1] ?? "") || !isIdle(found[1] ?? "")) break;
      [last, end] = [found.index, SIMPLE_LINE.lastIndex];
    }
    this.at = end;
    return last < 0 ? null : { lead, from: last, to: end, pipelines: [], background: false };
  }

  *statements(isIdle?: (program: string) => boolean): Generator<Statement, ListEnd> {
    this.take(/\ufeff/y);
    this.skipGap();
    for (let lead = 0; ; lead = this.skipGap()) {
      this.ceiling = this.at + MAX_STATEMENT_CHARACTERS;
      const to = this.at;
      if (this.#atEndOfList()) return { lead: this.failed ? -1 : lead, to, parsed: this.ended && !this.failed };
      const statement = (isIdle && lead >= 0 && this.#idleLines(lead, isIdle)) || this.#statement(lead);
      if (this.failed) return { lead, to, parsed: false };
      yield statement;
    }
  }

  whole(): readonly Statement[] | null {
    const statements: Statement[] = [];
    const reading = this.statements();
    for (let next = reading.next(); ; next = reading.next()) {
      if (next.done) return next.value.parsed ? statements : null;
      statements.push(next.value);
    }
  }
}

/** Null unless all of it parses. */
export function parseStatements(text: string): readonly Statement[] | null {
  return new ShellParser(text).whole();
}

/**
 * One at a time, so that a large file needs no more memory than its largest statement. Simple lines that run an `idle`
 * program are not built, which makes a file of them five times as quick.
 */
export function statementsOf(text: string, isIdle: (program: string) => boolean): Generator<Statement, ListEnd> {
  return new ShellParser(text).statements(isIdle);
}
