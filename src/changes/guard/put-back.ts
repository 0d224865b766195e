/** Takes the steps of recovery/guard.ts. None deletes a file, and none needs room for one. */

import { SCRATCH } from "../../../journal/claim.js";
import type { GuardedFile } from "../../../journal/guard.js";
import { ANCHORS, MIRROR } from "../../../journal/guard.js";
import type { GuardAction } from "../../../recovery/guard.js";
import { bytesOf } from "../../base/bytes.js";
import { groupByParent } from "../../base/group.js";
import { MAX_SINGLE_SYNCS } from "../../base/limits.js";
import { type FileName, nameOf, parentOf, ROOT, type RootedPath } from "../../base/path.js";
import { errnoOf, NO_ROOM, OK, type Outcome, tryEach } from "../../base/result.js";
import type { Directory } from "../../disk/directory.js";
import { fileIdOf } from "../../disk/disk.js";
import { setFlagsAt, THAWED } from "../../disk/flags.js";
import { unless } from "../../disk/handle.js";
import { attributesOf, setMetadata } from "../../disk/metadata.js";
import { isMissing } from "../../disk/root.js";
import { lacksNoReplace } from "../../disk/write-root.js";
import type { Work } from "../kind.js";
import { setAside } from "../set-aside.js";
import { joinNames, rejoinAnchor } from "./anchors.js";
import type { Difference, Inventory } from "./compare.js";
import { likenessAt } from "./evidence.js";
import { makeMirrored, openMirrored } from "./mirror.js";

/** `merged` is the text for a `merge`. */
export type GuardStep = Difference & { readonly action: GuardAction; readonly merged?: string };

export class GuardsPutBack {
  constructor(
    private readonly work: Work,
    private readonly claim: Directory,
    private readonly inventory: Inventory,
  ) {}

