/** What a merge has to know of each kind of shared file: what gives a line its meaning, and when two lines are one job. */

import type { Piece } from "../../../../journal/lines.js";
import { hashOf, mix } from "../../../base/hash.js";
import { lastPart, type RootedPath } from "../../../base/path.js";
import { type CronSyntax, cronLineOf, isCrontab } from "../../../jobs/cron/crontab.js";
import { isCommonTool } from "../../../jobs/effects.js";
import { placeNamedBy } from "../../../jobs/hooks/places.js";
import { formOfJob, formOfLine, type JobCall } from "../../../jobs/shell/form.js";
import { parseStatements } from "../../../jobs/shell/grammar.js";
import { ShellScope, STANDARD_PATH } from "../../../jobs/shell/scope.js";
import { shellsFor } from "../select/shell.js";
import type { Lines } from "../text.js";
import { ATTACHED, Contexts, PLAIN, within } from "./contexts.js";
import { shellContextsOf } from "./shell-contexts.js";

/** Two lines run the same job if they give the same `identity`, which has `name` in it. */
export type JobKey = { readonly identity: string; readonly name: string };

export type Dialect = {
  contextsOf(lines: Lines): Contexts;
  /** Whether a line's meaning depends on its context at all. */
  isWork(key: string): boolean;
  /** `alone` says that the text certainly does nothing else. */
  jobsIn(text: string): { readonly keys: readonly JobKey[]; readonly alone: boolean };
};

/** Past this many different names, a crontab's assignments count in their order, and not only by their last values. */
const MAX_VARIABLES = 10_000;
const NO_JOBS = { keys: [], alone: false };
const SOME_HOME = new Map([["HOME", "/~"]]);
const PROGRAM_DIRECTORIES = STANDARD_PATH.split(":");

const isNoComment = (key: string): boolean => key !== "" && !key.startsWith("#");

/** Wrappers, tests, redirections and the directory of a program in `PATH` are only spelling. */
function keyOf(call: JobCall, user = ""): JobKey {
  if ("unit" in call)
    return { identity: [user, call.unit, call.ofUser].join("\0"), name: call.unit.replace(/\.service$/, "") };
  const program = call.program.replace(/\/(?:\.?\/)+/g, "/");
  const name = lastPart(program) || program;
  const isInPath = PROGRAM_DIRECTORIES.some((directory) => program === `${directory}/${name}`);
  return { identity: [user, isInPath ? name : program, ...call.args].join("\0"), name };
}

/** `next` gives the context of what follows a line, if the line changes it. */
function contextsByLine(lines: Lines, next: (key: string) => number | null): Contexts {
  const contexts = new Contexts(lines);
  let here = PLAIN;
  for (let line = 0; line < lines.count; line++) {
    const key = lines.key(line);
    const after = key.startsWith("#Ansible:")
      ? here | ATTACHED
      : ((isNoComment(key) ? next(key) : null) ?? here & ~ATTACHED);
    if (after !== here) contexts.fillLines(line + 1, here);
    here = after;
  }
  contexts.fillLines(lines.count + 1, here);
  return contexts;
}

function crontab(syntax: CronSyntax): Dialect {
  return {
    contextsOf(lines) {
      const hashes = new Map<string, number>();
      let sum = 0;
      return contextsByLine(lines, (key) => {
        const read = key.includes("=") ? cronLineOf(syntax, key) : null;
        if (read === null || !("name" in read)) return null;
        const hash = mix(hashOf(read.name), hashOf(read.value));
        if (hashes.size < MAX_VARIABLES) sum = (sum - (hashes.get(read.name) ?? 0) + hash) | 0;
        else sum = mix(sum, hash);
        if (hashes.size < MAX_VARIABLES) hashes.set(read.name, hash);
        return within(PLAIN, sum);
      });
    },
    isWork: (key) => "command" in (cronLineOf(syntax, key) ?? {}),
    jobsIn(text) {
      const read = text.includes("\n") ? null : cronLineOf(syntax, text);
      if (read === null || !("command" in read)) return NO_JOBS;
      const { calls } = formOfJob(read.command, new ShellScope("/~", SOME_HOME));
      const [program = "", ...args] = read.command.replace(/["']/g, "").split(/[ \t]+/);
      const all = calls.length > 0 ? calls : [{ program, args, searchPath: "" }];
      return { keys: all.map((call) => keyOf(call, read.user)), alone: true };
    },
  };
}

export const SHELL: Dialect = {
  contextsOf: shellContextsOf,
  isWork: isNoComment,
  jobsIn(text) {
    const { calls, doubt } = formOfLine(parseStatements(text) ?? [], new ShellScope("/~", SOME_HOME));
    const jobs = calls.filter((call) => !("program" in call && isCommonTool(call.program)));
    return { keys: jobs.map((call) => keyOf(call)), alone: doubt === null && jobs.length === calls.length };
  },
};

/** A line belongs to the last heading above it: an INI file's section, an interface's stanza, or sshd's `Match`. */
const HEADING = /^(?:\[[^\]]*\]$|(?:iface|mapping|Match|Host)[ \t])/;

export const SECTIONS: Dialect = {
  contextsOf: (lines) =>
    contextsByLine(lines, (key) =>
      HEADING.test(key) ? within(PLAIN, hashOf(key.replace(/\s+/g, " ").replace(/^(iface \S+ \S+) .*/, "$1"))) : null,
    ),
  isWork: (key) => isNoComment(key) && !HEADING.test(key),
  jobsIn: () => NO_JOBS,
};

/** A crontab may be at the end of a link, where only its lines show what it is. */
export function dialectOf(path: RootedPath, lines: Lines, pieces: readonly Piece[]): Dialect {
  const syntax = placeNamedBy(path)?.syntax;
  if (syntax !== undefined && isCrontab(syntax)) return crontab(syntax);
  if (shellsFor(path, lines).length > 0) return SHELL;
  const byLine = crontab("user-crontab");
  return pieces.some(({ line, count }) => byLine.isWork(lines.key(line + count - 1))) ? byLine : SECTIONS;
}
