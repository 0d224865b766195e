import { LOCK } from "../../journal/layout.js";
import { LOCK_POLL_MS } from "../base/limits.js";
import { errnoOf, fail, type Outcome, ok } from "../base/result.js";
import type { Directory } from "../disk/directory.js";
import { attempt, type Handle } from "../disk/handle.js";
import type { Context } from "./context.js";

function wait({ host, waitSeconds }: Context, lock: Handle, exclusive: boolean): Outcome<void> {
  // Counted in polls, so that a clock being set cannot stretch or cut the wait.
  const polls = Math.ceil((waitSeconds * 1000) / LOCK_POLL_MS);
  for (let poll = 0; ; poll++) {
    const locked = attempt("lock", lock.path, null, () => lock.disk.lock(lock.fd, exclusive));
    if (locked.ok || errnoOf(locked.error) !== "EAGAIN") return locked;
    if (poll >= polls) break;
    host.progress("Waiting for the lock", Math.floor((poll * LOCK_POLL_MS) / 1000), waitSeconds, 0);
    host.sleep(LOCK_POLL_MS);
  }
  const stat = lock.describe();
  return fail({ is: "lock-busy", path: lock.path, holder: stat.ok ? host.lockHolder(stat.value) : null });
}

/** The lock lasts as long as the descriptor, so a dead owner leaves nothing stale. */
export function takeLock(context: Context, state: Directory, exclusive: boolean, forNfs = false): Outcome<Handle> {
  const opened = state.open(LOCK, forNfs ? "update" : "read");
  if (!opened.ok) return opened;
  const locked = wait(context, opened.value, exclusive);
  if (locked.ok) return ok(opened.value);
  opened.value[Symbol.dispose]();
  // NFS grants an exclusive lock only on a file that is open for writing.
  return errnoOf(locked.error) === "EBADF" && !forNfs ? takeLock(context, state, exclusive, true) : locked;
}
