/** Checks that parsed JSON has the shape its type claims. A checksum proves the bytes, not who wrote them. */
export type Check<T> = (value: unknown) => value is T;

export const isText: Check<string> = (value) => typeof value === "string";
export const isFlag: Check<boolean> = (value) => typeof value === "boolean";
export const isInteger: Check<number> = (value): value is number => Number.isSafeInteger(value);
export const isCount: Check<number> = (value): value is number => isInteger(value) && value >= 0;

export function upTo(most: number): Check<number> {
  return (value): value is number => isCount(value) && value <= most;
}

export function oneOf<const T>(...allowed: readonly T[]): Check<T> {
  return (value): value is T => allowed.includes(value as T);
}

export function either<A, B>(a: Check<A>, b: Check<B>): Check<A | B> {
  return (value) => a(value) || b(value);
}

export function optional<T>(check: Check<T>): Check<T | undefined> {
  return (value) => value === undefined || check(value);
}

export function listOf<T>(check: Check<T>): Check<readonly T[]> {
  return (value): value is T[] => Array.isArray(value) && value.every(check);
}

export type Fields<T> = { readonly [K in keyof Required<T>]: Check<T[K]> };

export function objectOf<T>(fields: Fields<T>): Check<T> {
  const checks = Object.entries<Check<unknown>>(fields);
  return (value): value is T =>
    typeof value === "object" &&
    value !== null &&
    checks.every((field) => field[1]((value as Record<string, unknown>)[field[0]]));
}

export const isMode = upTo(0o7777);
export const isUserId = upTo(2 ** 32 - 2);
