import { lastPart, parsePath, type RootedPath } from "../../base/path.js";
import type { Root } from "../../disk/root.js";
import { pathsIn, programsOf } from "./shell.js";

/** One line, of a unit, a crontab or a hook, that runs or reads something. */
export type Job = {
  readonly file: RootedPath;
  readonly line: number;
  readonly text: string;
  /** Absolute paths and bare names. */
  readonly programs: readonly string[];
  /** The programs, and every other absolute path in the line. */
  readonly mentions: readonly string[];
};

export const PROGRAM_DIRECTORIES = ["/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"];

export function jobOf(
  where: Pick<Job, "file" | "line" | "text">,
  commands: readonly (readonly string[])[],
  workingDirectory = "/",
): Job {
  const absolute = (program: string): string =>
    program.includes("/") && !program.startsWith("/") ? `${workingDirectory}/${program}` : program;
  const programs = commands.flatMap((words) => programsOf(words)).map(absolute);
  const operands = commands.flat().filter((word) => word.startsWith("/"));
  return { ...where, programs, mentions: [...new Set([...programs, ...operands, ...pathsIn(where.text)])] };
}

/** Turns the words of jobs into the locations that they lead through, remembering each answer. */
export class Resolver {
  readonly #known = new Map<string, readonly RootedPath[]>();

  constructor(private readonly root: Root) {}

  /** The resolved location of `word` and of each link after it. Empty if it leads to nothing. */
  locations(word: string): readonly RootedPath[] {
    let found = this.#known.get(word);
    if (found !== undefined) return found;
    found = [];
    for (const text of lastPart(word) === word
      ? PROGRAM_DIRECTORIES.map((directory) => `${directory}/${word}`)
      : [word]) {
      const path = parsePath(text);
      const followed = path.ok ? this.root.follow(path.value) : null;
      if (!followed?.ok || followed.value.end === null) continue;
      found = followed.value.hops;
      break;
    }
    this.#known.set(word, found);
    return found;
  }
}
