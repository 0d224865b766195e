/** Which package a file belongs to. Each database is read once, however many paths are asked about. */

import { fromBinary, toBinary } from "../../base/bytes.js";
import type { RootedPath } from "../../base/path.js";
import { err, type Outcome, ok } from "../../base/result.js";
import type { Root } from "../../disk/root.js";
import {
  apkPackages,
  type Details,
  type Diversion,
  dpkgDiversions,
  dpkgPackages,
  type Package,
  pacmanPackages,
} from "./databases.js";
import { MAX_SEARCHES_WITHOUT_INDEX } from "./limits.js";
import { Reader } from "./reader.js";
import { askRpm, rpmDatabase } from "./rpm.js";

export type Ownership = Pick<Package, "manager" | "name"> &
  Pick<Details, "installed" | "version"> & {
    readonly conffile: boolean;
    /** Everything that the package lists, as it spells it. */
    readonly files: () => string[];
  };

/** A package may spell a path with or without the /usr that it was merged into. The shortest comes first. */
function spellingsOf(path: string): string[] {
  return /^\/usr\/(?:s?bin|lib\w*)\//.test(path) ? [path.slice("/usr".length), path] : [path];
}

export class Packages {
  readonly #packages: readonly Package[];
  readonly #diversions: readonly Diversion[];
  readonly #details = new Map<Package, Details>();
  readonly #owners = new Map<RootedPath, Ownership | null>();
  #index: Map<string, Package> | undefined;
  readonly #fromRpm = new Map<string, Package>();
  #rpmDatabase: string | undefined;
  /** The root has rpm's database, but rpm could not be asked. */
  rpmIsSilent = false;

  constructor(
    private readonly reader: Reader,
    private readonly rootPath: string,
  ) {
    this.#packages = [...dpkgPackages(reader), ...pacmanPackages(reader), ...apkPackages(reader)];
    this.#diversions = dpkgDiversions(reader);
    this.#rpmDatabase = rpmDatabase(reader);
  }

  #search(spellings: readonly string[], counts: (one: Package) => boolean = () => true): Package | undefined {
    const [shortest = ""] = spellings;
    const lists = ({ list }: Package): boolean => spellings.some((path) => `\n${list}\n`.includes(`\n${path}\n`));
    return this.#packages.find((one) => one.list.includes(shortest) && counts(one) && lists(one));
  }

  /** The package whose file is at a path, and the names that it may have listed it by. */
  #holder(spellings: readonly string[]): readonly [Package | undefined, readonly string[]] {
    for (const { from, to, by } of this.#diversions) {
      if (spellings.includes(from)) return [this.#search(spellings, ({ name }) => name === by), spellings];
      if (spellings.includes(to)) return [this.#search([from], ({ name }) => name !== by), [from]];
    }
    const lookUp = (index: ReadonlyMap<string, Package>): Package | undefined =>
      spellings.map((path) => index.get(path)).find((one) => one !== undefined);
    return [(this.#index ? lookUp(this.#index) : this.#search(spellings)) ?? lookUp(this.#fromRpm), spellings];
  }

  #ownership(path: RootedPath): Ownership | null {
    const [holder, listedAs] = this.#holder(spellingsOf(toBinary(path)));
    if (holder === undefined) return null;
    const details = this.#details.get(holder) ?? holder.details();
    this.#details.set(holder, details);
    const { manager, name, list } = holder;
    const { installed, version, conffiles } = details;
    const conffile = listedAs.some((spelling) => conffiles.has(spelling));
    return { manager, name, installed, version, conffile, files: () => fromBinary(list).split("\n") };
  }

  /** Asking about many paths at once spares running rpm for each. */
  learn(paths: readonly RootedPath[]): void {
    const fresh = paths.filter((path) => !this.#owners.has(path));
    if (fresh.length > 0 && this.#rpmDatabase !== undefined && !this.rpmIsSilent) {
      const answer = askRpm(this.reader.root.uid, this.rootPath, this.#rpmDatabase, fresh.flatMap(spellingsOf));
      this.rpmIsSilent = answer === null;
      addTo(this.#fromRpm, answer ?? []);
    }
    if (this.#owners.size + fresh.length > MAX_SEARCHES_WITHOUT_INDEX) this.#index ??= addTo(new Map(), this.#packages);
    if (this.#packages.length + this.#fromRpm.size === 0 && this.#rpmDatabase === undefined) return;
    for (const path of fresh) this.#owners.set(path, this.#ownership(path));
  }

  /** `path` is resolved, and need not exist. */
  ownerOf(path: RootedPath): Ownership | null {
    if (!this.#owners.has(path)) this.learn([path]);
    return this.#owners.get(path) ?? null;
  }

  ownersOf(paths: readonly RootedPath[]): Map<RootedPath, Ownership> {
    this.learn(paths);
    const owners = new Map<RootedPath, Ownership>();
    for (const path of paths) {
      const owner = this.#owners.get(path);
      if (owner != null) owners.set(path, owner);
    }
    return owners;
  }
}

/** Of several packages that list one path, as they do a directory, the first is kept. */
function addTo(index: Map<string, Package>, packages: readonly Package[]): Map<string, Package> {
  for (const one of packages.toReversed()) for (const path of one.list.split("\n")) index.set(path, one);
  return index;
}

export function ownersOf(
  root: Root,
  rootPath: string,
  paths: readonly RootedPath[],
): Outcome<Map<RootedPath, Ownership>> {
  const reader = new Reader(root);
  const owners = new Packages(reader, rootPath).ownersOf(paths);
  const gap = reader.gaps.find(({ is }) => is !== "closed");
  return gap === undefined ? ok(owners) : err(gap.problem);
}
