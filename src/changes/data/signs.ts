/** Telling data from program among a product's own files. It writes nothing. */

import type { FoundData, Sign } from "../../../journal/data.js";
import { companionsOf, databaseOf } from "../../../journal/data.js";
import { groupBy, groupByParent } from "../../base/group.js";
import { INSTALL_BY_HAND_MS } from "../../base/limits.js";
import { once } from "../../base/once.js";
import type { FileName, RootedPath } from "../../base/path.js";
import { ancestorsOf, coveredBy, isInside, parentOf } from "../../base/path.js";
import { ok } from "../../base/result.js";
import type { Directory } from "../../disk/directory.js";
import type { FileId, Mtime, Stat } from "../../disk/disk.js";
import { fileIdOf } from "../../disk/disk.js";
import type { Root } from "../../disk/root.js";
import { EXECUTABLE } from "../../jobs/cron/runs.js";
import { isCompiled } from "../../jobs/reader.js";
import type { ListedFile } from "../guard/listing.js";
import { isDatabase } from "./sqlite.js";

/** What the last install of a NAME has on record. */
export type LastInstall = {
  /** In milliseconds since 1970. */
  readonly sealedAt: number;
  readonly left: ReadonlySet<RootedPath>;
  readonly data: readonly FoundData[];
};

export type Clues = {
  readonly open: ReadonlySet<FileId>;
  /** Those that some writer reads too, as a store does and a log does not. */
  readonly stores: ReadonlySet<FileId>;
  readonly accounts: ReadonlySet<number>;
  /** What the units run. */
  readonly programs: ReadonlySet<RootedPath>;
  readonly last: LastInstall | null;
  /** Whatever has changed since then is the service's work, whoever owns it. */
  readonly writtenSince: number;
  /** When the service that runs now was started. */
  readonly runningSince: () => number | null;
};

const SOURCE = /\.(?:py|js|[cm]js|ts|rb|php|pl|pm|lua|sh|jar|war|class|beam|dll|node|so(?:\.\d+)*)$/;

export const millisecondsOf = ([seconds, nanoseconds]: Mtime): number => seconds * 1000 + nanoseconds / 1e6;

/** Settings are in /etc, or in an account's `.config`. */
export const isAmongSettings = (path: RootedPath): boolean => isInside(path, "/etc") || path.includes("/.config/");

/** Source, settings and what Python makes of its source are never data merely because of who wrote them, or when. */
export function mayBeWritten(path: RootedPath): boolean {
  return !SOURCE.test(path) && !isAmongSettings(path) && !path.includes("/__pycache__/");
}

/** One target or guard, with all that is in it. */
class ProductTree {
  readonly #files: ReadonlyMap<RootedPath, Stat>;
  readonly #inside: ReadonlyMap<RootedPath, readonly ListedFile[]>;
  readonly #known: ReadonlyMap<RootedPath, Sign>;
  readonly #programs = new Map<RootedPath, boolean>();
  readonly #installedIn = once(
    () =>
      new Set([...(this.clues.last?.left ?? [])].filter((path) => this.#files.get(path)?.size).flatMap(ancestorsOf)),
  );
  readonly #since = once(() => this.clues.last?.sealedAt ?? this.#installedByHandAt());

  constructor(
    private readonly root: Root,
    private readonly top: ListedFile,
    private readonly all: readonly ListedFile[],
    private readonly clues: Clues,
  ) {
    this.#files = new Map(all.map(({ path, stat }) => [path, stat]));
    this.#inside = groupByParent(all);
    this.#known = new Map(clues.last?.data.map(({ path, why }) => [path, why]));
  }

  #read(path: RootedPath, test: (directory: Directory, name: FileName) => boolean): boolean {
    const read = this.root.withParent(path, (directory, name) => ok(test(directory, name)));
    return read.ok && read.value === true;
  }

