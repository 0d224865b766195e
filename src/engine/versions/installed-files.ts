/** What a product's versions have put in place, as the targets of a retirement, and what stays among it. It writes nothing. */

import { databaseOf, pathsOfData } from "../../../journal/data.js";
import type { RootedPath } from "../../base/path.js";
import { ancestorsOf, coveredBy, join } from "../../base/path.js";
import type { Outcome } from "../../base/result.js";
import { fail, ok, tryMap } from "../../base/result.js";
import type { VersionFile } from "../../changes/versions/files.js";
import { Extent, filesInService } from "../../changes/versions/files.js";
import { isSharedPlace, placeNamedBy } from "../../jobs/hooks/places.js";
import { Owners } from "../../packages/owners.js";
import { packagedAmong } from "../../packages/packaged.js";
import type { Target } from "../../plan/target.js";
import type { Context } from "../state/context.js";
import type { ProductVersions } from "./product.js";
import { isUnitFileAt } from "./product.js";

export type InstalledFiles = {
  readonly targets: readonly Target["what"][];
  /** Inside the targets or beside them. Each is data, or was edited, or no install wrote it. */
  readonly staying: readonly { readonly path: RootedPath; readonly flags: number }[];
};

/** It starts something, which will not be there. So it goes even if it was edited, and is parked like the rest. */
const startsProduct = (path: RootedPath): boolean =>
  isUnitFileAt(path) || (placeNamedBy(path) !== undefined && !isSharedPlace(path));

export function installedFiles(
  context: Context,
  { name, manifest, install }: ProductVersions,
): Outcome<InstalledFiles> {
  const { root, host } = context;
  const left = new Map(install.left.map(({ path, sha256 }) => [path, sha256]));
  const own = new Set(
    manifest.guards
      .filter(({ reason, unit }) => (reason === "named" || reason === "target") && unit === null)
      .map(({ path }) => path),
  );
  const data = new Set(pathsOfData([...manifest.data, ...install.data]));
  const ways = new Set([...left.keys()].flatMap(ancestorsOf));
  // What has no file of an install's below it is not entered.
  const extent = new Extent(
    [...own, ...left.keys()].map((path) => ({ path, whole: true })),
    (path) => left.has(path) || ways.has(path),
  );
  const live = filesInService(root, extent, host.progress);
  if (!live.ok) return live;
  const packaged = packagedAmong(
    new Owners(context),
    [...left.keys()].filter((path) => coveredBy(own, path) === undefined),
  );
  const unit = [...packaged].find(isUnitFileAt);
  if (unit !== undefined) return fail({ is: "protected-path/packaged", name, path: unit });
  const isInstalled = ({ path, sha256 }: VersionFile): boolean =>
    left.has(path) &&
    !packaged.has(path) &&
    coveredBy(data, path) === undefined &&
    !isSharedPlace(path) &&
    (left.get(path) === sha256 || startsProduct(path));
  const going = new Set(
    [...live.value.values()].filter(isInstalled).flatMap(({ path }) => [path, ...ancestorsOf(path)]),
  );
  const trees = [...live.value.values()].filter(({ path, type }) => type === "directory" && going.has(path));
  const inside = tryMap(trees, ({ path }) => root.withParent(path, (parent, own) => parent.list(own)));
  if (!inside.ok) return inside;
  const others = [
    ...trees.flatMap(({ path }, at) => (inside.value[at] ?? []).map((member) => join(path, member))),
    ...extent.tops.filter((path) => !isSharedPlace(path) && !packaged.has(path)),
  ].filter((path) => !going.has(path) && databaseOf(path) === null);
  const staying = tryMap(others, (path) =>
    root.withParent(path, (parent, own) => {
      const stat = parent.stat(own);
      const names = stat.ok && stat.value?.type === "directory" && !data.has(path) ? parent.list(own) : null;
      // An empty directory in the product's is the installer's.
      return stat.ok
        ? ok(stat.value === null || (names?.ok && names.value.length === 0) ? null : { path, flags: stat.value.flags })
        : stat;
    }),
  );
  if (!staying.ok) return staying;
  const successors = manifest.handovers
    .filter(({ audience }) => audience === root.domain.manager)
    .map(({ successor }) => successor);
  return ok({
    targets: [...new Set([...successors, ...extent.tops.filter((path) => going.has(path))])],
    staying: staying.value.filter((one) => one !== null),
  });
}
