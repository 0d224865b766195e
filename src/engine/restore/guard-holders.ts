/** Who else has a say over a guarded path that has changed: a package, or another name that was at work meanwhile. */

import type { Identity } from "../../../journal/layout.js";
import type { Manifest } from "../../../journal/manifest.js";
import { isUnreadable } from "../../../journal/store.js";
import { isPlace, sparesPackages } from "../../../recovery/guard.js";
import { coveredBy, type RootedPath } from "../../base/path.js";
import { OK, type Outcome, ok, tryEach } from "../../base/result.js";
import type { Difference } from "../../changes/guard/compare.js";
import { deciding, type Possession, sparedForPackages } from "../../changes/guard/packaged.js";
import { Owners } from "../../packages/owners.js";
import type { Holding } from "../install/compare-guards.js";
import type { State } from "../state/access.js";

function addWorkOf(state: State, ours: Manifest, identity: Identity, paths: Set<RootedPath>): Outcome<unknown> {
  const { store } = state;
  const since = ours.retiredAt ?? 0;
  const marker = store.markerOf(identity.id, identity);
  if (!marker.ok) return marker;
  const seal = store.sealCovering(identity.name, identity.sequence);
  if (!seal.ok) return seal;
  const { pending, time } = marker.value;
  if (!pending && identity.sequence < ours.sequence && time <= since && (seal.value?.time ?? 0) <= since) return OK;
  const [manifest, handovers, install] = [store.manifest(identity), store.handovers(identity), store.install(identity)];
  if (!manifest.ok || !handovers.ok || !install.ok) return !manifest.ok ? manifest : handovers.ok ? install : handovers;
  const { entries, guards } = manifest.value;
  const isUndone = seal.value === null && !pending;
  const links = handovers.value
    .flatMap((one) => (one.ok ? one.value.changes : []))
    .flatMap(({ add, remove }) => [...add, ...remove]);
  const installed = isUndone
    ? []
    : [...guards.filter(({ reason }) => !isPlace(reason)), ...(install.value?.left ?? [])];
  for (const { path } of [...entries, ...links, ...installed]) paths.add(path);
  return OK;
}

function workOfOthers(state: State, ours: Manifest): Outcome<Set<RootedPath>> {
  const identities = state.store.identities();
  if (!identities.ok) return identities;
  const work = new Set<RootedPath>();
  const added = tryEach(
    identities.value.filter(({ name }) => name !== ours.name),
    (identity) => {
      const one = addWorkOf(state, ours, identity, work);
      return !one.ok && isUnreadable(one.error) ? OK : one;
    },
  );
  return added.ok ? ok(work) : added;
}

export function holdingOf(
  state: State,
  manifest: Manifest,

  all: readonly Difference[],
): Outcome<Holding> {
  const { root } = state.context;
  const doubtful = all.filter(({ guard }) => sparesPackages(guard.reason));
  if (doubtful.length === 0) return ok(() => null);
  const others = workOfOthers(state, manifest);
  if (!others.ok) return others;
  const possessionOf = ({ path, guard: { reason }, stat }: Difference): Possession => ({
    path,
    reason,
    type: stat?.type,
  });
  const packaged = sparedForPackages(new Owners(state.context), doubtful.map(possessionOf));

  return ok((difference) => {
    const { path, guard, was } = difference;
    if (!sparesPackages(guard.reason)) return null;
    const isOthers = deciding(root, possessionOf(difference)).some((one) => coveredBy(others.value, one) !== undefined);
    if (isPlace(guard.reason) && isOthers) return "other-name";
    return packaged.has(path) && (guard.reason !== "shared" || was === null) ? "package" : null;
  });
}
