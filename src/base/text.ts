/** Ordering text, and putting numbers into words. */

/** Orders by UTF-16 code unit, whatever the locale. */
export function compareText(a: string, b: string): number {
  return a < b ? -1 : a > b ? 1 : 0;
}

/** As part of a regular expression, it matches just this text. */
export function escapedForPattern(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

const UNITS = ["B", "KiB", "MiB", "GiB", "TiB"];

export function readableSize(bytes: number): string {
  const power = Math.min(UNITS.length - 1, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${power === 0 ? bytes : (bytes / 1024 ** power).toFixed(1)} ${UNITS[power]}`;
}

export function counted(count: number, one: string, many = `${one}s`): string {
  return `${count} ${count === 1 ? one : many}`;
}

/** The units of time, as systemd spells and counts them. */
export const MILLISECONDS: ReadonlyMap<string, number> = new Map(
  Object.entries({ us: 0.001, ms: 1, s: 1e3, min: 6e4, h: 36e5, d: 864e5, w: 6048e5, month: 26298e5, y: 315576e5 }),
);
