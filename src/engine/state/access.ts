/** Opening the state directory. This is the only place that makes an owner. */

import { LOCK, STATE_FOLDERS, type StateFolders } from "../../../journal/layout.js";
import { Store } from "../../../journal/store.js";
import { fail, OK, type Outcome, ok } from "../../base/result.js";
import type { Listings } from "../../changes/claim-search.js";
import type { Directory } from "../../disk/directory.js";
import { unless } from "../../disk/handle.js";
import type { Context } from "./context.js";
import { takeLock } from "./lock.js";
import { Owner } from "./owner.js";
import { findStateDirectory, layoutOf, makeStateDirectory } from "./state-directory.js";

/** The records, which nobody else is changing. Without an owner they can only be looked at. */
export type State = {
  readonly context: Context;
  readonly store: Store;
  readonly owner: Owner | null;
  /** For a command that searches on behalf of one transaction after another. */
  readonly listings: Listings;
};

/** `own` makes nothing where nothing was ever recorded. In a preview, every wish is to `read`. */
type Wish = "read" | "own" | "create";

/** Holds the lock while `use` runs. */
export function withState<T>(context: Context, wish: Wish, use: (state: State) => Outcome<T>): Outcome<T> {
  const owning = wish !== "read" && !context.dryRun;
  const listings: Listings = new Map();
  const found = findStateDirectory(context.root);
  if (!found.ok) return found;
  using state = found.value;
  const layout = layoutOf(state);
  if (!layout.ok) return layout;
  if (layout.value === "none" && !(owning && wish === "create"))
    return use({ context, store: new Store(context.root.domain.state, {}), owner: null, listings });
  const made = owning && layout.value !== "whole" ? makeStateDirectory(context.root, context.access.forOwner()) : OK;
  if (!made.ok) return made;
  if (state === null) return withState(context, wish, use);
  // A reader may not make a missing lock file, and without one there is no owner to wait for.
  const present = owning ? ok(true) : state.stat(LOCK);
  if (!present.ok) return present;
  const locked = present.value === null ? ok(null) : takeLock(context, state, owning);
  if (!locked.ok) return locked;
  using _lock = locked.value;
  return withStateFolders(state, (folders) => {
    const store = new Store(context.root.domain.state, { ...folders, top: state });
    const { pending, transactions, seals } = folders;
    if (!owning) return use({ context, store, owner: null, listings });
    if (!pending || !transactions || !seals) return fail({ is: "entry-changed", path: state.path });
    const copied = context.crontab?.own(context.access.forOwner()) ?? ok(null);
    if (!copied.ok) return copied;
    using _crontab = copied.value;
    return use({
      context,
      store,
      owner: new Owner(context, store, { top: state, pending, transactions, seals }, context.access.forOwner()),
      listings,
    });
  });
}
function withStateFolders<T>(state: Directory, use: (folders: Partial<StateFolders>) => Outcome<T>): Outcome<T> {
  const folders: { [Name in keyof StateFolders]?: Directory } & Record<string, Directory> = {};
  try {
    for (const name of STATE_FOLDERS) {
      const folder = unless(state.openDirectory(name), ["ENOENT"], null);
      if (!folder.ok) return folder;
      if (folder.value !== null) folders[name as string] = folder.value;
    }
    return use(folders);
  } finally {
    for (const folder of Object.values(folders)) folder[Symbol.dispose]();
  }
}
