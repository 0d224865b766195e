import type { Identity } from "../../../journal/layout.js";
import { isParked } from "../../../journal/manifest.js";
import { Owners } from "../../packages/owners.js";
import type { State } from "../state/access.js";

/** A retirement that is restored long after its seal may bring back files that their package has moved on from. */
export function warnOfPackages({ store, context }: State, identity: Identity, replaces: boolean): void {
  const manifest = store.manifest(identity);
  const earlier = new Map(store.packagesNote(identity).map((note) => [note.path, note]));
  const parked = manifest.ok ? manifest.value.entries.filter(isParked).map(({ path }) => path) : [];
  // Without a note, only a package's file that would be moved aside is worth a warning.
  const paths = parked.filter((path) => replaces || earlier.has(path));
  if (paths.length === 0) return;
  const owners = new Owners(context).of(paths);
  for (const path of paths) {
    const [was, is] = [earlier.get(path) ?? null, owners.get(path)];
    const now = is?.installed ? { name: is.name, version: is.version } : null;
    if (was?.name !== now?.name || was?.version !== now?.version)
      context.report.warn({ is: "package-changed", path, was, now });
  }
}
