/** Exactly what a `run` would guard, and whether that can be done. It writes nothing, so a preview is the same code. */

import type { Claim } from "../../../journal/claim.js";
import type { DataPath, FoundData } from "../../../journal/data.js";
import { pathsOfData } from "../../../journal/data.js";
import { isUserId } from "../../../journal/formats/shape.js";
import type { Guard } from "../../../journal/guard.js";
import type { Entry } from "../../../journal/manifest.js";
import { isPlace, sparesPackages } from "../../../recovery/guard.js";
import { groupBy } from "../../base/group.js";
import { COPY_AHEAD_BYTES, MAX_SINGLE_SYNCS } from "../../base/limits.js";
import { coveredBy, isResolvedPath, join, nameOf, parentOf, ROOT, type RootedPath } from "../../base/path.js";
import type { Problem } from "../../base/problems/catalogue.js";
import { codeOf, errnoOf, fail, OK, type Outcome, ok, tryEach, tryMap } from "../../base/result.js";
import type { GuardedUnit, Predecessor } from "../../base/units.js";
import { namesOf } from "../../base/units.js";
import type { Stat } from "../../disk/disk.js";
import { fileIdOf } from "../../disk/disk.js";
import { THAWED } from "../../disk/flags.js";
import { isClosed, type Root } from "../../disk/root.js";
import { OtherUnits } from "../../jobs/units/other-units.js";
import { checkOwned, refuseForeign } from "../../survey/foreign.js";
import { reasonAgainst } from "../../survey/protected.js";
import { accountsIn } from "../../units/accounts.js";
import type { DataSurvey, SurveyedData } from "../data/survey.js";
import { surveyData } from "../data/survey.js";
import { aroundData } from "../park/around-data.js";
import type { Changes, Surveying } from "../survey.js";
import { type ClaimHome, ClaimHomes } from "./claims.js";
import { type ListedFile, listGuarded } from "./listing.js";
import { AT_JOBS } from "./places.js";
import { GuardedReach } from "./reach.js";
import type { GuardRequest } from "./request.js";
import { type WantedGuard, WantedGuards } from "./wanted.js";

export type GuardSurvey = {
  readonly guards: readonly Guard[];
  readonly data: readonly DataPath[];
  readonly accounts: readonly number[];
  /** The retirement's, without the data. */
  readonly entries: readonly Entry[];
  readonly claims: readonly Claim[];
  readonly units: readonly GuardedUnit[];
  readonly predecessors: readonly Predecessor[];
  /** The version in service is stopped before COMMAND. `stopsFor` says why, unless that was asked for or something is retired. */
  readonly pauses: boolean;
  readonly stopsFor: Problem | null;
  /** Any unit that runs from the guarded paths is stopped whenever the successors are. */
  readonly stopsAll: boolean;
  /** So much is copied that it pays to begin while the service runs. */
  readonly copiesAhead: { readonly guards: boolean; readonly data: boolean };
  /** Some file of the product's is there already. */
  readonly hasFiles: boolean;
  /** The copies will be synced with their whole file system. */
  readonly isLarge: boolean;
};

export const NO_GUARDS: Omit<GuardSurvey, "entries"> = {
  guards: [],
  data: [],
  accounts: [],
  stopsFor: null,
  stopsAll: false,
  copiesAhead: { guards: false, data: false },
  hasFiles: false,
  claims: [],
  units: [],
  predecessors: [],
  pauses: false,
  isLarge: false,
};

type Placed = { readonly guard: Guard; readonly claimHome: ClaimHome };

/** The paths that the other kinds of change look after. A shared file is guarded as they leave it. */
export function exemptIn({
  entries,
  data,
}: {
  readonly entries: readonly Entry[];
  readonly data: readonly FoundData[];
}): Set<RootedPath> {
  return new Set([
    ...entries.filter(({ kind }) => kind !== "lines").map(({ path }) => path),
    ...pathsOfData(data),
    ...AT_JOBS,
  ]);
}

function statAt(root: Root, path: RootedPath): Outcome<Stat | null> {
  return root.withParent(path, (parent, name) => parent.stat(name));
}

