/** Shell text as a tree. Positions are offsets into the text. */

export type Word = {
  /** Without its quotes. A variable stays as it is written, and any other expansion is UNKNOWN. */
  text: string;
  /** The commands that expanding it runs. */
  readonly substitutions: Statement[];
  /** Expanding it may also set a variable or end the shell. */
  hasEffects: boolean;
  /** It uses what the last command left: `$?`, `$_` or `PIPESTATUS`. */
  readsStatus: boolean;
  /** It uses `$!`. */
  readsJob: boolean;
};

/** Stands in a word for text that is not known. */
export const UNKNOWN = "$()";

export type Redirection = { readonly operator: string; readonly target: Word };

/** `[[ … ]]` and `(( … ))` are simple commands here. */
export type Simple = {
  readonly is: "simple";
  readonly assignments: readonly Word[];
  readonly words: readonly Word[];
  readonly redirections: readonly Redirection[];
};

export type List = {
  readonly statements: readonly Statement[];
  /** As for a statement, but of what closes the list. */
  readonly lead: number;
  readonly to: number;
};

/** `patterns` is the gap before an arm of `case`, and holds no statement. */
export type Part = List & {
  readonly role: "condition" | "body" | "patterns";
  /** The text that says when it runs. */
  readonly heading: string;
};

export type Compound = {
  readonly is: "if" | "while" | "until" | "for" | "case" | "group" | "subshell" | "function";
  /** What `for` and `case` expand, or a function's name. */
  readonly words: readonly Word[];
  readonly parts: readonly Part[];
  readonly redirections: readonly Redirection[];
};

export type Command = Simple | Compound;

export type Pipeline = {
  /** What joins it to the pipeline before. */
  readonly joint: "" | "&&" | "||";
  readonly negated: boolean;
  readonly commands: readonly Command[];
};

export type Statement = {
  /** Where the first line begins that lies between this statement and whatever is before it, or -1 if they share a line. */
  readonly lead: number;
  readonly from: number;
  readonly to: number;
  readonly pipelines: readonly Pipeline[];
  readonly background: boolean;
};

export function commandsOf({ pipelines }: Statement): Command[] {
  return pipelines.flatMap(({ commands }) => commands);
}

/** The command that is all of a statement, if one is. */
export function loneCommand({ pipelines, background }: Statement): Command | undefined {
  const [only] = pipelines;
  return pipelines.length === 1 && only?.commands.length === 1 && !only.negated && !background
    ? only.commands[0]
    : undefined;
}

export function programOf(command: Command | undefined): string | undefined {
  return command?.is === "simple" ? command.words[0]?.text : undefined;
}

export function partsOf(command: Command): readonly Part[] {
  return command.is === "simple" ? [] : command.parts;
}

export function wordsOf(command: Command): readonly Word[] {
  const assignments = command.is === "simple" ? command.assignments : [];
  if (assignments.length + command.redirections.length === 0) return command.words;
  return [...assignments, ...command.words, ...command.redirections.map(({ target }) => target)];
}
