/** What has happened to a NAME, from its transactions and from the note that outlives them. */

import type { Identity } from "../../../journal/layout.js";
import type { Manifest } from "../../../journal/manifest.js";
import { isRun } from "../../../journal/manifest.js";
import { outstandingOf } from "../../../journal/marker.js";
import type { PastRun } from "../../../journal/version.js";
import { MAX_PAST_RUNS } from "../../base/limits.js";
import type { NotifierName } from "../../base/names.js";
import type { Outcome } from "../../base/result.js";
import { ok } from "../../base/result.js";
import type { State } from "../state/access.js";
import type { Owner } from "../state/owner.js";
import type { Standing } from "../state/selection.js";
import { ownSealOf, selected, standingOf } from "../state/selection.js";

function resultOf(manifest: Manifest, { marker }: Standing, isSealed: boolean, isIdle: boolean): PastRun["result"] {
  const isBack = outstandingOf(marker).wasBack;
  if (!isRun(manifest)) return isBack ? "undone" : manifest.kind === "uninstall" ? "uninstalled" : "retired";
  if (!isSealed || isBack) return isSealed ? "undone" : "failed";
  return isIdle ? "unchanged" : manifest.run?.rollsBack ? "rolled-back" : "installed";
}

/** Null while it is at work, or if it cannot be read. */
function pastRunOf(state: State, identity: Identity): PastRun | null {
  const { store } = state;
  const [standing, manifest, seal] = [
    standingOf(state, identity),
    store.manifest(identity),
    ownSealOf(state, identity),
  ];
  if (!standing.ok || !manifest.ok || !seal.ok || (standing.value.marker.pending && seal.value === null)) return null;
  const install = store.install(identity);
  const result = resultOf(
    manifest.value,
    standing.value,
    seal.value !== null,
    install.ok && install.value?.isIdle === true,
  );
  const { id, sequence, version, retiredAt: time, run } = manifest.value;
  return {
    id,
    sequence,
    version: result === "failed" || result === "unchanged" ? null : version,
    time,
    command: run?.command ?? [],
    result,
  };
}

/** Oldest first. */
export function historyOf(state: State, name: NotifierName): Outcome<PastRun[]> {
  const identities = selected(state, { name });
  if (!identities.ok) return identities;
  const all = [
    ...state.store.historyNote(name),
    ...identities.value.flatMap((identity) => pastRunOf(state, identity) ?? []),
  ];
  return ok([...new Map(all.map((one) => [one.id, one])).values()].sort((a, b) => a.sequence - b.sequence));
}

/** Before a transaction is forgotten. A line that cannot be written is no fault. */
export function noteInHistory(state: State, owner: Owner, identity: Identity): void {
  const run = pastRunOf(state, identity);
  if (run === null || run.result === "unchanged") return;
  const earlier = state.store.historyNote(identity.name).filter(({ id }) => id !== run.id);
  owner.writer.noteHistory(identity.name, [...earlier, run].slice(-MAX_PAST_RUNS));
}
