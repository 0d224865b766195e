import type { WayOut } from "../../base/problems/engine.js";
import type { Problem } from "../../base/result.js";

export const EXIT = { failed: 1, refused: 2, attention: 3, busy: 75 } as const;

/** `at` turns a path inside the root into one on this machine. `root` is null for `/`. */
export type OtherCommand = (at: (path: string) => string, root: string | null) => readonly string[];

export type Words = {
  readonly message: string;
  /** What to do about it, as a sentence without its full stop. */
  readonly advice?: string | undefined;
  readonly command?: WayOut | undefined;
  /** A command of another program's, where mothball has none for the job. */
  readonly other?: OtherCommand | undefined;
};

export type Described = Words & {
  readonly code: string;
  readonly path?: string | undefined;
  readonly exit: number;
  /** How things stand after this failure, where that is known better than its exit code says. */
  readonly aftermath?: string;
  /** Further fields for the JSON report. */
  readonly details?: object;
};

/** The words for each member of a catalogue. Its code, path and exit follow from the member, unless given. */
export type Wording<Problems> = {
  readonly [Is in keyof Problems]: (
    facts: Problems[Is],
    describe: (cause: Problem) => Described,
  ) => string | (Words & Partial<Described>);
};

export function say(message: string, advice?: string, command?: WayOut): Words {
  return { message, advice, command };
}

export function sayOther(message: string, advice: string | undefined, other: OtherCommand): Words {
  return { message, advice, other };
}

export function systemctlInRoot(verb: string, unit: string): OtherCommand {
  return (_, root) => ["systemctl", ...(root === null ? [] : ["--root", root]), verb, unit];
}
