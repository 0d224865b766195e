/**
 * An install that was cut short is undone at once, by its watcher or at the next boot. If that did not happen, the machine has
 * gone on with what the installer left, and only whoever asks for the rollback gets it.
 */

import type { Identity } from "../../../journal/layout.js";
import type { Manifest } from "../../../journal/manifest.js";
import { RAN_ON_NOTE } from "../../../journal/notes.js";
import type { Transaction } from "../../../journal/store.js";
import { MOUNT_LOOK_MS, RUNS_ON_AFTER_MS, WATCH_POLL_MS } from "../../base/limits.js";
import type { RootedPath } from "../../base/path.js";
import { rooted } from "../../base/path.js";
import type { Outcome, Problem } from "../../base/result.js";
import { fail, OK, ok } from "../../base/result.js";
import { servicesOf } from "../install/keep-data.js";
import type { State } from "../state/access.js";
import { withState } from "../state/access.js";
import type { Context } from "../state/context.js";
import { isUnsealedInstall } from "./guards-back.js";

/** `asked` for this very rollback, a command that has `named` the product for something else, or one that is `unrelated`. */
export type Interest = "asked" | "named" | "unrelated";

function hasRunOn({ context: { services, host }, store }: State, manifest: Manifest): boolean {
  if (store.hasNote(manifest, RAN_ON_NOTE)) return true;
  if (services.live.whyNoSystemd() === null) return !services.watchers.isPromptFor(manifest.id);
  return host.now() - (manifest.retiredAt ?? 0) > RUNS_ON_AFTER_MS;
}

/** Fails if the rollback that is due is not this command's to make. One that names the product is held up only by its data. */
export function checkMayUndo(state: State, transaction: Transaction, interest: Interest): Outcome<void> {
  const { id, name, marker } = transaction;
  const manifest = interest === "asked" || marker.outstanding.guardsBack ? null : state.store.manifest(transaction);
  if (!manifest?.ok || (interest === "named" && manifest.value.data.length === 0)) return OK;
  const due = isUnsealedInstall(state, transaction, manifest.value);
  if (!due.ok) return due;
  return due.value && hasRunOn(state, manifest.value) ? fail({ is: "interrupted/ran-on", id, name }) : OK;
}

/** The file system that a recovery has failed for want of. */
export function mountAwaitedBy(problem: Problem): RootedPath | null {
  if (problem.is === "not-mounted") return rooted(problem.mountPoint);
  return "cause" in problem && problem.is.startsWith("cause/") ? mountAwaitedBy(problem.cause) : null;
}

/** The boot goes on. A watcher then waits for a file system that is late. After any other failure the machine will have run on. */
export function afterFailureAtBoot({ context, owner }: State, identity: Identity, failure: Problem): void {
  if (mountAwaitedBy(failure) === null) owner?.writer.note(identity, RAN_ON_NOTE);
  else if (context.services.watchers.leave(identity.id).ok) context.report.warn({ is: "not-mounted/awaited" });
}

/** Until it is mounted, or the transaction is over. If the product runs without it for long, that is noted. */
export function awaitMount(context: Context, identity: Identity, mountPoint: RootedPath): Outcome<void> {
  const { root, host, services } = context;
  for (let lookAt = host.elapsed() + MOUNT_LOOK_MS; !host.signalled(); host.sleep(WATCH_POLL_MS)) {
    const found = root.mountPointOf(mountPoint);
    if (!found.ok || found.value === mountPoint) return found.ok ? OK : found;
    if (host.elapsed() < lookAt) continue;
    lookAt = host.elapsed() + MOUNT_LOOK_MS;
    const isOver = withState(context, "own", ({ store, owner }) => {
      const [marker, manifest] = [store.markerOf(identity.id, identity), store.manifest(identity)];
      if (!marker.ok || !manifest.ok || !marker.value.pending) return ok(true);
      const starts = services.startsOf(servicesOf(manifest.value));
      if (starts.some(({ at, isUp }) => isUp && host.now() - at > RUNS_ON_AFTER_MS))
        owner?.writer.note(identity, RAN_ON_NOTE);
      return ok(false);
    });
    if (!isOver.ok || isOver.value) return isOver.ok ? OK : isOver;
  }
  return fail({ is: "signalled" });
}
