import type { Problem, WayOut } from "../../base/result.js";

export const EXIT = { failed: 1, refused: 2, attention: 3, busy: 75 } as const;

export type Words = {
  readonly message: string;
  /** What to do about it, as a sentence without its full stop. */
  readonly advice?: string | undefined;
  readonly command?: WayOut | undefined;
};

export type Described = Words & {
  readonly code: string;
  readonly path?: string | undefined;
  readonly exit: number /** Further fields for the JSON report. */;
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
