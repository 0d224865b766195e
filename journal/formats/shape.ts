/** Checks that parsed JSON has the shape its type claims. A checksum proves the bytes, not who wrote them. */
export type Shape<T> = (value: unknown) => value is T;

export const isText: Shape<string> = (value) => typeof value === "string";
export const isFlag: Shape<boolean> = (value) => typeof value === "boolean";
export const isInteger: Shape<number> = (value): value is number => Number.isSafeInteger(value);
export const isCount: Shape<number> = (value): value is number => isInteger(value) && value >= 0;

export function upTo(most: number): Shape<number> {
  return (value): value is number => isCount(value) && value <= most;
}

export function oneOf<const T>(...allowed: readonly T[]): Shape<T> {
  return (value): value is T => allowed.includes(value as T);
}

export function either<A, B>(a: Shape<A>, b: Shape<B>): Shape<A | B> {
  return (value) => a(value) || b(value);
}

export function orNull<T>(check: Shape<T>): Shape<T | null> {
  return (value) => value === null || check(value);
}

export function optional<T>(check: Shape<T>): Shape<T | undefined> {
  return (value) => value === undefined || check(value);
}

export function listOf<T>(check: Shape<T>): Shape<readonly T[]> {
  return (value): value is T[] => Array.isArray(value) && value.every(check);
}

export type Fields<T> = { readonly [K in keyof Required<T>]: Shape<T[K]> };

export function objectOf<T>(fields: Fields<T>): Shape<T> {
  const checks = Object.entries<Shape<unknown>>(fields);
  return (value): value is T =>
    typeof value === "object" &&
    value !== null &&
    checks.every((field) => field[1]((value as Record<string, unknown>)[field[0]]));
}

export const isMode = upTo(0o7777);
export const isUserId = upTo(2 ** 32 - 2);

/** The latest time that a `Date` can hold. */
export const END_OF_TIME = 8.64e15;
