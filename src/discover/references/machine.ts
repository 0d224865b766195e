/** A root, as everything that reads its references sees it: whole, or as a retirement leaves it. */

import type { RootedPath } from "../../base/path.js";
import type { Root } from "../../disk/root.js";
import { accountsIn } from "../units/accounts.js";
import type { Departing } from "./departure.js";
import type { User } from "./job.js";
import { Reader } from "./reader.js";
import { Resolver } from "./resolver.js";

export type Machine = {
  readonly reader: Reader;
  readonly resolver: Resolver;
  readonly userNamed: (name: string) => User | null;
  /** One user for each home that exists. */
  readonly homes: readonly User[];
  /** What is gone counts as not there, whether or not it has moved yet. */
  readonly isGone: (path: RootedPath) => boolean;
};

export function machineOf(root: Root, departing?: Departing): Machine {
  const reader = new Reader(root, departing?.withoutLines);
  const users = new Map<string, User>([["root", { uid: 0, home: "/root" }]]);
  for (const { name, uid, home } of reader.take(accountsIn(root)) ?? []) users.set(name, { uid, home: home ?? "/" });
  const byHome = new Map([...users.values()].reverse().map((user) => [user.home, user]));
  return {
    reader,
    resolver: new Resolver(reader, departing?.remembered),
    userNamed: (name) => users.get(name) ?? null,
    homes: [...byHome.values()].reverse().filter(({ home }) => home !== "/" && reader.has(home as RootedPath)),
    isGone: departing?.isGone ?? (() => false),
  };
}
