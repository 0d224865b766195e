/**
 * Whether a `run` is still at work on its transaction. mothball shows that it lives by a lock on the
 * manifest. COMMAND may outlive it, and cannot be given that lock, since the daemons that it starts would
 * keep it for ever. So it is known by its process.
 */

import { type Identity, MANIFEST } from "../../../journal/layout.js";
import { parseCommandNote } from "../../../journal/notes.js";
import type { Store } from "../../../journal/store.js";
import type { TransactionId } from "../../base/names.js";
import { errnoOf, type Outcome, ok } from "../../base/result.js";
import type { Directory } from "../../disk/directory.js";
import { type Handle, unless } from "../../disk/handle.js";
import type { Launcher } from "../../os/command.js";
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

/** `directory` is the transaction's. It needs no lock on the state. */
export function isRunAliveIn(directory: Directory, launcher: Launcher, run: TransactionId): Outcome<boolean> {
  const opened = directory.open(MANIFEST, "read");
  if (!opened.ok) return opened;
  using manifest = opened.value;
  const probed = manifest.lock(false);
  if (!probed.ok) return unless(probed, ["EAGAIN"], true);
  const names = directory.list();
  return names.ok
    ? ok(names.value.map(parseCommandNote).some((id) => id !== null && launcher.isAlive(id, run)))
    : names;
}

export function isRunAlive({ store, context }: State, identity: Identity): Outcome<boolean> {
  const opened = store.directoryOf(identity);
  if (!opened.ok) return opened;
  using directory = opened.value;
  return isRunAliveIn(directory, context.launcher, identity.id);
}
