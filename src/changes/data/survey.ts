/** The data of a `run`: where it is, and where its copies would go. It writes nothing, so a preview is the same code. */

import type { FoundData } from "../../../journal/data.js";
import { databaseOf, SIGNS } from "../../../journal/data.js";
import { isVolatile } from "../../../recovery/guard.js";
import { groupBy } from "../../base/group.js";
import { CLOCK_TICK_MS } from "../../base/limits.js";
import type { UnitName } from "../../base/names.js";
import { templateOf } from "../../base/names.js";
import type { RootedPath } from "../../base/path.js";
import { ancestorsOf, coveredBy, isResolvedPath, parentOf, ROOT } from "../../base/path.js";
import type { Outcome, Problem } from "../../base/result.js";
import { codeOf, fail, ok } from "../../base/result.js";
import { compareText } from "../../base/text.js";
import type { FileId } from "../../disk/disk.js";
import { fileIdOf } from "../../disk/disk.js";
import { isClosed, type Root } from "../../disk/root.js";
import type { OpenFile, Writers } from "../../os/processes/writers.js";
import { reasonAgainst } from "../../survey/protected.js";
import type { ClaimHome, ClaimHomes } from "../guard/claims.js";
import type { ListedFile } from "../guard/listing.js";
import { listData, membersIn, OpenFiles } from "./listing.js";
import type { LastInstall } from "./signs.js";
import { dataAmong } from "./signs.js";
import { isDatabase, schemaOf } from "./sqlite.js";

export type DataRequest = {
  readonly writers: Writers;
  readonly last: LastInstall | null;
  /** When the first survey began, and whether an attempt has failed since because a directory changed as its service stopped. */
  readonly surveyedAt: number;
  readonly writesAsItStops: boolean;
  /** When the first of these system services that is running was started. */
  readonly runningSince: (units: readonly UnitName[]) => number | null;
};

/** The product, as far as its data is concerned. */
export type DataOwner = {
  /** What the plan and the units name, resolved. */
  readonly declared: readonly FoundData[];
  /** Those of its targets and guards, without what is declared. */
  readonly files: readonly ListedFile[];
  readonly units: readonly UnitName[];
  readonly accounts: readonly number[];
  readonly programs: readonly RootedPath[];
  /** Its processes see the same paths as mothball does. */
  readonly isLive: boolean;
};

/** `claimHome` is its claim's. `isNeeded` says that it lies in the installer's way or was named, so there is no `run` without its copy. */
export type SurveyedData = FoundData & {
  readonly claimHome: ClaimHome;
  readonly files: readonly ListedFile[];
  readonly isNeeded: boolean;
  /** Its service may add files to it. Those would have no anchor if an installer deleted the set meanwhile. */
  readonly mayGrow: () => boolean;
};

export type DataSurvey = {
  readonly sets: readonly SurveyedData[];
  /** No copy of these can be made. */
  readonly uncopied: readonly (FoundData & { readonly cause: Problem })[];
};

/** Each path once, with its surest sign, and none that is inside another. */
function outermost(all: readonly FoundData[]): FoundData[] {
  const sorted = all.toSorted((a, b) => SIGNS.indexOf(b.why) - SIGNS.indexOf(a.why));
  const distinct = [...new Map(sorted.map((one) => [one.path, one])).values()];
  const paths = new Set(distinct.map(({ path }) => path));
  return distinct
    .filter(({ path }) => coveredBy(paths, parentOf(path)) === undefined && !paths.has(databaseOf(path) ?? ROOT))
    .sort((a, b) => compareText(a.path, b.path));
}

class DataFinder {
  readonly #open: OpenFiles;
  readonly #own: ReadonlySet<RootedPath>;
  readonly #units = new Map<number, UnitName | null>();

  constructor(
    private readonly root: Root,
    private readonly claimHomes: ClaimHomes,
    private readonly request: DataRequest,
    private readonly owner: DataOwner,
  ) {
    this.#open = new OpenFiles(request.writers);
    this.#own = new Set(owner.files.filter(({ guard }) => guard !== null).map(({ path }) => path));
  }

  #isProducts({ pid }: OpenFile): boolean {
    if (!this.#units.has(pid)) this.#units.set(pid, this.owner.isLive ? this.request.writers.unitOf(pid) : null);
    const unit = this.#units.get(pid) ?? null;
    return unit !== null && this.owner.units.some((name) => name === unit || name === templateOf(unit));
  }

