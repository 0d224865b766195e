/**
 * The installer of a rollback. Like any other it deletes and writes in place, and syncs nothing: every path is guarded, so a
 * crash is undone, and the seal makes it all durable.
 */

import { bytesOf } from "../../base/bytes.js";
import type { FileName, RootedPath } from "../../base/path.js";
import { ancestorsOf, nameOf, parentOf } from "../../base/path.js";
import type { Outcome } from "../../base/result.js";
import { errnoOf, fail, OK, ok, tryEach } from "../../base/result.js";
import { copyContent } from "../../disk/content.js";
import type { Directory } from "../../disk/directory.js";
import { setFlagsAt, THAWED, thawing } from "../../disk/flags.js";
import { unless } from "../../disk/handle.js";
import { attributesOf, setMetadata } from "../../disk/metadata.js";
import { type Root, unlessMissing } from "../../disk/root.js";
import type { WriteRoot } from "../../disk/write-root.js";
import type { Host } from "../../os/host.js";
import { contentAt } from "../guard/evidence.js";
import type { KeptContent } from "./content.js";
import type { FileChange, VersionFile, VersionFiles } from "./files.js";

/** `text` is for a shared file that others have changed too. */
export type Replacement = FileChange & { readonly text?: string };

export class PutInPlace {
  /** The first of the names that one file had. */
  readonly #written = new Map<RootedPath, RootedPath>();

  /** `files` has the directories on the way. */
  constructor(
    private readonly root: WriteRoot,
    private readonly reader: Root,
    private readonly host: Host,
    private readonly content: KeptContent,
    private readonly version: number,
    private readonly files: VersionFiles,
  ) {}

  #at(path: RootedPath, step: (parent: Directory, name: FileName) => Outcome<unknown>): Outcome<unknown> {
    const opened = this.reader.openResolved(parentOf(path));
    using parent = opened.ok ? opened.value : null;
    return parent === null ? opened : thawing(this.root, parent, nameOf(path), () => step(parent, nameOf(path)));
  }

  #setRights({ path, type, extended, ...rights }: VersionFile, isNew: boolean): Outcome<unknown> {
    const { root } = this;
    return this.#at(path, (parent, name) => {
      if (type === "link") return root.setOwner(parent, name, rights);
      const opened = type === "file" ? parent.open(name, "read") : parent.openDirectory(name);
      if (!opened.ok) return opened;
      using file = opened.value;
      const [stat, attributes] = [file.describe(), extended === null ? attributesOf(file) : ok(extended)];
      if (!stat.ok || !attributes.ok) return stat.ok ? attributes : stat;
      return setMetadata(root, file, { ...rights, mtime: isNew ? rights.mtime : stat.value.mtime }, attributes.value);
    });
  }

  #writeFile(parent: Directory, name: FileName, to: VersionFile, text: string | undefined): Outcome<unknown> {
    const { root } = this;
    const first = this.#written.get(to.sameFileAs ?? to.path);
    if (first !== undefined) return this.#at(first, (from, own) => root.link(from, own, parent, name));
    const created = root.create(parent, name, bytesOf(text ?? ""));
    if (!created.ok) return created;
    using file = created.value;
    this.#written.set(to.sameFileAs ?? to.path, to.path);
    if (text !== undefined) return OK;
    return this.content.use(to, this.version, (content, stat) => {
      const copied = copyContent(root, content, file, stat);
      return copied.ok && copied.value === null ? contentAt(parent, name) : copied;
    });
  }

  #makeWayTo(path: RootedPath): Outcome<void> {
    const ways = ancestorsOf(path)
      .reverse()
      .flatMap((above) => this.files.get(above) ?? []);
    return tryEach(ways, (way) => {
      const made = this.#at(way.path, (parent, name) => this.root.makeDirectory(parent, name));
      return made.ok ? this.#setRights(way, false) : unless(made, ["EEXIST"], undefined);
    });
  }

  #add(to: VersionFile, text: string | undefined): Outcome<unknown> {
    const { root } = this;
    const add = (): Outcome<unknown> =>
      this.#at(to.path, (parent, name) => {
        if (to.type === "directory") return unless(root.makeDirectory(parent, name), ["EEXIST"], undefined);
        return to.type === "file"
          ? this.#writeFile(parent, name, to, text)
          : root.makeSymlink(parent, name, to.target ?? "");
      });
    const added = add();
    const made = !added.ok && errnoOf(added.error) === "ENOENT" ? this.#makeWayTo(to.path) : null;
    return made === null ? added : made.ok ? add() : made;
  }

  /** A directory that still holds somebody's file stays. */
  #remove({ path, type }: VersionFile): Outcome<unknown> {
    const removed = this.#at(path, (parent, name) =>
      type === "directory" ? this.root.removeIfEmpty(parent, name) : this.root.remove(parent, name),
    );
    return unlessMissing(removed);
  }

  /** `changes` have parents first. */
  apply(changes: readonly Replacement[]): Outcome<void> {
    const whole = changes.filter(({ is }) => is !== "rights");
    let done = 0;
    let step = tryEach(whole.toReversed(), ({ from }) => (from === null ? OK : this.#remove(from)));
    if (step.ok)
      step = tryEach(whole, ({ to, text }) => {
        this.host.progress("Restoring", done++, whole.length, to?.size ?? 0);
        return this.host.signalled() ? fail({ is: "signalled/run" }) : to === null ? OK : this.#add(to, text);
      });
    // A directory's own come last, since they may forbid the rest.
    if (step.ok)
      step = tryEach(changes.toReversed(), ({ to, is, text }) =>
        to === null ? OK : this.#setRights(to, is !== "rights" && text === undefined),
      );
    const frozen = changes.toReversed().flatMap(({ to }) => (to?.flags ? [to] : []));
    return step.ok
      ? tryEach(frozen, ({ path, flags = THAWED }) =>
          this.#at(path, (parent, name) => setFlagsAt(this.root, parent, name, flags)),
        )
      : step;
  }
}
