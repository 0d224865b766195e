/** Which package a file belongs to. Each database is read once, however many paths are asked about. */

import { fromBinary, toBinary } from "../../base/bytes.js";
import { lastPart, type RootedPath } from "../../base/path.js";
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
import type { Reader } from "./reader.js";
import { askRpm, rpmDatabase } from "./rpm.js";

export type Ownership = Pick<Package, "manager" | "name"> &
  Pick<Details, "installed" | "version"> & {
    readonly conffile: boolean;
    /** Everything that the package lists, as it spells it. */
    readonly files: () => string[];
  };

/** A package may spell a path with or without the /usr that it was merged into. */
function spellingsOf(path: string): string[] {
  return /^\/usr\/(?:s?bin|lib\w*)\//.test(path) ? [path, path.slice("/usr".length)] : [path];
}

function search(packages: readonly Package[], spellings: readonly string[]): Package | undefined {
  const isIn = (list: string, path: string): boolean => list.includes(path) && `\n${list}\n`.includes(`\n${path}\n`);
  return packages.find(({ list }) => spellings.some((path) => isIn(list, path)));
}

/** Of several packages that list one path, as they do a directory, the first is kept. */
function addTo(index: Map<string, Package>, packages: readonly Package[]): Map<string, Package> {
  for (const one of packages.toReversed()) for (const path of one.list.split("\n")) index.set(path, one);
  return index;
}

/** The file names that a list must hold to matter for these paths. */
function namesFor(paths: readonly RootedPath[], diversions: readonly Diversion[]): Buffer[] {
  const names = new Set(paths.map((path) => toBinary(lastPart(path))));
  for (const { from, to } of diversions) if (names.has(lastPart(to))) names.add(lastPart(from));
  return [...names].map((name) => Buffer.from(name, "latin1"));
}

export class Packages {
  readonly #packages: readonly Package[];
  readonly #diversions: readonly Diversion[];
  readonly #rpmDatabase: string | undefined;
  readonly #fromRpm = new Map<string, Package>();
  readonly #details = new Map<Package, Details>();
  readonly #owners = new Map<RootedPath, Ownership | null>();
  #index: Map<string, Package> | undefined;
  /** The root has rpm's database, but rpm could not be asked. */
  rpmIsSilent = false;

  /** If `only` a few paths will be asked about, less has to be kept. */
  constructor(
    private readonly reader: Reader,
    private readonly rootPath: string,
    only?: readonly RootedPath[],
  ) {
    this.#diversions = dpkgDiversions(reader);
    const names = only && only.length <= MAX_SEARCHES_WITHOUT_INDEX ? namesFor(only, this.#diversions) : null;
    this.#packages = [...dpkgPackages(reader, names), ...pacmanPackages(reader), ...apkPackages(reader)];
    this.#rpmDatabase = rpmDatabase(reader);
  }

  get isEmpty(): boolean {
    return this.#packages.length === 0 && this.#rpmDatabase === undefined;
  }

  /** The package whose file is at a path, and the names that it may have listed it by. */
  #holder(spellings: readonly string[]): readonly [Package | undefined, readonly string[]] {
    const diversion = this.#diversions.find(({ from, to }) => spellings.includes(from) || spellings.includes(to));
    if (diversion !== undefined) {
      const isDivertersOwn = spellings.includes(diversion.from);
      const listedAs = isDivertersOwn ? spellings : [diversion.from];
      const candidates = this.#packages.filter(({ name }) => (name === diversion.by) === isDivertersOwn);
      return [search(candidates, listedAs), listedAs];
    }
    const lookUp = (index: ReadonlyMap<string, Package>): Package | undefined =>
      spellings.map((path) => index.get(path)).find((one) => one !== undefined);
    return [
      (this.#index ? lookUp(this.#index) : search(this.#packages, spellings)) ?? lookUp(this.#fromRpm),
      spellings,
    ];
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
    if (this.isEmpty) return;
    const fresh = paths.filter((path) => !this.#owners.has(path));
    if (fresh.length > 0 && this.#rpmDatabase !== undefined && !this.rpmIsSilent) {
      const answer = askRpm(this.reader.root.uid, this.rootPath, this.#rpmDatabase, fresh.flatMap(spellingsOf));
      this.rpmIsSilent = answer === null;
      addTo(this.#fromRpm, answer ?? []);
    }
    if (this.#owners.size + fresh.length > MAX_SEARCHES_WITHOUT_INDEX) this.#index ??= addTo(new Map(), this.#packages);
    for (const path of fresh) this.#owners.set(path, this.#ownership(path));
  }

  /** `path` is resolved, and need not exist. */
  ownerOf(path: RootedPath): Ownership | null {
    if (!this.#owners.has(path)) this.learn([path]);
    return this.#owners.get(path) ?? null;
  }
}

/** The owners of those `paths` that have one. The paths are resolved, and need not exist. */
export function ownersOf(reader: Reader, rootPath: string, paths: readonly RootedPath[]): Map<RootedPath, Ownership> {
  const packages = new Packages(reader, rootPath, paths);
  packages.learn(paths);
  const owners = new Map<RootedPath, Ownership>();
  for (const path of packages.isEmpty ? [] : paths) {
    const owner = packages.ownerOf(path);
    if (owner !== null) owners.set(path, owner);
  }
  return owners;
}
