import type { Problem } from "./problems/catalogue.js";
import type { WayOut } from "./problems/engine.js";

export type { Problem };

export type Ok<T> = { readonly ok: true; readonly value: T };
export type Err<E> = { readonly ok: false; readonly error: E };

/** Expected failures are returned. `throw` is for broken invariants only. */
export type Result<T, E> = Ok<T> | Err<E>;

export type Outcome<T> = Result<T, Problem>;

export const OK: Ok<void> = { ok: true, value: undefined };

export function ok<T>(value: T): Ok<T> {
  return { ok: true, value };
}

export function err<E>(error: E): Err<E> {
  return { ok: false, error };
}

export function fail(problem: Problem): Err<Problem> {
  return err(problem);
}

/** Unwraps a value whose presence the caller has already established. */
export function expect<T>(value: T | null | undefined, invariant: string): T {
  if (value === null || value === undefined) throw new Error(`broken invariant: ${invariant}`);
  return value;
}

/** Gives what `step` gives for each item, or its first failure. */
export function tryMap<T, U, E>(items: Iterable<T>, step: (item: T) => Result<U, E>): Result<U[], E> {
  const values: U[] = [];
  for (const item of items) {
    const done = step(item);
    if (!done.ok) return done;
    values.push(done.value);
  }
  return ok(values);
}

/** Calls `step` for each item in turn, and stops at the first failure. */
export function tryEach<T, E>(items: Iterable<T>, step: (item: T) => Result<unknown, E>): Result<void, E> {
  const done = tryMap(items, step);
  return done.ok ? OK : done;
}

/** Where warnings go. A note explains an ordinary result; a warning deserves a look. */
export interface Warnings {
  note(problem: Problem): void;
  warn(problem: Problem): void;
}

/** A failure that struck after changes began: it can no longer claim that all is as it was. */
export function unfinished(cause: Problem, wayOut: WayOut = ["recover"]): Problem {
  return { is: "cause/unfinished", cause, wayOut };
}

export function codeOf(problem: Problem): string {
  return problem.is.startsWith("cause/") && "cause" in problem
    ? codeOf(problem.cause)
    : (problem.is.split("/")[0] ?? "");
}

/** Empty unless a system call failed. */
export function errnoOf(problem: Problem): string {
  return problem.is === "io-error" ? problem.errno : "";
}

/** The first failure is the command's. The others are reported as warnings. */
export function firstOf(failures: readonly Problem[], warnings: Warnings): Outcome<void> {
  const [first, ...rest] = failures;
  for (const failure of rest) warnings.warn(failure);
  return first === undefined ? OK : err(first);
}

/** The errnos of a full disk, and of a quota that is used up. */
export const NO_ROOM = ["ENOSPC", "EDQUOT"];
