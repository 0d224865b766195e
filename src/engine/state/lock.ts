/**
 * The lock lasts as long as its descriptor, so a dead owner leaves nothing stale. `flock` lets readers
 * in past a waiting writer, so there is a turnstile before it: a lock on the state directory itself, which
 * a writer holds while it waits, and which every reader passes through.
 */

import { LOCK } from "../../../journal/layout.js";
import { LOCK_POLL_MS } from "../../base/limits.js";
import { errnoOf, fail, type Outcome } from "../../base/result.js";
import type { Directory } from "../../disk/directory.js";
import { type Handle, unless } from "../../disk/handle.js";
import type { Context } from "./context.js";

/** Counted in polls, so that a clock being set cannot stretch or cut the wait. */
type Patience = { polls: number };

function wait({ host, waitSeconds }: Context, patience: Patience, handle: Handle, exclusive: boolean): Outcome<void> {
  for (; ; patience.polls++) {
    const locked = handle.lock(exclusive);
    const waited = patience.polls * LOCK_POLL_MS;
    if (locked.ok || errnoOf(locked.error) !== "EAGAIN" || waited >= waitSeconds * 1000) return locked;
    host.progress("Waiting for the lock", Math.floor(waited / 1000), waitSeconds, 0);
    host.sleep(LOCK_POLL_MS);
  }
}

function waitInTurn(context: Context, state: Directory, lock: Handle, exclusive: boolean): Outcome<void> {
  const patience = { polls: 0 };
  {
    const opened = state.openDirectory(null);
    if (!opened.ok) return opened;
    using turnstile = opened.value;
    // NFS cannot lock a directory for writing. There the lock works without its turnstile.
    const passed = unless(wait(context, patience, turnstile, exclusive), ["EBADF", "ENOLCK", "EISDIR"], undefined);
    if (!passed.ok || exclusive) return passed.ok ? wait(context, patience, lock, true) : passed;
  }
  return wait(context, patience, lock, false);
}

export function takeLock(context: Context, state: Directory, exclusive: boolean, forNfs = false): Outcome<Handle> {
  const opened = state.open(LOCK, forNfs ? "update" : "read");
  if (!opened.ok) return opened;
  const lock = opened.value;
  const locked = waitInTurn(context, state, lock, exclusive);
  if (locked.ok) return opened;
  using _unused = lock;
  // NFS grants an exclusive lock only on a file that is open for writing.
  if (errnoOf(locked.error) === "EBADF" && !forNfs) return takeLock(context, state, exclusive, true);
  if (errnoOf(locked.error) !== "EAGAIN") return locked;
  const stat = lock.describe();
  return fail({ is: "lock-busy", path: lock.path, holder: stat.ok ? context.host.lockHolder(stat.value) : null });
}
