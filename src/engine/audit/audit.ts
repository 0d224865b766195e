/** The one look at a transaction's claims, for `status`, `verify`, `discard`, `gc` and a restore. It writes nothing. */

import { SCRATCH } from "../../../journal/claim.js";
import { ANCHORS } from "../../../journal/guard.js";
import type { Entry } from "../../../journal/manifest.js";
import type { Intent } from "../../../journal/store.js";
import type { Observation } from "../../../recovery/decision.js";
import { groupByParent } from "../../base/group.js";
import { MAX_TREE_DEPTH } from "../../base/limits.js";
import type { FileName } from "../../base/path.js";
import { join, type RootedPath } from "../../base/path.js";
import { OK, type Outcome, ok, tryMap } from "../../base/result.js";
import type { Depth } from "../../changes/kind.js";
import { Sites } from "../../changes/sites.js";
import type { Directory } from "../../disk/directory.js";
import { isClosed } from "../../disk/root.js";
import type { Context } from "../state/context.js";
import { kindOf } from "../state/kinds.js";
import { decide, observeAll } from "../state/observe.js";

/** Something in a claim that the manifest does not list. */
export type Unlisted = { readonly directory: RootedPath; readonly path: RootedPath; readonly size: number };

export type ClaimContents = {
  /** The entries that have anything in a claim. */
  readonly parked: ReadonlySet<Entry>;
  readonly unlisted: readonly Unlisted[];
  /** As a crash leaves one, once all was moved out. */
  readonly hasEmptyClaim: boolean;
};

/** Of all the files at and below a name, without their holes. Each name of a file has its share. What the caller may not look into counts as nothing. */
function bytesAt(parent: Directory, name: FileName, depth = 0): Outcome<number> {
  const stat = parent.stat(name);
  if (!stat.ok) return stat;
  if (stat.value?.type !== "directory" || depth > 2 * MAX_TREE_DEPTH || name === ANCHORS)
    return ok(
      stat.value?.type === "file" ? Math.floor(Math.min(stat.value.size, stat.value.allocated) / stat.value.links) : 0,
    );
  const opened = parent.openDirectory(name);
  if (!opened.ok) return isClosed(opened.error) ? ok(0) : opened;
  using directory = opened.value;
  const names = directory.list();
  const sizes = names.ok ? tryMap(names.value, (one) => bytesAt(directory, one, depth + 1)) : names;
  return sizes.ok ? ok(sizes.value.reduce((sum, size) => sum + size, 0)) : sizes;
}

export class Audit implements Disposable {
  readonly sites: Sites;

  constructor(
    readonly context: Context,
    readonly intent: Intent,
  ) {
    this.sites = new Sites(context.root, intent);
  }

  /** Of the same claims, with only some of the entries. */
  narrowed(test: (entry: Entry) => boolean): Audit {
    const { manifest } = this.intent;
    return new Audit(this.context, {
      ...this.intent,
      manifest: { ...manifest, entries: manifest.entries.filter(test) },
    });
  }

  observations(depth: Depth): Outcome<Observation[]> {
    return observeAll(this.sites, this.context.host.progress, depth);
  }

  contents(): Outcome<ClaimContents> {
    const entries = groupByParent(this.intent.manifest.entries);
    const [parked, unlisted] = [new Set<Entry>(), [] as Unlisted[]];
    let hasEmptyClaim = false;
    const listed = this.sites.each(({ claim }, { directory }) => {
      if (claim === null) return OK;
      const names = claim.list();
      if (!names.ok) return names;
      const owners = new Map(
        entries.get(directory)?.flatMap((entry) =>
          kindOf(entry)
            .namesInClaim(entry)
            .map((name) => [name, entry]),
        ),
      );
      hasEmptyClaim ||= names.value.every((name) => name === SCRATCH);
      for (const name of names.value.filter((one) => one !== SCRATCH).sort()) {
        const entry = owners.get(name);
        const size = entry === undefined ? bytesAt(claim, name) : ok(0);
        if (!size.ok) return size;
        if (entry !== undefined) parked.add(entry);
        else unlisted.push({ directory, path: join(claim.path, name), size: size.value });
      }
      return OK;
    });
    return listed.ok ? ok({ parked, unlisted, hasEmptyClaim }) : listed;
  }

  /** The entries that are neither in their claims nor at their paths. */
  unaccountedFor(): Outcome<Entry[]> {
    const observations = this.observations("glance");
    if (!observations.ok) return observations;
    const decision = decide(observations.value, { go: "inspect" });
    return ok(
      (decision.go ? [] : decision.blocked)
        .filter(({ obstacle }) => obstacle !== "parked-altered")
        .map(({ entry }) => entry),
    );
  }

  [Symbol.dispose](): void {
    this.sites[Symbol.dispose]();
  }
}
