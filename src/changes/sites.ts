/**
 * A site is a directory that holds entries, together with its claim. The first few stay open for the
 * whole run, so a rollback finds them even if someone renames a directory above. The rest are opened
 * one at a time, which bounds the descriptors in use.
 */

import { CLAIM_MODE, type Claim, claimName, quadletSafeName } from "../../journal/claim.js";
import type { Intent } from "../../journal/store.js";
import { groupByParent } from "../base/group.js";
import { MAX_OPEN_CLAIMS } from "../base/limits.js";
import { ancestorsOf, type FileName, join, type RootedPath } from "../base/path.js";
import { errnoOf, expect, fail, type Outcome, ok, tryEach } from "../base/result.js";
import type { Directory } from "../disk/directory.js";
import type { Stat } from "../disk/disk.js";
import { isMissing, isUntrusted, type Root } from "../disk/root.js";
import type { WriteRoot } from "../disk/write-root.js";
import type { HeldMasks } from "./mask/held.js";
import { needsQuadletSafeName } from "./quadlet-names.js";

/** The directories belong to `Sites`, and are valid until it is next asked for a site. */
export type Site = {
  readonly parent: Directory | null;
  readonly claim: Directory | null;
  /** Something that is not our claim has its name. */
  readonly foreign: boolean;
  /** The directory is gone, and cannot be made again, because this is in the way of it. */
  readonly blockedAt?: RootedPath;
};

export type ClaimedSite = { readonly parent: Directory; readonly claim: Directory };

export class Sites implements Disposable {
  /** The names that a claim can have: the plain one, and the one that Quadlet skips. */
  readonly claimNames: readonly [FileName, FileName];
  /** For an undo: the masks that other transactions want too. */
  held: HeldMasks = new Map();
  /** The directories whose entries need a claim that Quadlet skips. */
  readonly #quadletSafe: ReadonlySet<RootedPath>;
  /** The name that each claim has been found under. */
  readonly #found = new Map<RootedPath, FileName>();
  readonly #open = new Map<RootedPath, Site>();
  #transient: RootedPath | null = null;

  /** With `strict`, a link anywhere in a recorded path is a failure rather than a way there. */
  constructor(
    readonly root: Root,
    readonly intent: Intent,
    private readonly strict = false,
  ) {
    const { id, entries } = intent.manifest;
    this.claimNames = [claimName(id), quadletSafeName(id)];
    this.#quadletSafe = new Set(groupByParent(entries.filter(needsQuadletSafeName)).keys());
  }

  /** The name that a directory's claim has, or is to get. */
  nameIn(directory: RootedPath): FileName {
    return this.#found.get(directory) ?? this.claimNames[this.#quadletSafe.has(directory) ? 1 : 0];
  }

  claimPath(directory: RootedPath): RootedPath {
    return join(directory, this.nameIn(directory));
  }

  /**
   * Inode numbers do not survive a reboot or a copy. What proves a claim is that nobody else could have
   * made it or can write to it. With an ACL, the group's bits are the most that any entry grants.
   */
  isOwn({ uid, mode }: Stat): Outcome<boolean> {
    if (mode & 0o022) return ok(false);
    if ([0, this.intent.owner, this.root.uid].includes(uid)) return ok(true);
    const top = this.root.top.describe();
    return top.ok ? ok(top.value.uid === uid) : top;
  }