  /** Its mode alone says little, since many a product has had a `chmod -R 755`. */
  #isExecutable({ path, stat }: ListedFile): boolean {
    if (this.clues.programs.has(path)) return true;
    const start = Buffer.alloc(4);
    return (
      stat.type === "file" &&
      (stat.mode & EXECUTABLE) !== 0 &&
      this.#read(path, (directory, name) => directory.readStart(name, start).ok) &&
      (isCompiled(start) || start.toString("latin1", 0, 2) === "#!")
    );
  }

  /** It is the service's, and the tree is somebody else's. So the service made it, or was given it to write. */
  #isApart({ uid }: Stat): boolean {
    return uid !== this.root.domain.uid && uid !== this.top.stat.uid && this.clues.accounts.has(uid);
  }

  #holdsProgram(directory: RootedPath): boolean {
    const isProgram = (file: ListedFile): boolean =>
      file.stat.type === "directory"
        ? this.#holdsProgram(file.path)
        : (SOURCE.test(file.path) && !this.#isApart(file.stat)) || this.#isExecutable(file);
    const holds = this.#programs.get(directory) ?? (this.#inside.get(directory) ?? []).some(isProgram);
    this.#programs.set(directory, holds);
    return holds;
  }

  /** With no seal to go by, whatever is clearly newer than the program, or than the service's start, is taken to be written. */
  #installedByHandAt(): number {
    const programs = this.all.filter((file) => SOURCE.test(file.path) || this.#isExecutable(file));
    const newest = programs.reduce((time, { stat }) => Math.max(time, millisecondsOf(stat.ctime)), 0);
    const afterProgram = programs.length === 0 ? Number.POSITIVE_INFINITY : newest + INSTALL_BY_HAND_MS;
    return Math.min(afterProgram, Math.max(newest, this.clues.runningSince() ?? Number.POSITIVE_INFINITY));
  }

  #signOf(file: ListedFile): Sign | null {
    const { path, stat } = file;
    const { open, accounts, last } = this.clues;
    if (stat.type === "file" && open.has(fileIdOf(stat))) return "open";
    if (stat.type !== "file" || this.#known.has(path)) return this.#known.get(path) ?? null;
    if (file !== this.top && millisecondsOf(stat.mtime) >= this.clues.writtenSince && !this.#isExecutable(file))
      return "written";
    const isInstalled = last?.left.has(path) === true;
    const isNewer = (): boolean => millisecondsOf(stat.mtime) > this.#since();
    if (isInstalled && !isNewer() && !companionsOf(path).some((one) => this.#files.has(one))) return null;
    if (stat.size % 512 === 0 && this.#read(path, (directory, name) => isDatabase(directory, name, stat)))
      return "database";
    if (file === this.top || !accounts.has(stat.uid) || !mayBeWritten(path)) return null;
    // What the installer's own user has changed among an install's files is the administrator's edit.
    const isWritten = this.#isApart(stat) || (!(isInstalled && stat.uid === this.root.domain.uid) && isNewer());
    return isWritten && !this.#isExecutable(file) ? "written" : null;
  }

  /** A store has more files than are open at one time, so the whole directory counts, as far up as there is no program. */
  #setOf({ path, stat }: ListedFile, why: Sign): RootedPath {
    const { top, clues } = this;
    const isStore = why === "database" || clues.stores.has(fileIdOf(stat));
    const mayBeTop =
      !isAmongSettings(top.path) &&
      (isStore || (top.stat.uid !== this.root.domain.uid && clues.accounts.has(top.stat.uid)));
    const database = databaseOf(path);
    let set = database !== null && this.#files.has(database) ? database : path;
    for (const above of ancestorsOf(path)) {
      if (!this.#files.has(above) || (above === top.path && !mayBeTop)) break;
      if (this.#holdsProgram(above) || ((why !== "open" || above === top.path) && this.#installedIn().has(above)))
        break;
      set = above;
    }
    return set;
  }

  data(): FoundData[] {
    return this.all.flatMap((file) => {
      const why = this.#signOf(file);
      return why === null ? [] : [{ path: this.#setOf(file, why), why }];
    });
  }
}

/** `files` are those of the targets and guards, parents first. The same set may be given many times. */
export function dataAmong(root: Root, files: readonly ListedFile[], clues: Clues): FoundData[] {
  const own = files.filter(({ guard }) => guard !== null && guard.unit === null);
  const paths = new Set(own.map(({ path }) => path));
  const tops = new Set(own.map(({ path }) => path).filter((path) => !paths.has(parentOf(path))));
  const trees = groupBy(own, ({ path }) => coveredBy(tops, path));
  return [...trees.values()].flatMap((all) => new ProductTree(root, all[0] as ListedFile, all, clues).data());
}
