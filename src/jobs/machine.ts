/** A root, as everything that reads its references sees it: whole, or as a retirement leaves it. */

import type { Domain } from "../base/domain.js";
import { ROOT, type RootedPath, rooted } from "../base/path.js";
import type { Root } from "../disk/root.js";
import { accountsIn } from "../units/accounts.js";
import type { User } from "./job.js";
import { Reader } from "./reader.js";
import { Resolver } from "./resolver.js";

export type Machine = {
  readonly domain: Domain;
  readonly reader: Reader;
  readonly resolver: Resolver;
  readonly userNamed: (name: string) => User | null;
  /** One user for each home that exists, with its resolved path. */
  readonly homes: readonly User[];
  /** What is gone counts as not there, whether or not it has moved yet. */
  readonly isGone: (path: RootedPath) => boolean;
};

/** What a retirement takes away, as each reader needs to know it. */
type Absences = Pick<Machine, "isGone"> & {
  readonly withoutLines: ConstructorParameters<typeof Reader>[1];
  readonly remembered: ConstructorParameters<typeof Resolver>[1];
};

/** `signalled` is for a caller that holds signals back. */
export function machineOf(root: Root, removed?: Absences, signalled?: () => boolean): Machine {
  const { domain } = root;
  const reader = new Reader(root, removed?.withoutLines, signalled);
  const resolver = new Resolver(reader, removed?.remembered);
  const users = new Map<string, User>([[domain.user, { uid: domain.uid, home: domain.home ?? rooted("/root") }]]);
  for (const { name, uid, home } of reader.take(accountsIn(root)) ?? []) users.set(name, { uid, home: home ?? ROOT });
  const homes = new Map<RootedPath, User>();
  for (const { uid, home } of users.values()) {
    const { hops, end } = resolver.trail(home);
    const resolved = hops.at(-1) ?? ROOT;
    if (end === "directory" && resolved !== ROOT && !homes.has(resolved)) homes.set(resolved, { uid, home: resolved });
  }
  const userNamed = (name: string): User | null => users.get(name) ?? null;
  return { domain, reader, resolver, userNamed, homes: [...homes.values()], isGone: removed?.isGone ?? (() => false) };
}
