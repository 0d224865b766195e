import { type Err, err, OK, type Result } from "./result.js";

/** Every code that an error or a warning can carry. They are public: add, but never rename. */
export const CODES = [
  "usage",
  "plan-not-found",
  "plan-invalid",
  "limit-exceeded",
  "bad-root",
  "unsafe-path",
  "protected-path",
  "unsupported-type",
  "wrong-kind",
  "digest-mismatch",
  "already-open",
  "path-in-use",
  "unknown-transaction",
  "path-occupied",
  "claim-foreign",
  "only-copy",
  "inside-unit",
  "io-error",
  "entry-changed",
  "signalled",
  "systemd-failed",
  "stop-failed",
  "lock-busy",
  "interrupted",
  "record-damaged",
  "newer-format",
  "not-mounted",
  "parked-missing",
  "parked-altered",
  "check-failed",
  "internal-error",
  "target-absent",
  "vendor-unit-stays",
  "linked-file-stays",
  "drop-in-stays",
  "mask-stays",
  "directory-stays",
  "links-not-searched",
  "modified-kept",
  "modified-retired",
  "unrecognised-kept",
  "already-retired",
  "replacement-present",
  "sealed",
  "nothing-to-do",
  "recovered",
  "occupant-kept",
  "occupant-parked",
  "link-rebuilt",
  "metadata-changed",
  "back-in-place",
  "left-in-claim",
  "abandoned",
  "unsealed",
  "too-recent",
  "services-left-alone",
  "start-failed",
  "unit-takes-over",
  "still-needed",
  "package-owned",
  "package-conffile",
  "restore-skipped",
  "more",
] as const;

export type Code = (typeof CODES)[number];

/** Something to tell the user, as an error or a warning. */
export type Problem = {
  readonly code: Code;
  readonly message: string;
  readonly path?: string;
  /** What to do about it, as a sentence without its full stop. */
  readonly advice?: string;
  /** Arguments of the mothball command to run next. The report adds the program and `--root`. */
  readonly command?: string;
};

export const EXIT = { failed: 1, refused: 2, attention: 3, busy: 75 } as const;

export type Failure = Problem & {
  readonly exit: (typeof EXIT)[keyof typeof EXIT];
  /** Set when a system call failed, for callers that expect some errors. */
  readonly errno?: string;
  /** Set when a sync failed: after that, this process cannot know what is durable. */
  readonly syncFailed?: true;
};

export type Outcome<T> = Result<T, Failure>;

/** Where warnings go. A note explains an ordinary result; a warning deserves a look. */
export interface Warnings {
  note(problem: Problem): void;
  warn(problem: Problem): void;
}

/** Exit 1: it went wrong, and everything is as it was. */
export function failed(problem: Problem): Err<Failure> {
  return err({ ...problem, exit: EXIT.failed });
}

/** Exit 2: nothing was written. */
export function refused(problem: Problem): Err<Failure> {
  return err({ ...problem, exit: EXIT.refused });
}

/** Exit 3: nothing is lost, but someone has to act. */
export function needsAttention(problem: Problem): Err<Failure> {
  return err({ ...problem, exit: EXIT.attention });
}

/** A failure that struck after changes began: it can no longer claim that all is as it was. */
export function unfinished(cause: Failure): Err<Failure> {
  if (cause.exit === EXIT.attention) return err(cause);
  return needsAttention({ command: "recover", ...cause });
}

/** The first failure is the command's. The others are reported as warnings. */
export function firstOf(failures: readonly Failure[], warnings: Warnings): Outcome<void> {
  const [first, ...rest] = failures;
  for (const failure of rest) warnings.warn(failure);
  return first === undefined ? OK : err(first);
}
