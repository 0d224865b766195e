export type Ok<T> = { readonly ok: true; readonly value: T };
export type Err<E> = { readonly ok: false; readonly error: E };

/** Expected failures are returned. `throw` is for broken invariants only. */
export type Result<T, E> = Ok<T> | Err<E>;

export const OK: Ok<void> = { ok: true, value: undefined };

export function ok<T>(value: T): Ok<T> {
  return { ok: true, value };
}

export function err<E>(error: E): Err<E> {
  return { ok: false, error };
}

/** Unwraps a value whose presence the caller has already established. */
export function expect<T>(value: T | null | undefined, invariant: string): T {
  if (value === null || value === undefined) throw new Error(`broken invariant: ${invariant}`);
  return value;
}