function isClosedTo({ domain }: Root, { writable }: ClaimHome): boolean {
  return domain.home !== null && !writable.ok && errnoOf(writable.error) === "EACCES";
}

function locate(root: Root, claimHomes: ClaimHomes, wanted: WantedGuard): Outcome<Placed | null> {
  const { path: given, reason } = wanted;
  const state = claimHomes.of(root.domain.state);
  if (!state.ok) return state;
  // A place's directory may be a mount point, or a link to anywhere.
  const isDirectory = reason === "place" || given === root.domain.spool;
  const around = claimHomes.of(isDirectory ? given : parentOf(given));
  if (!around.ok) return around;
  const path = isDirectory || given === ROOT ? around.value.path : join(around.value.path, nameOf(given));
  const stat = isPlace(reason) || reason === "unit" ? ok(null) : statAt(root, path);
  if (!stat.ok) return stat;
  const why = reasonAgainst(path, stat.value?.type ?? null, state.value.path);
  if (why !== null && !(isPlace(reason) && why === "shared")) return fail({ is: "protected-path/guard", path, why });
  if (!isResolvedPath(path)) return fail({ is: "limit-exceeded/path", path });
  const claim = claimHomes.claimFor(around.value);
  if (!claim.ok) return claim;
  // COMMAND could mount it for writing. But a line may well list old paths that are absent, and programs lie in a read-only /usr.
  const isNeeded = !wanted.optional && (reason === "named" || (reason === "target" && stat.value !== null));
  // What is in an account's own directory can go back wherever that is.
  if (isClosedTo(root, around.value) && !(stat.value?.type === "directory" && stat.value.uid === root.uid))
    return isNeeded ? refuseForeign(root, path) : ok(null);
  if (claim.value === null) return isNeeded ? fail({ is: "not-guarded/read-only", path }) : ok(null);
  return ok({ guard: { ...wanted, path, claim: claim.value.path }, claimHome: claim.value });
}

/** Null for what cannot be guarded, unless it was asked for. */
function place(root: Root, claimHomes: ClaimHomes, wanted: WantedGuard): Outcome<Placed | null> {
  const placed = locate(root, claimHomes, wanted);
  if (
    placed.ok ||
    placed.error.is === "not-guarded/read-only" ||
    placed.error.is === "protected-path/foreign" ||
    (wanted.reason === "named" && !wanted.optional)
  )
    return placed;
  return isClosed(placed.error) || codeOf(placed.error) !== "io-error" ? ok(null) : placed;
}

/** Where a copy may share its original's blocks, only making it can tell. */
function checkRoom(root: Root, { nearest }: ClaimHome, files: readonly ListedFile[]): Outcome<void> {
  const distinct = new Map(
    files.filter(({ guard }) => guard !== null).map(({ stat }) => [fileIdOf(stat), stat.allocated]),
  );
  const needed = [...distinct.values()].reduce((sum, bytes) => sum + bytes, 0);
  const opened = root.openResolved(nearest);
  if (!opened.ok) return opened;
  using directory = opened.value;
  const free = directory.freeBytes();
  if (!free.ok || needed <= free.value) return free.ok ? OK : free;
  const mayShare = directory.mayShare();
  if (!mayShare.ok || mayShare.value) return mayShare.ok ? OK : mayShare;
  return fail({
    is: "no-room",
    path: files.find(({ guard }) => guard !== null)?.path ?? nearest,
    needed,
    free: free.value,
  });
}

function claimAt(root: Root, { path, nearest, stat }: ClaimHome): Outcome<Claim> {
  const mountPoint = root.mountPointOf(nearest);
  const { mode, uid, gid } = stat;
  return mountPoint.ok ? ok({ directory: path, mountPoint: mountPoint.value, mode, uid, gid }) : mountPoint;
}

type OnOneDisk = { readonly claimHome: ClaimHome; readonly files: readonly ListedFile[] };