  /** A directory that someone has just removed needs nothing. */
  #inDirectory(
    path: RootedPath,
    visit: (home: Directory, mirrored: Directory | null) => Outcome<unknown>,
  ): Outcome<unknown> {
    const opened = this.work.sites.root.openResolved(path);
    if (!opened.ok) return isMissing(opened.error) ? OK : opened;
    using home = opened.value;
    const counterpart = openMirrored(this.claim, path);
    if (!counterpart.ok) return counterpart;
    using mirrored = counterpart.value;
    return visit(home, mirrored);
  }

  /** To its own path in the mirror, or where there is no room for that, straight into the claim. */
  #setAside(home: Directory, mirrored: Directory | null, name: FileName): Outcome<unknown> {
    const made = mirrored === null ? makeMirrored(this.work.root, this.claim, home.path) : mirrored.openDirectory(null);
    using to = made.ok ? made.value : null;
    const moved: Outcome<unknown> = to === null ? made : this.work.root.move(home, name, to);
    const isCrowded = !moved.ok && [...NO_ROOM, "EEXIST", "ENOTDIR", "ELOOP"].includes(errnoOf(moved.error));
    return unless(isCrowded ? setAside(this.work, home, name, this.claim) : moved, ["ENOENT"], undefined);
  }

  /** The copy of a link or a special file is that very file, so the installer has changed both, and this mends both. */
  #mendOther(mirrored: Directory, was: GuardedFile): Outcome<void> {
    const { root } = this.work;
    const name = nameOf(was.path);
    const owned = root.setOwner(mirrored, name, was);
    if (!owned.ok) return owned;
    return was.type === "link" ? root.setMtime(mirrored, name, was.mtime) : root.setModeAt(mirrored, name, was.mode);
  }

  /** Whatever has come to the path or left it since the look, the copy goes there, and what was there is kept. */
  #bringBack(home: Directory, mirrored: Directory, { was, now, action, path }: GuardStep): Outcome<unknown> {
    const { root } = this.work;
    const name = nameOf(path);
    let step: Outcome<unknown> = was?.type === "link" || was?.type === "special" ? this.#mendOther(mirrored, was) : OK;
    // Somebody may be listening on a newer socket.
    if (!step.ok || (was?.type === "special" && now === "drifted")) return step;
    if (action === "move") step = root.move(mirrored, name, home);
    if (action === "move" && (step.ok || errnoOf(step.error) !== "EEXIST")) return step;
    step = root.exchange(mirrored, name, home, name);
    if (step.ok || !(lacksNoReplace(step.error) || errnoOf(step.error) === "ENOENT")) return step;
    step = unless(setAside(this.work, home, name, this.claim), ["ENOENT"], undefined);
    if (step.ok) step = root.sync("an installer's version that makes way", this.claim, home);
    return step.ok ? root.move(mirrored, name, home) : step;
  }

  /** It is made as an occupant, so that what the exchange brings into the claim is kept. Its time is new, for cron. */
  #merge(home: Directory, { path, merged = "" }: GuardStep): Outcome<unknown> {
    const { root, host } = this.work;
    const opened = home.open(nameOf(path), "read");
    if (!opened.ok) return unless(opened, ["ENOENT"], undefined);
    using present = opened.value;
    const [stat, attributes] = [present.describe(), attributesOf(present)];
    if (!stat.ok || !attributes.ok) return stat.ok ? attributes : stat;
    const cleared = root.remove(this.claim, SCRATCH);
    const created = cleared.ok ? root.create(this.claim, SCRATCH, bytesOf(merged)) : cleared;
    if (!created.ok) return created;
    using file = created.value;
    const mtime = [Math.max(Math.floor(host.now() / 1000), stat.value.mtime[0] + 1), 0] as const;
    let step = setMetadata(root, file, { ...stat.value, mtime }, attributes.value);
    if (step.ok) step = root.sync("a shared file without the product's changes", file);
    const aside = step.ok ? setAside(this.work, this.claim, SCRATCH, this.claim) : step;
    return aside.ok ? root.exchange(this.claim, nameOf(aside.value), home, nameOf(path)) : aside;
  }

  #mend({ path, was }: Difference): Outcome<unknown> {
    return this.#inDirectory(path, (home, mirrored) => {
      const attributes = attributesOf(mirrored ?? home);
      return attributes.ok && was !== null ? setMetadata(this.work.root, home, was, attributes.value) : attributes;
    });
  }

  /** Makes a name the same file as an earlier one again, if both have the content. What goes is then no only copy. */
  #rejoinLink(linkedCopy: GuardedFile, first: RootedPath): Outcome<unknown> {
    return this.#inDirectory(parentOf(first), (from) =>
      this.#inDirectory(parentOf(linkedCopy.path), (home): Outcome<unknown> => {
        const name = nameOf(linkedCopy.path);
        const [one, other] = [from.stat(nameOf(first)), home.stat(name)];
        if (!one.ok || !other.ok) return one.ok ? other : one;
        if (one.value === null || other.value === null || fileIdOf(one.value) === fileIdOf(other.value)) return OK;
        for (const likeness of [
          likenessAt(linkedCopy, from, nameOf(first), one.value),
          likenessAt(linkedCopy, home, name, other.value),
        ])
          if (!likeness.ok || likeness.value === "different") return likeness;
        return unless(
          joinNames(this.work, this.claim, [from, nameOf(first)], home, name),
          ["ENOSPC", "EINVAL"],
          undefined,
        );
      }),
    );
  }

  #rejoin(was: GuardedFile): Outcome<unknown> {
    if (was.sameFileAs !== null) return this.#rejoinLink(was, was.sameFileAs);
    const opened = unless(this.claim.descend([MIRROR, ANCHORS]), ["ENOENT"], null);
    if (!opened.ok) return opened;
    using anchors = opened.value;
    if (anchors === null) return OK;
    return this.#inDirectory(parentOf(was.path), (home) => rejoinAnchor(this.work, this.claim, anchors, home, was));
  }

  /** Makes a deleted directory again, for some of its members to come back to. It is durable before any does. */
  makeEmpty(deleted: Difference): Outcome<unknown> {
    const { root } = this.work;
    const made = this.#inDirectory(parentOf(deleted.path), (home) => {
      const step = unless(root.makeDirectory(home, nameOf(deleted.path)), ["EEXIST"], undefined);
      return step.ok ? root.sync("a directory for what stays in force", home) : step;
    });
    return made.ok ? this.#mend(deleted) : made;
  }

  #setFlags(path: RootedPath, flags: number): Outcome<unknown> {
    return this.#inDirectory(parentOf(path), (home) => setFlagsAt(this.work.root, home, nameOf(path), flags));
  }

  /** Only what is `within` gets its other names and its flags back. */
  take(steps: readonly GuardStep[], within: (path: RootedPath) => boolean): Outcome<void> {
    const { root, host } = this.work;
    const those = (...actions: GuardAction[]): GuardStep[] => steps.filter(({ action }) => actions.includes(action));
    let done = 0;
    const acting = steps.filter(({ action }) => action !== "leave" && action !== "none");
    const homes = new Set(acting.map(({ path }) => parentOf(path)).filter((path) => path !== ROOT));
    const frozen = acting.filter(({ stat }) => stat !== null && stat.flags !== THAWED).map(({ path }) => path);
    let step = tryEach([...homes, ...frozen], (path) => this.#setFlags(path, THAWED));
    if (step.ok)
      step = tryEach(groupByParent(those("move", "exchange", "set-aside", "merge")), ([directory, inside]) =>
        this.#inDirectory(directory, (home, mirrored) =>
          tryEach(inside, (one) => {
            host.progress("Restoring", done++, steps.length, 0);
            if (one.action === "merge") return this.#merge(home, one);
            return one.action === "set-aside" || mirrored === null
              ? this.#setAside(home, mirrored, nameOf(one.path))
              : this.#bringBack(home, mirrored, one);
          }),
        ),
      );
    const linked = this.inventory.tree.files.filter(
      (one) => (one.sameFileAs !== null || one.isLinkedOutside) && within(one.path),
    );
    if (step.ok && linked.some(({ isLinkedOutside }) => isLinkedOutside))
      step = this.sync("copies that are back, before their originals are written over", steps);
    if (step.ok) step = tryEach(linked, (one) => this.#rejoin(one));
    // A directory goes only once its members' departure is durable.
    if (step.ok)
      step = tryEach(those("remove-if-empty"), ({ path }) => this.#syncBoth("a directory that was emptied", path));
    if (step.ok)
      step = tryEach(those("remove-if-empty"), ({ path }) =>
        this.#inDirectory(parentOf(path), (home) =>
          unless(root.removeIfEmpty(home, nameOf(path)), ["ENOTDIR", "EBUSY"], false),
        ),
      );
    if (step.ok) step = tryEach(those("mend"), (one) => this.#mend(one));
    const freezing = this.inventory.tree.files.filter(({ path, flags }) => flags && (within(path) || homes.has(path)));
    if (step.ok && freezing.length > 0) step = this.sync("moves, before a flag forbids them", steps);
    return step.ok ? tryEach(freezing, ({ path, flags = THAWED }) => this.#setFlags(path, flags)) : step;
  }

  #syncBoth(purpose: string, path: RootedPath): Outcome<unknown> {
    return this.#inDirectory(path, (home, mirrored) => {
      const synced = this.work.root.syncIfWritable(purpose, home);
      return synced.ok ? this.work.root.sync(purpose, mirrored) : synced;
    });
  }

  /** Every directory, since a killed owner may have changed any. `files` may have been written again by the installer. */
  sync(purpose: string, steps: readonly GuardStep[], files: readonly RootedPath[] = []): Outcome<void> {
    const { root } = this.work;
    const known = this.inventory.tree.files.filter(({ type }) => type === "directory").map(({ path }) => path);
    const directories = new Set([ROOT, ...known, ...steps.map(({ path }) => parentOf(path))]);
    if (directories.size + files.length > MAX_SINGLE_SYNCS) return root.syncFileSystem(purpose, this.claim);
    let step = tryEach(files, (path) =>
      this.#inDirectory(parentOf(path), (home) => {
        const opened = unless(home.open(nameOf(path), "read"), ["ENOENT", "ELOOP"], null);
        using file = opened.ok ? opened.value : null;
        return opened.ok ? root.sync("a guarded file that was written again", file) : opened;
      }),
    );
    if (step.ok) step = tryEach(directories, (path) => this.#syncBoth(purpose, path));
    return step.ok ? root.sync(purpose, this.claim) : step;
  }
}
