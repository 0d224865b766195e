/** Which package a file belongs to. Each database is read once, however many paths are asked about. */

import { fromBinary, toBinary } from "../base/bytes.js";
import type { RootedPath } from "../base/path.js";
import { escapedForPattern } from "../base/text.js";
import type { Root } from "../disk/root.js";
import { MAX_DIRECTORIES_SOUGHT, MAX_SEARCHES_WITHOUT_INDEX } from "../jobs/limits.js";
import { Reader } from "../jobs/reader.js";
import {
  apkPackages,
  type Details,
  type Diversion,
  dpkgDiversions,
  dpkgPackages,
  type Package,
  pacmanPackages,
} from "./databases.js";
import { askRpm, rpmDatabase } from "./rpm.js";

export type Ownership = Pick<Package, "manager" | "name"> &
  Pick<Details, "installed" | "version"> & {
    readonly conffile: boolean;
    /** What the package lists, as it spells it. If `only` some paths are asked about, some of it may be missing. */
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

/** Finds the lines of a list that lie in the directories of these paths. Null if those are too many. */
function patternFor(paths: readonly RootedPath[], diversions: readonly Diversion[]): RegExp | null {
  const spellings = new Set(paths.flatMap((path) => spellingsOf(toBinary(path))));
  const diverted = diversions.filter(({ to }) => spellings.has(to)).map(({ from }) => from);
  const directories = new Set([...spellings, ...diverted].map((path) => path.slice(0, path.lastIndexOf("/") + 1)));
  return directories.size > MAX_DIRECTORIES_SOUGHT
    ? null
    : new RegExp(`(?:^|\\n)(?:${[...directories].map(escapedForPattern).join("|")})[^/\\n]+(?![^\\n])`, "g");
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

  /** If `only` some paths will be asked about, less has to be kept. */
  constructor(
    private readonly reader: Reader,
    private readonly rootPath: string,
    only?: readonly RootedPath[],
  ) {
    this.#diversions = dpkgDiversions(reader);
    const wanted = only === undefined ? null : patternFor(only, this.#diversions);
    this.#packages = [...dpkgPackages(reader, wanted), ...pacmanPackages(reader), ...apkPackages(reader)];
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

/** For a few questions while no package changes. The `foreseen` paths are looked up along with the first, to spare a second reading. */
export class Owners {
  readonly reader: Reader;
  readonly #rootPath: string;
  readonly #known = new Map<RootedPath, Ownership | null>();

  constructor(
    { root, rootPath }: { readonly root: Root; readonly rootPath: string },
    private readonly foreseen: readonly RootedPath[] = [],
  ) {
    this.reader = new Reader(root);
    this.#rootPath = rootPath;
  }

  /** Of those `paths` that have one. They are resolved, and need not exist. */
  of(paths: readonly RootedPath[]): Map<RootedPath, Ownership> {
    if (paths.some((path) => !this.#known.has(path))) {
      const asked = [...new Set([...paths, ...this.foreseen])];
      const packages = new Packages(this.reader, this.#rootPath, asked);
      packages.learn(asked);
      for (const path of asked) this.#known.set(path, packages.ownerOf(path));
    }
    const owners = new Map<RootedPath, Ownership>();
    for (const path of paths) {
      const owner = this.#known.get(path);
      if (owner) owners.set(path, owner);
    }
    return owners;
  }
}
