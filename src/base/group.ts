import { parentOf, type RootedPath } from "./path.js";

/** Groups items by key, keeping the order of both. */
export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group === undefined) groups.set(key, [item]);
    else group.push(item);
  }
  return groups;
}

export function groupByParent<T extends { readonly path: RootedPath }>(items: readonly T[]): Map<RootedPath, T[]> {
  return groupBy(items, ({ path }) => parentOf(path));
}

export function totalSize(items: readonly { readonly size: number }[]): number {
  return items.reduce((sum, { size }) => sum + size, 0);
}

export function batchesOf<T>(items: readonly T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, at) => items.slice(at * size, (at + 1) * size));
}

/** Null if there is none. */
export function earliest(events: readonly { readonly at: number }[]): number | null {
  return events.length === 0 ? null : Math.min(...events.map(({ at }) => at));
}
