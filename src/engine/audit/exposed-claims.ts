/** Claims with the plain name where Quadlet's generator finds them, as earlier releases made them. They get the other name. */

import { claimName, idOfClaim, quadletSafeName, RESERVED_PREFIX } from "../../../journal/claim.js";
import { MAX_SEARCHED_DIRECTORIES } from "../../base/limits.js";
import type { TransactionId } from "../../base/names.js";
import { join, parentOf, type RootedPath, rooted } from "../../base/path.js";
import { OK, type Outcome } from "../../base/result.js";
import { needsQuadletSafeName } from "../../changes/quadlet-names.js";
import type { Root } from "../../disk/root.js";
import { homesIn } from "../../units/directories.js";
import type { State } from "../state/access.js";
import type { Owner } from "../state/owner.js";

const SYSTEM_TREES = ["/etc/containers/systemd", "/usr/share/containers/systemd"].map(rooted);

type Exposed = { readonly id: TransactionId; readonly path: RootedPath };

/** It follows links, as the generator does. What cannot be read here, that cannot read either. */
function plainClaimsIn(root: Root, tree: RootedPath): Exposed[] {
  const [waiting, seen, found] = [[tree], new Set<RootedPath>(), [] as Exposed[]];
  for (const path of waiting) {
    const opened = root.openDirectory(path);
    using directory = opened.ok ? opened.value : null;
    if (directory === null || seen.has(directory.path)) continue;
    seen.add(directory.path);
    const names = directory.list();
    for (const name of names.ok ? names.value : []) {
      const [id, at] = [idOfClaim(name), join(directory.path, name)];
      if (id !== null && name === claimName(id)) found.push({ id, path: at });
      else if (!name.startsWith(RESERVED_PREFIX) && waiting.length < MAX_SEARCHED_DIRECTORIES) waiting.push(at);
    }
  }
  return found;
}

/** Only a recorded claim at rest is touched. A user's own generator cannot enter one of root's, so homes are for `thorough`. */
function exposedIn({ context: { root }, store }: State, thorough: boolean): Exposed[] {
  const homes = thorough || root.domain.home !== null ? homesIn(root) : null;
  const inHomes = homes?.ok ? homes.value.map(({ path }) => `${path}/.config/containers/systemd` as RootedPath) : [];
  const found = [...SYSTEM_TREES, ...inHomes].flatMap((tree) => plainClaimsIn(root, tree));
  return [...new Map(found.map((one) => [one.path, one])).values()].filter(({ id, path }) => {
    const identities = store.identities();
    const identity = identities.ok ? identities.value.find((known) => known.id === id) : undefined;
    const [marker, manifest] = identity === undefined ? [] : [store.markerOf(id, identity), store.manifest(identity)];
    const entries = marker?.ok && !marker.value.pending && manifest?.ok ? manifest.value.entries : [];
    return entries.some((entry) => parentOf(entry.path) === parentOf(path) && needsQuadletSafeName(entry));
  });
}

/** One rename, so a crash needs no recovery. What systemd has generated from the claim is stopped, as for a retirement. */
function hideFromQuadlet(owner: Owner, { id, path }: Exposed): Outcome<unknown> {
  const { root, services, report } = owner.context;
  const taken = { audiences: [root.domain.manager], units: [], parked: [{ path }] };
  const record = services.inspect({
    ...taken,
    named: [],
    handovers: [],
    everyHome: true,
    findsNothing: false,
    ifRunning: "warn",
    settleMs: 0,
    guarded: null,
    preview: false,
    hostsOfParked: () => [],
  });
  const recorded = record.ok
    ? { ...taken, ...record.value, claim: claimName(id), retiredAt: null, version: null }
    : null;
  const stopped = recorded === null ? record : services.stop(recorded);
  if (!stopped.ok) report.warn(stopped.error);
  const moved = root.withParent(path, (parent, name) => {
    const renamed = owner.root.move(parent, name, parent, quadletSafeName(id));
    if (!renamed.ok) return renamed;
    report.noteChange();
    report.note({ is: "reclaimed/from-quadlet", path: join(parent.path, quadletSafeName(id)) });
    return owner.root.sync("a claim that Quadlet is to skip", parent);
  });
  const reloaded = recorded === null ? OK : services.endOldNotifier({ ...recorded, parked: [] }, "retired");
  return moved.ok ? reloaded : moved;
}

/** Without an owner, it only says which there are. A failure is a warning, and holds up no other work. Gives their number. */
export function hideClaimsFromQuadlet(state: State, thorough: boolean): number {
  const { owner, context } = state;
  const all = exposedIn(state, thorough);
  for (const exposed of all) {
    const quadletSafe = owner === null ? OK : hideFromQuadlet(owner, exposed);
    if (!quadletSafe.ok) context.report.warn(quadletSafe.error);
    if (owner === null && context.dryRun) context.report.noteChange();
    if (owner === null) context.report.warn({ is: "back-in-place/exposed", path: exposed.path });
  }
  return all.length;
}