  /** The first thing on the way to a missing directory that is there, but cannot be entered. */
  #missing(directory: RootedPath): Outcome<Site> {
    const site = { parent: null, claim: null, foreign: false };
    for (const path of this.strict ? [] : [...ancestorsOf(directory).reverse(), directory]) {
      const opened = this.root.openDirectory(path);
      if (!opened.ok && !isUntrusted(opened.error)) return opened;
      using entered = opened.ok ? opened.value : null;
      if (entered !== null) continue;
      const stat = this.root.withParent(path, (parent, name) => parent.stat(name));
      return stat.ok ? ok(stat.value === null ? site : { ...site, blockedAt: path }) : stat;
    }
    return ok(site);
  }

  /** It may have the other name: it is from a release that had only one, or the entry that needed one has gone back. */
  #openClaim(directory: RootedPath, parent: Directory): Outcome<Site> {
    this.#found.delete(directory);
    const other = this.claimNames[this.#quadletSafe.has(directory) ? 0 : 1];
    let opened = parent.openDirectory(this.nameIn(directory));
    if (!opened.ok && errnoOf(opened.error) === "ENOENT") {
      opened = parent.openDirectory(other);
      if (opened.ok || errnoOf(opened.error) !== "ENOENT") this.#found.set(directory, other);
    }
    if (!opened.ok)
      return isMissing(opened.error)
        ? ok({ parent, claim: null, foreign: errnoOf(opened.error) !== "ENOENT" })
        : opened;
    const stat = opened.value.describe();
    const own = stat.ok ? this.isOwn(stat.value) : stat;
    if (own.ok && own.value) return ok({ parent, claim: opened.value, foreign: false });
    opened.value[Symbol.dispose]();
    return own.ok ? ok({ parent, claim: null, foreign: true }) : own;
  }

  #remember(directory: RootedPath, parent: Directory | null): Outcome<Site> {
    const site = parent === null ? this.#missing(directory) : this.#openClaim(directory, parent);
    if (site.ok) this.#open.set(directory, site.value);
    else parent?.[Symbol.dispose]();
    return site;
  }

  at(directory: RootedPath): Outcome<Site> {
    const known = this.#open.get(directory);
    if (known !== undefined) return ok(known);
    if (this.#open.size >= MAX_OPEN_CLAIMS) {
      if (this.#transient !== null) this.forget(this.#transient);
      this.#transient = directory;
    }
    const parent = this.strict ? this.root.openResolved(directory) : this.root.openDirectory(directory);
    if (!parent.ok && !isMissing(parent.error) && !isUntrusted(parent.error)) return parent;
    return this.#remember(directory, parent.ok ? parent.value : null);
  }

  /** A site whose claim is known to exist. */
  claimed(directory: RootedPath): Outcome<ClaimedSite> {
    const site = this.at(directory);
    if (!site.ok) return site;
    const { parent, claim } = site.value;
    if (parent !== null && claim !== null) return site as Outcome<ClaimedSite>;
    return fail({ is: "entry-changed", path: parent === null ? directory : this.claimPath(directory) });
  }

  /** Makes the claim if it is missing, durably: an entry must never be moved into a directory that a power cut can take. */
  makeClaim(root: WriteRoot, purpose: string, directory: RootedPath): Outcome<ClaimedSite> {
    const site = this.at(directory);
    if (!site.ok) return site;
    const { parent, claim } = site.value;
    if (parent === null || claim !== null) return this.claimed(directory);
    const made = root.makeDirectory(parent, this.nameIn(directory), CLAIM_MODE);
    if (!made.ok) return made;
    this.#open.delete(directory);
    const reopened = this.#remember(directory, parent);
    const synced = reopened.ok ? root.sync(purpose, parent) : reopened;
    return synced.ok ? this.claimed(directory) : synced;
  }

  /** Calls `visit` for each claim in the journal, stopping at the first failure. */
  each(visit: (site: Site, claim: Claim) => Outcome<unknown>): Outcome<void> {
    return tryEach(this.intent.claims, (claim) => {
      const site = this.at(claim.directory);
      return site.ok ? visit(site.value, claim) : site;
    });
  }

  /** Makes every move into or out of a claim durable. */
  syncAll(root: WriteRoot, purpose: string): Outcome<void> {
    return this.each(({ parent, claim }) => root.sync(purpose, claim, parent));
  }

  recordOf(directory: RootedPath): Claim {
    return expect(
      this.intent.claims.find((claim) => claim.directory === directory),
      "every entry has a claim",
    );
  }

  forget(directory: RootedPath): void {
    const site = this.#open.get(directory);
    site?.claim?.[Symbol.dispose]();
    site?.parent?.[Symbol.dispose]();
    this.#open.delete(directory);
  }

  [Symbol.dispose](): void {
    for (const directory of [...this.#open.keys()]) this.forget(directory);
  }
}