  #isDatabaseAt(path: RootedPath, id: FileId): boolean {
    const found = this.root.withParent(path, (directory, name) => {
      const stat = directory.stat(name);
      return ok(
        stat.ok && stat.value !== null && fileIdOf(stat.value) === id && isDatabase(directory, name, stat.value),
      );
    });
    return found.ok && found.value === true;
  }

  /** Elsewhere only a database counts: of any other store, nobody can tell where it ends. A link that leads there stays too. */
  #outside(): FoundData[] {
    const open = (this.owner.units.length === 0 ? [] : this.#open.all())
      .filter((one) => this.#isProducts(one))
      .flatMap(({ path, id }) =>
        isResolvedPath(path) && !this.#own.has(path) && !isVolatile(path) ? [{ path, id }] : [],
      );
    const databases = open.filter(({ path, id }) => this.#isDatabaseAt(path, id));
    const ends = new Set([...open, ...this.owner.declared].flatMap(({ path }) => [path, ...ancestorsOf(path)]));
    const links = this.owner.files.filter(({ path, stat, guard }) => {
      const followed = ends.size > 0 && stat.type === "link" && guard?.path !== path ? this.root.follow(path) : null;
      const end = followed?.ok ? followed.value.hops.at(-1) : undefined;
      return guard !== null && end !== undefined && ends.has(end) && !this.#own.has(end);
    });
    return [...databases, ...links].map(({ path }) => ({ path, why: "open" }));
  }

  find(): FoundData[] {
    const { declared, files, accounts, units } = this.owner;
    const open = this.#own.size === 0 ? [] : this.#open.all();
    const clues = {
      open: new Set(open.map(({ id }) => id)),
      stores: new Set(open.filter(({ onlyWrites }) => !onlyWrites).map(({ id }) => id)),
      accounts: new Set(accounts),
      programs: new Set(this.owner.programs),
      last: this.request.last,
      writtenSince: this.request.writesAsItStops ? this.request.surveyedAt - CLOCK_TICK_MS : Number.POSITIVE_INFINITY,
      runningSince: () => this.request.runningSince(units),
    };
    return outermost([...declared, ...dataAmong(this.root, files, clues), ...this.#outside()]);
  }

  /** A set that somebody else writes is never rewound. So their log or database does not count with the files around it. */
  #apartFromOthers(set: SurveyedData): SurveyedData[] {
    const isOthers = ({ path, stat }: ListedFile): boolean =>
      this.#open.of(stat).some((one) => !this.#isProducts(one) && (one.onlyWrites || this.#isDatabaseAt(path, one.id)));
    const around = new Set(set.files.filter(isOthers).flatMap(({ path }) => ancestorsOf(path)));
    if (!around.has(set.path)) return [set];
    const parts = outermost(
      set.files
        .filter(({ path }) => around.has(parentOf(path)) && !around.has(path))
        .map(({ path }) => ({ ...set, path })),
    );
    const paths = new Set(parts.map(({ path }) => path));
    const files = groupBy(set.files, ({ path }) => coveredBy(paths, path) ?? databaseOf(path));
    return parts.map(({ path }) => ({
      ...set,
      path,
      files: files.get(path) ?? [],
      mayGrow: () => this.#mayGrow(files.get(path) ?? []),
    }));
  }

  /** Nothing suggests it if every file is open, or is a database that is written in place. */
  #mayGrow(files: readonly ListedFile[]): boolean {
    const holding = new Set(files.map(({ path }) => parentOf(path)));
    const isInPlace = (path: RootedPath): boolean => {
      const schema = this.root.withParent(path, schemaOf);
      return schema.ok && schema.value?.hasLog === false;
    };
    return files.some(({ path, stat }) =>
      stat.type === "directory"
        ? !holding.has(path)
        : stat.type === "file" && this.#open.of(stat).length === 0 && databaseOf(path) === null && !isInPlace(path),
    );
  }

  isNeeded({ path, why }: FoundData): boolean {
    return why === "named" || this.#own.has(path) || this.#own.has(parentOf(path));
  }

  /** A directory may be a mount point: only what is in it ever moves. */
  place(found: FoundData): Outcome<SurveyedData[]> {
    const { root, claimHomes } = this;
    const { path } = found;
    const [state, stat] = [
      claimHomes.of(root.domain.state),
      root.withParent(path, (parent, name) => parent.stat(name)),
    ];
    if (!state.ok || !stat.ok) return state.ok ? (stat as Outcome<never>) : state;
    const why = reasonAgainst(path, stat.value?.type ?? null, state.value.path);
    if (why !== null) return fail({ is: "protected-path/data", path, why });
    const around = claimHomes.of(stat.value?.type === "directory" ? path : parentOf(path));
    const claimHome = around.ok ? claimHomes.claimFor(around.value) : around;
    if (!claimHome.ok || claimHome.value === null) return claimHome.ok ? ok([]) : claimHome;
    const listing = listData(root, path, claimHome.value.stat);
    if (!listing.ok) return listing;
    const set = {
      ...found,
      claimHome: claimHome.value,
      files: membersIn(listing.value),
      isNeeded: this.isNeeded(found),
      mayGrow: () => this.#mayGrow(membersIn(listing.value)),
    };
    return ok(this.#apartFromOthers(set));
  }
}

export function surveyData(
  root: Root,
  claimHomes: ClaimHomes,
  request: DataRequest,
  owner: DataOwner,
): Outcome<DataSurvey> {
  const finder = new DataFinder(root, claimHomes, request, owner);
  const [sets, uncopied] = [[] as SurveyedData[][], [] as DataSurvey["uncopied"][number][]];
  for (const found of finder.find()) {
    const placed = finder.place(found);
    if (placed.ok) sets.push(placed.value);
    else if (finder.isNeeded(found) || (codeOf(placed.error) === "io-error" && !isClosed(placed.error))) return placed;
    else uncopied.push({ ...found, cause: placed.error });
  }
  return ok({ sets: sets.flat(), uncopied });
}
