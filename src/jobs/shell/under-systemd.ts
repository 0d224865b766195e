/** Whether shell text gets to its work on a machine that systemd runs. Only a few tests have a known answer, and any other may go either way. */

import { lastPart } from "../../base/path.js";
import { parseStatements } from "./grammar.js";
import { rolesOf } from "./tools.js";
import type { Command, Compound, Pipeline, Simple, Statement } from "./tree.js";

/** It `yields` to systemd if it asks after it and does no work then. It is `stopped` if it does none for another reason. */
export type UnderSystemd = "works" | "yields" | "stopped";

/** Gives the text of a program that is a shell script. */
export type ScriptText = (program: string) => string | null;

/** Null where it is not known. */
type Truth = boolean | null;

const not = (truth: Truth): Truth => (truth === null ? null : !truth);
const and = (a: Truth, b: Truth): Truth => (a === false || b === false ? false : a && b);
const or = (a: Truth, b: Truth): Truth => not(and(not(a), not(b)));

const BOOTED = /^(?:\/var)?\/run\/systemd(?:\/system)?\/?$/;
const ASKS_IF_BOOTED = /^(?:systemd-notify --booted|pidof(?: -\w+)* systemd)$/;

function splitAt(words: readonly string[], ...marks: readonly string[]): string[][] {
  const parts: string[][] = [[]];
  for (const word of words) marks.includes(word) ? parts.push([]) : parts.at(-1)?.push(word);
  return parts;
}

class DryRun {
  hasAsked = false;
  hasWorked = false;
  hasSkipped = false;
  #hasEnded = false;

  constructor(
    private readonly args: readonly string[],
    private readonly scriptText: ScriptText,
  ) {}

  #primary(words: readonly string[]): Truth {
    const [first = "", second = "", third = ""] = words;
    if (first === "!") return not(this.#primary(words.slice(1)));
    if (words.length === 2 && /^-[derx]$/.test(first) && BOOTED.test(second)) {
      this.hasAsked = true;
      return true;
    }
    if (words.some((word) => /[$*?[]/.test(word))) return null;
    if (words.length === 2 && /^-[nz]$/.test(first)) return (first === "-z") === (second === "");
    return words.length === 3 && /^(?:==?|!=)$/.test(second) ? (second === "!=") !== (first === third) : null;
  }

  #test(words: readonly string[]): Truth {
    if (words.includes("(")) return null;
    const allOf = (part: readonly string[]): Truth =>
      splitAt(part, "-a", "&&")
        .map((one) => this.#primary(one))
        .reduce(and);
    return splitAt(words, "-o", "||").map(allOf).reduce(or);
  }

  #work([program = "", ...args]: readonly string[], reached: Truth): void {
    const text = this.scriptText(program);
    const inner = text === null ? "works" : underSystemd(text, () => null, args);
    this.hasAsked ||= inner === "yields";
    if (reached === false || inner !== "works") this.hasSkipped = true;
    else this.hasWorked = true;
  }

  #simple(command: Simple, reached: Truth): Truth {
    const words = command.words.map(({ text }) =>
      text.replace(/\$\{?([1-9])(?::?-)?\}?/g, (_, at: string) => this.args[Number(at) - 1] ?? ""),
    );
    const [name, roles] = [lastPart(words[0] ?? ""), rolesOf(words)];
    if (/^(?:\[\[?|test)$/.test(name)) return this.#test(words.slice(1, name === "test" ? undefined : -1));
    if (ASKS_IF_BOOTED.test([name, ...words.slice(1)].join(" "))) return this.#primary(["-d", "/run/systemd"]);
    if (name === "exit") this.#hasEnded ||= reached === true;
    if (roles.includes("status")) return name !== "false";
    const onlyPrints = roles.includes("say") && command.redirections.every(({ operator }) => operator.includes("&"));
    const prepares =
      /^(?:|\.|source|readonly|trap)$/.test(name) || roles.some((role) => /test|setting|delay/.test(role));
    if (onlyPrints) this.hasSkipped ||= reached === false;
    else if (!prepares) this.#work(name === "exec" ? words.slice(1) : words, reached);
    return null;
  }

  #compound({ is, parts }: Compound, reached: Truth): Truth {
    if (is === "function") return true;
    if (is === "group") return this.list(parts[0]?.statements ?? [], reached);
    // An exit in any of these is not certain to end the shell.
    let rest = is === "if" ? reached : and(reached, null);
    let condition: Truth = true;
    for (const { role, statements } of parts) {
      if (is !== "if") this.list(statements, rest);
      else if (role === "condition") condition = this.list(statements, rest);
      else {
        this.list(statements, and(rest, condition));
        [rest, condition] = [and(rest, not(condition)), true];
      }
    }
    return null;
  }

  #pipeline({ commands, negated }: Pipeline, given: Truth): Truth {
    const reached = and(and(given, !this.#hasEnded), commands.length === 1 || null);
    const run = (one: Command): Truth =>
      one.is === "simple" ? this.#simple(one, reached) : this.#compound(one, reached);
    const status = commands.map(run).at(-1) ?? null;
    return negated ? not(status) : status;
  }

  list(statements: readonly Statement[], reached: Truth): Truth {
    let status: Truth = true;
    for (const pipeline of statements.flatMap(({ pipelines }) => pipelines)) {
      if (pipeline.joint === "&&") status = and(status, this.#pipeline(pipeline, and(reached, status)));
      else if (pipeline.joint === "||") status = or(status, this.#pipeline(pipeline, and(reached, not(status))));
      else status = this.#pipeline(pipeline, reached);
    }
    return status;
  }
}

const isShellScript = (text: string): boolean => !text.startsWith("#!") || /^#!.*\b(?:ba|da|k|z)?sh\b/.test(text);

/** The scripts that it calls are looked into, but not those that they call. */
export function underSystemd(text: string, scriptText: ScriptText, args: readonly string[] = []): UnderSystemd {
  const statements = isShellScript(text) ? parseStatements(text) : null;
  if (statements === null) return "works";
  const walk = new DryRun(args, scriptText);
  walk.list(statements, true);
  if (walk.hasWorked) return "works";
  if (walk.hasAsked) return "yields";
  return walk.hasSkipped || /^[ \t]*#[# \t]*(?:exec )?\/\w/m.test(text) ? "stopped" : "works";
}
