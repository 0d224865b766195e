/**
 * Whether a `run` is still at work on its transaction. mothball shows that it lives by a lock on the
 * manifest. COMMAND may outlive it, and cannot be given that lock, since the daemons that it starts would
 * keep it for ever. So it is known by its process.
 */

import { type Identity, MANIFEST } from "../../journal/layout.js";
import { parseCommandNote } from "../../journal/notes.js";
import type { Store } from "../../journal/store.js";
import { errnoOf, type Outcome, ok } from "../base/result.js";
import { type Handle, unless } from "../disk/handle.js";
import type { State } from "./access.js";

export function holdTransaction(store: Store, identity: Identity, forNfs = false): Outcome<Handle> {
  const directory = store.directoryOf(identity);
  if (!directory.ok) return directory;
  using own = directory.value;
  const opened = own.open(MANIFEST, forNfs ? "update" : "read");
  const locked = opened.ok ? opened.value.lock(true) : opened;
  if (locked.ok || !opened.ok) return opened;
  opened.value[Symbol.dispose]();
  return errnoOf(locked.error) === "EBADF" && !forNfs ? holdTransaction(store, identity, true) : locked;
}

export function isRunAlive({ store, context }: State, identity: Identity): Outcome<boolean> {
  const directory = store.directoryOf(identity);
  if (!directory.ok) return directory;
  using own = directory.value;
  const opened = own.open(MANIFEST, "read");
  if (!opened.ok) return opened;
  using manifest = opened.value;
  const probed = manifest.lock(false);
  if (!probed.ok) return unless(probed, ["EAGAIN"], true);
  const names = own.list();
  return names.ok
    ? ok(names.value.map(parseCommandNote).some((id) => id !== null && context.launcher.isAlive(id)))
    : names;
}
