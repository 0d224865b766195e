/** What is kept beside a manifest only as advice. A note is never synced, and one that is lost or damaged is no fault. */

import type { NotifierName } from "../src/base/names.js";
import { isUnitName } from "../src/base/names.js";
import { type FileName, fileName, isResolvedPath, type RootedPath } from "../src/base/path.js";
import type { CommandId } from "../src/os/command.js";
import { either, isText, listOf, objectOf, oneOf } from "./formats/shape.js";

export const PACKAGES_NOTE = fileName("packages.json");

/** The package that owned a parked path when it was retired. */
export type PackageNote = { readonly path: RootedPath; readonly name: string; readonly version: string | null };

export const isPackagesNote = listOf(
  objectOf<PackageNote>({ path: isResolvedPath, name: isText, version: either(isText, oneOf(null)) }),
);

/** The units whose files a rollback changes. Once those are back, nothing else shows which they were. */
export const DISTURBED_NOTE = fileName("disturbed.json");

export const isDisturbedNote = listOf(isUnitName);

/** An empty file that names the COMMAND of a `run`. It means nothing after a reboot. */
export function commandNoteName({ boot, pid, started }: CommandId): FileName {
  return fileName(`command.${boot}.${pid}.${started}`);
}

export function parseCommandNote(name: FileName): CommandId | null {
  const match = /^command\.([0-9a-f]+)\.(\d{1,9})\.(\d{1,15})$/.exec(name);
  return match && { boot: match[1] ?? "", pid: Number(match[2]), started: Number(match[3]) };
}

/** What a failed `run` has left that retention may let go. Without it, all stays. */
export const SPARE_NOTE = fileName("spare.json");

/** Beside the lock: the runs of a NAME whose own records have gone. */
export const historyNoteName = (name: NotifierName): FileName => fileName(`history.${name}`);

/** An empty file: a boot has gone on without undoing this `run`. */
export const RAN_ON_NOTE = fileName("ran-on.json");
