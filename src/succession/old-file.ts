/** What the packages' records say of a cron entry, hook or unit file that is OLD: that it was deleted, or edited. */

import { idOfClaim } from "../../journal/claim.js";
import { isParked, type ParkEntry } from "../../journal/manifest.js";
import { md5, type Sha256, sha256 } from "../base/digest.js";
import { MAX_CONFIG_BYTES } from "../base/limits.js";
import { isUnitName } from "../base/names.js";
import { isFileName, isResolvedPath, type RootedPath } from "../base/path.js";
import { type Outcome, ok, tryMap } from "../base/result.js";
import type { Predecessor } from "../base/units.js";
import type { Changes, Surveying } from "../changes/survey.js";
import type { Root } from "../disk/root.js";
import { serviceOf } from "../jobs/removal.js";
import { type Conffile, conffilesAmong } from "../packages/conffiles.js";
import type { Plan } from "../plan/plan.js";
import { isInitScript } from "../units/runlevels.js";
import type { Edit, Packaging } from "./edits.js";

export class OldFiles {
  private constructor(
    private readonly surveying: Surveying,
    private readonly packaging: Packaging,
    private readonly conffiles: ReadonlyMap<string, Conffile>,
    private readonly unpinned: readonly { readonly predecessor: Predecessor; readonly entry: ParkEntry }[],
  ) {}

  static read(
    surveying: Surveying,
    packaging: Packaging,
    { predecessors, entries, units }: Changes,
  ): Outcome<OldFiles> {
    const parked = new Map(entries.filter(isParked).map((entry) => [entry.path as string, entry]));
    const filesOf = ({ old }: Predecessor): readonly string[] =>
      isUnitName(old) ? units.flatMap(({ name, files }) => (name === old ? files : [])) : [old];
    const unpinned = (packaging.isScript ? predecessors : [])
      .filter(({ standing }) => standing === "enabled" || standing === "disabled")
      .flatMap((predecessor) =>
        filesOf(predecessor)
          .flatMap((path) => parked.get(path) ?? [])
          .map((entry) => ({ predecessor, entry })),
      )
      .filter(({ entry }) => entry.type === "file" && !entry.pinned && !surveying.recognised?.has(entry.sha256));
    const paths = [
      ...predecessors.filter(isMissingFile).map(({ old }) => old),
      ...unpinned.map(({ entry }) => entry.path),
    ];
    const conffiles = conffilesAmong(surveying.root, new Set(paths));
    return conffiles.ok ? ok(new OldFiles(surveying, packaging, conffiles.value, unpinned)) : conffiles;
  }

  /** A claim may hold it, and `rm_conffile` moves it aside first. Neither is the administrator's doing. */
  #wasMoved(path: RootedPath): Outcome<boolean | null> {
    return this.surveying.root.withParent(path, (parent, name) => {
      const names = parent.list();
      if (!names.ok) return names;
      const claims = tryMap(names.value.filter(idOfClaim), (claim) => parent.list(claim));
      const aside = [`${name}.dpkg-remove`, `${name}.dpkg-backup`].filter(isFileName);
      return claims.ok
        ? ok(claims.value.flat().includes(name) || aside.some((one) => names.value.includes(one)))
        : claims;
    });
  }

  /** To delete a package's file is to switch it off. */
  withDeletion(predecessor: Predecessor): Outcome<Predecessor> {
    const { old } = predecessor;
    if (!isMissingFile(predecessor) || !isResolvedPath(old)) return ok(predecessor);
    const there = this.surveying.root.follow(old);
    const isShipped = this.conffiles.get(old)?.isObsolete === false || this.packaging.isRpms(old);
    const moved = there.ok && there.value.end === null && isShipped ? this.#wasMoved(old) : ok(true);
    return moved.ok ? ok(moved.value ? predecessor : { ...predecessor, standing: "disabled", why: "deleted" }) : moved;
  }

  /** The conffiles that differ from what their package installed. */
  edits(): Outcome<Edit[]> {
    const found = tryMap(this.unpinned, ({ predecessor: { successor, home }, entry: { path } }): Outcome<Edit[]> => {
      const shipped = this.conffiles.get(path);
      const bytes = shipped === undefined ? ok(null) : this.surveying.root.readFile(path, MAX_CONFIG_BYTES);
      if (!bytes.ok) return bytes;
      if (bytes.value === null || md5(bytes.value) === shipped?.md5) return ok([]);
      // The successor's file would hide an init script of its name.
      const canStay = !(isInitScript(path) && serviceOf(path) === successor);
      return ok([{ problem: { is: "digest-mismatch/conffile", path }, home, canStay, parks: null }]);
    });
    return found.ok ? ok(found.value.flat()) : found;
  }
}

function isMissingFile({ old, standing, why }: Predecessor): boolean {
  return standing === "absent" && why === null && old.startsWith("/");
}

/** The digests of the OLDs that are conffiles, just as their packages installed them. They need no pin to be recognised. */
export function digestsAsShipped(root: Root, { successors }: Plan): Outcome<Sha256[]> {
  const conffiles = conffilesAmong(
    root,
    new Set(successors.map(({ old }) => old).filter((old) => old.startsWith("/"))),
  );
  if (!conffiles.ok) return conffiles;
  const found = tryMap(conffiles.value, ([path, shipped]) => {
    const bytes = root.readFile(path as RootedPath, MAX_CONFIG_BYTES);
    return bytes.ok ? ok(bytes.value !== null && md5(bytes.value) === shipped.md5 ? [sha256(bytes.value)] : []) : bytes;
  });
  return found.ok ? ok(found.value.flat()) : found;
}