/** The targets and what was named, for each claim. The rest is small, and which of it is copied depends on the packages. */
function listOwn(root: Root, placed: readonly Placed[], exempt: ReadonlySet<RootedPath>): Outcome<OnOneDisk[]> {
  return tryMap(groupBy(placed, ({ guard }) => guard.claim).values(), (group) => {
    const { claimHome } = group[0] as Placed;
    const own = group
      .map(({ guard }) => guard)
      .filter(({ reason, path }) => !sparesPackages(reason) && coveredBy(exempt, path) === undefined);
    const listing = listGuarded(root, new GuardedReach(own, exempt), claimHome.stat);
    return listing.ok ? ok({ claimHome, files: listing.value.files }) : listing;
  });
}

function uidsOf(root: Root, users: ReadonlySet<string>): Outcome<number[]> {
  const accounts = [...users].some((user) => !/^\d+$/.test(user)) ? accountsIn(root) : ok([]);
  if (!accounts.ok) return accounts;
  const uids = [...users].map((user) => accounts.value.find(({ name }) => name === user)?.uid ?? Number(user));
  return ok([...new Set(uids)].filter(isUserId));
}

/** Data that is out of the installer's way does without a copy that there is no room for. */
function withRoom(root: Root, own: readonly OnOneDisk[], { sets, uncopied }: DataSurvey): Outcome<DataSurvey> {
  const crowded: DataSurvey["uncopied"][number][] = [];
  const checked = tryEach(groupBy([...own, ...sets], ({ claimHome }) => claimHome.path).values(), (all) => {
    const spare = sets.filter((set) => all.includes(set) && !set.isNeeded);
    const roomFor = (some: readonly OnOneDisk[]): Outcome<void> =>
      some[0] === undefined
        ? OK
        : checkRoom(
            root,
            some[0].claimHome,
            some.flatMap(({ files }) => files),
          );
    const room = roomFor(all);
    if (room.ok || room.error.is !== "no-room" || spare.length === 0) return room;
    const { error } = room;
    crowded.push(...spare.map(({ path, why }) => ({ path, why, cause: { ...error, path } })));
    return roomFor(all.filter((one) => !spare.some((set) => set === one)));
  });
  const copied = sets.filter((set) => !crowded.some(({ path }) => path === set.path));
  return checked.ok ? ok({ sets: copied, uncopied: [...uncopied, ...crowded] }) : checked;
}

/** Where the data would not be safe with the version in service running during COMMAND. */
function reasonToStop(
  { restless }: GuardRequest,
  guards: readonly Guard[],
  sets: readonly SurveyedData[],
): Problem | null {
  if (restless !== null) return { is: "stopped-first/restless", path: restless };
  const own = new Set(guards.filter(({ reason }) => !sparesPackages(reason)).map(({ path }) => path));
  const exposed = sets.find(
    ({ path, why, mayGrow }) => why !== "cache" && coveredBy(own, path) !== undefined && mayGrow(),
  );
  return exposed === undefined
    ? null
    : { is: "stopped-first", path: exposed.path, inside: coveredBy(own, exposed.path) ?? exposed.path };
}

const isMuch = (all: readonly OnOneDisk[]): boolean =>
  all.flatMap(({ files }) => files).reduce((sum, { stat }) => sum + stat.allocated, 0) > COPY_AHEAD_BYTES;

