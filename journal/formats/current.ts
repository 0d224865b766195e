/** Format 4, the one that is written. */

import { isSha256 } from "../../src/base/digest.js";
import { isNotifierName, isTransactionId, isUnitName } from "../../src/base/names.js";
import type { RootedPath } from "../../src/base/path.js";
import { isResolvedPath } from "../../src/base/path.js";
import type {
  ActiveUnits,
  Activity,
  CurrentUnit,
  Handover,
  LinkListing,
  OldDropIn,
  RecordedProcess,
  RetiredUnit,
  RunningUnit,
  Schedule,
  StoppedUnit,
  UnitLink,
  UnitState,
} from "../../src/base/units.js";
import { isCronTarget, WHYS } from "../../src/base/units.js";
import type { Claim, JournalRecord } from "../claim.js";
import type { GivenFile, GivenStamp, HandoverRecord, LinkChange } from "../handover.js";
import type { By, EmptiedDirectory, Manifest } from "../manifest.js";
import { OPERATIONS } from "../manifest.js";
import { isEntry, isEntryPath, isMtime, isTarget } from "./entries.js";
import { isDataPath, isGuard } from "./guards.js";
import {
  END_OF_TIME,
  either,
  isCount,
  isFlag,
  isMode,
  isText,
  isUserId,
  listOf,
  objectOf,
  oneOf,
  orNull,
  upTo,
} from "./shape.js";
import { isRunRecord } from "./versions.js";

const isManager = either(oneOf("system"), isUserId);
const isAudience = either(oneOf("users"), isManager);
const isLinks = listOf(objectOf<UnitLink>({ path: isEntryPath, target: isTarget }));

const isPlace = { audience: isAudience, home: orNull(isResolvedPath) };
const isSetting = (value: unknown): value is string => isText(value) && /^\w+=[^\n\r\0]*$/.test(value);

const isSchedule = objectOf<Schedule>({
  text: isText,
  times: listOf(isSetting),
  leeway: listOf(isSetting),
  period: orNull(isText),
  inexact: orNull(isText),
});

/** An OLD that no home had is kept as it was given. */
const isAbsentFromHomes = (value: unknown): value is RootedPath => isText(value) && value.startsWith("~");

const isHandover = objectOf<Handover>({
  old: either(either(isUnitName, isResolvedPath), either(isCronTarget, isAbsentFromHomes)),
  successor: isUnitName,
  ...isPlace,
  why: orNull(oneOf(...WHYS)),
  dropIns: listOf(objectOf<OldDropIn>({ path: isEntryPath, of: isUnitName, ...isPlace })),
  schedule: orNull(isSchedule),
  keepsSchedule: isFlag,
  persistent: isFlag,
  from: orNull(objectOf<NonNullable<Handover["from"]>>(isPlace)),
  standing: oneOf("absent", "kept", "disabled", "enabled"),
  earlier: oneOf("enabled", "disabled", "absent"),
  activity: listOf(objectOf<Activity>({ manager: isManager, old: isFlag, failed: isFlag, successor: isFlag })),
});

export const isManifest = objectOf<Manifest>({
  id: isTransactionId,
  name: isNotifierName,
  sequence: isCount,
  retiredAt: orNull(upTo(END_OF_TIME)),
  by: orNull(objectOf<By>({ uid: orNull(isUserId), sudoUser: orNull(isText), package: orNull(isText) })),
  kind: oneOf(...OPERATIONS),
  version: orNull(isCount),
  run: orNull(isRunRecord),
  oldVersion: orNull(isText),
  instance: orNull(isText),
  otherTargets: listOf(isText),
  audiences: listOf(isAudience),
  units: listOf(objectOf<RetiredUnit>({ name: isUnitName, audience: isAudience, files: listOf(isEntryPath) })),
  running: listOf(
    objectOf<StoppedUnit>({
      name: isUnitName,
      manager: isManager,
      wasWell: isFlag,
      onStart: oneOf("nothing", "fires", "stalls"),
    }),
  ),
  unitStates: listOf(
    objectOf<UnitState>({
      name: isUnitName,
      manager: isManager,
      enabled: isFlag,
      active: isFlag,
      invocation: isText,
      generated: isFlag,
    }),
  ),
  ownManager: isManager,
  everyHome: isFlag,
  ifRunning: oneOf("warn", "refuse", "stop", "end", "end-at-seal"),
  processesToEnd: listOf(
    objectOf<RecordedProcess>({ pid: isCount, started: isCount, path: isResolvedPath, host: orNull(isUnitName) }),
  ),
  handovers: listOf(isHandover),
  currentUnits: listOf(
    objectOf<CurrentUnit>({
      name: isUnitName,
      manager: isManager,
      active: isFlag,
      invocation: isText,
      managed: isFlag,
    }),
  ),
  dependents: listOf(objectOf<RunningUnit>({ name: isUnitName, manager: isManager })),
  pauses: isFlag,
  activeBefore: listOf(objectOf<ActiveUnits>({ manager: isManager, clock: isCount, active: listOf(isUnitName) })),
  settleMs: isCount,
  guards: listOf(isGuard),
  data: listOf(isDataPath),
  accounts: listOf(isUserId),
  linksBefore: listOf(objectOf<LinkListing>({ directory: isResolvedPath, links: isLinks })),
  emptied: listOf(objectOf<EmptiedDirectory>({ path: isEntryPath, mtime: isMtime })),
  journalRecords: upTo(999_999),
  entries: listOf(isEntry),
});

export const isJournalRecord = objectOf<JournalRecord>({
  id: isTransactionId,
  number: isCount,
  owner: isUserId,
  claims: listOf(
    objectOf<Claim>({
      directory: isResolvedPath,
      mountPoint: isResolvedPath,
      mode: isMode,
      uid: isUserId,
      gid: isUserId,
    }),
  ),
});

export const isHandoverRecord = objectOf<HandoverRecord>({
  id: isTransactionId,
  changes: listOf(
    objectOf<LinkChange>({
      ...isPlace,
      add: isLinks,
      remove: isLinks,
      directories: listOf(isEntryPath),
    }),
  ),
  files: listOf(
    objectOf<GivenFile>({ ...isPlace, path: isEntryPath, sha256: isSha256, directories: listOf(isEntryPath) }),
  ),
  stamps: listOf(
    objectOf<GivenStamp>({
      ...isPlace,
      path: isEntryPath,
      from: listOf(isEntryPath),
      mtime: isMtime,
      before: orNull(isMtime),
    }),
  ),
});
