/** A NAME's versions, for the commands that compare them or go from one to another. It writes nothing. */

import { pathsOfData } from "../../../journal/data.js";
import type { InstallRecord } from "../../../journal/install.js";
import { INSTALL } from "../../../journal/layout.js";
import type { Manifest } from "../../../journal/manifest.js";
import { damage } from "../../../journal/store.js";
import type { NotifierName } from "../../base/names.js";
import { isEnablingDirectory, isUnitDirectory, isUnitName } from "../../base/names.js";
import type { RootedPath } from "../../base/path.js";
import { coveredBy, join, nameOf, parentOf } from "../../base/path.js";
import type { Outcome } from "../../base/result.js";
import { fail, ok } from "../../base/result.js";
import { Extent } from "../../changes/versions/files.js";
import type { State } from "../state/access.js";
import { highestVersion, inService, newestRunAmong, versionAfter } from "../state/in-service.js";
import { similarTo } from "../state/selection.js";
import type { Kept } from "./kept.js";
import { keptVersions } from "./kept.js";

export type ProductVersions = {
  readonly name: NotifierName;
  /** The one in service, and the last run that has had to do with it. */
  readonly present: number;
  readonly manifest: Manifest;
  readonly install: InstallRecord;
  readonly highest: number;
  /** The one that left service last comes first. */
  readonly kept: readonly Kept[];
};

export function unknownName(state: State, name: NotifierName): Outcome<never> {
  const similar = similarTo(state, { name });
  return similar.ok ? fail({ is: "unknown-product", name, similar: similar.value }) : similar;
}

/** Fails unless a `run` has installed what NAME has in service. */
export function versionsOfName(state: State, name: NotifierName): Outcome<ProductVersions> {
  const now = inService(state, name);
  if (!now.ok) return now;
  if (now.value.is === "uninstalled")
    return fail({ is: "unknown-product/uninstalled", name, isFinal: now.value.isFinal });
  if (now.value.is === "open") return fail({ is: "already-open/run", name });
  const run = now.value.is === "new" ? newestRunAmong(state.store, now.value.records) : ok(null);
  if (!run.ok || run.value === null) return run.ok ? unknownName(state, name) : run;
  const manifest = run.value;
  const [present, highest] = [versionAfter(state.store, manifest), highestVersion(state, name)];
  if (!present.ok || !highest.ok) return (present.ok ? highest : present) as Outcome<never>;
  const [install, kept] = [state.store.install(manifest), keptVersions(state.store, name)];
  if (!install.ok || !kept.ok) return (install.ok ? kept : install) as Outcome<never>;
  if (install.value === null) return damage(manifest.id, join(state.store.pathOf(manifest), INSTALL), "missing");
  return ok({
    name,
    present: present.value ?? 0,
    manifest,
    install: install.value,
    highest: highest.value,
    kept: kept.value,
  });
}

/** With null, the one that was in service before the present one. */
export function keptVersion(
  { name, present, highest, kept, manifest }: ProductVersions,
  version: number | null,
): Outcome<Kept> {
  const others = kept.filter((one) => one.kept.version !== present);
  const found = others.find((one) => version === null || one.kept.version === version);
  if (found !== undefined) return ok(found);
  const versions = others.map((one) => one.kept.version);
  if (version === null)
    return fail({ is: "version-not-kept/none", name, present, hasParked: manifest.kind === "retirement" });
  return fail({
    is: version > highest || version === 0 ? "unknown-version" : "version-not-kept",
    name,
    version,
    present,
    versions,
  });
}

/** What the installs have changed since the earliest of these left service, as far as each knows those paths. Data is no part of it. */
export function changedSince({ install, manifest }: ProductVersions, some: readonly Kept[]): Extent {
  const since = Math.min(...some.map(({ identity }) => identity.sequence));
  const unknown = new Set([
    ...some.flatMap(({ kept }) => kept.unknown),
    ...pathsOfData([...manifest.data, ...install.data]),
  ]);
  const guarded = some.map(({ kept }) => new Set(kept.guards.map(({ path }) => path)));
  return new Extent(
    install.touched.filter(({ sequence }) => sequence >= since),
    (path) => coveredBy(unknown, path) === undefined && guarded.every((paths) => coveredBy(paths, path) !== undefined),
  );
}

export const isUnitFileAt = (path: RootedPath): boolean => isUnitName(nameOf(path)) && isUnitDirectory(parentOf(path));

/** The units that a link among these files enables. */
export function enabledAmong(paths: Iterable<RootedPath>): Set<string> {
  return new Set([...paths].filter((path) => isEnablingDirectory(parentOf(path))).map(nameOf));
}