export function surveyGuards(surveying: Surveying, request: GuardRequest, changes: Changes): Outcome<GuardSurvey> {
  const { root, warnings } = surveying;
  const wanted = new WantedGuards(surveying, request, changes);
  const gathered = wanted.gather();
  if (!gathered.ok) return gathered;
  const claimHomes = new ClaimHomes(root);
  const located = tryMap(wanted.guards, (one) => place(root, claimHomes, one));
  if (!located.ok) return located;
  const distinct = new Map(
    located.value
      .filter((one) => one !== null)
      .map((one) => [`${one.guard.reason} ${one.guard.unit} ${one.guard.path}`, one]),
  );
  // What is to be parked is listed too, since it may hold data.
  const listed = listOwn(root, [...distinct.values()], new Set(pathsOfData(wanted.data)));
  const accounts = listed.ok ? uidsOf(root, wanted.users) : listed;
  if (!listed.ok || !accounts.ok) return accounts as Outcome<never>;

  // A daemon that runs from what was named is part of the product, whether or not its unit was named.
  const all = listed.value.flatMap(({ files }) => files);
  const parked = exemptIn({ entries: changes.entries, data: [] });
  const product = all.filter(
    ({ path, guard }) => guard?.path === path && guard.reason !== "kept" && coveredBy(parked, path) === undefined,
  );
  const daemons = new OtherUnits(root).daemonsRunning(product.map(({ path }) => path));
  const units = [
    ...wanted.units,
    ...daemons.map((name): GuardedUnit => ({ name, audience: root.domain.manager, managed: false })),
  ];

  const owner = {
    declared: wanted.data,
    files: all,
    units: namesOf(units),
    accounts: accounts.value,
    programs: wanted.guards.filter(({ reason }) => reason === "program").map(({ path }) => path),
    isLive: request.isLive,
  };
  const found = surveyData(root, claimHomes, request, owner);
  if (!found.ok) return found;
  const staying = found.value.sets.map(({ path, files }) => ({
    path,
    flags: files.find((one) => one.path === path)?.stat.flags ?? THAWED,
  }));
  const entries = aroundData(changes.entries, staying);
  const exempt = exemptIn({ entries, data: [...found.value.sets, ...found.value.uncopied] });
  const isGuarded = ({ path }: { readonly path: RootedPath }): boolean => coveredBy(exempt, path) === undefined;
  const placed = [...distinct.values()].filter(({ guard }) => isGuarded(guard));
  const own = listed.value
    .filter(({ claimHome }) => placed.some(({ guard }) => guard.claim === claimHome.path))
    .map(({ claimHome, files }) => ({ claimHome, files: files.filter(isGuarded) }));
  const data = withRoom(root, own, found.value);
  if (!data.ok) return data;
  const { sets, uncopied } = data.value;
  const copied = [
    ...own.flatMap(({ files }) => files.filter(({ guard }) => guard !== null)),
    ...sets.flatMap(({ files }) => files),
  ];
  const owned = checkOwned(
    root,
    copied.map(({ path, stat }) => ({ path, uid: stat.uid })),
  );
  if (!owned.ok) return owned;
  for (const { path, cause } of uncopied) warnings.warn({ is: "not-guarded/data", path, cause });
  const claims = tryMap(
    new Map([...own, ...sets].map(({ claimHome }) => [claimHome.path, claimHome])).values(),
    (claimHome) => claimAt(root, claimHome),
  );
  if (!claims.ok) return claims;
  const hasData = sets.some(({ files }) => files.length > 0);
  const sizes = [...own.map(({ files }) => files.length), sets.reduce((sum, { files }) => sum + files.length, 0)];
  const hasTree = own.some(({ files }) =>
    files.some(({ stat, guard }) => stat.type === "directory" && guard?.unit === null),
  );
  const isAsked = request.plan.stopFirst || (entries.length > 0 && (hasData || hasTree));
  const stopsFor = isAsked
    ? null
    : reasonToStop(
        request,
        [...distinct.values()].map(({ guard }) => guard),
        sets,
      );
  const pauses = isAsked || stopsFor !== null;
  return ok({
    guards: placed.map(({ guard }) => guard),
    data: [
      ...sets.map(({ path, why, claimHome }) => ({ path, why, claim: claimHome.path })),
      ...uncopied.map(({ path, why }) => ({ path, why, claim: null })),
    ],
    accounts: accounts.value,
    entries,
    claims: claims.value,
    units,
    predecessors: wanted.predecessors,
    pauses,
    stopsFor,
    stopsAll: hasData || request.plan.stopFirst,
    copiesAhead: { guards: pauses && isMuch(own), data: isMuch(sets) },
    hasFiles: own.some(({ files }) => files.some(({ stat, guard }) => guard !== null && stat.type === "file")),
    isLarge: sizes.some((size) => size > MAX_SINGLE_SYNCS),
  });
}
