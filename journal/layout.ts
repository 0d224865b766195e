/** The names in the state directory. One listing of it tells every NAME and its order, with no file read. */

import { isNotifierName, type NotifierName, type TransactionId } from "../src/base/names.js";
import { type FileName, fileName, type RootedPath } from "../src/base/path.js";
import type { Directory } from "../src/disk/directory.js";

export type StateFolders = Readonly<Record<"pending" | "transactions" | "seals", Directory>>;

export const LOCK = fileName("lock");
export const STATE_FOLDERS = ["pending", "transactions", "seals"] as (keyof StateFolders & FileName)[];

export const MANIFEST = fileName("manifest.json");
export const INVENTORY = fileName("inventory.json");
export const DATA = fileName("data.json");
export const INSTALL = fileName("install.json");
export const KEPT = fileName("kept.json");

export function journalName(number: number): FileName {
  return fileName(`journal-${String(number).padStart(6, "0")}.json`);
}

export function handoverName(number: number): FileName {
  return fileName(`handover-${String(number).padStart(6, "0")}.json`);
}

export function isHandoverName(name: FileName): boolean {
  return /^handover-\d{6}\.json$/.test(name);
}

/** What a record is called until it is synced. */
export function draftName(name: FileName): FileName {
  return fileName(`${name}.new`);
}

/** A record, its draft, or a note. */
export function isRecordName(name: FileName): boolean {
  return /^(?:(?:manifest|inventory|data|install|kept|spare|packages|disturbed|ran-on|(?:journal|handover)-\d{6})\.json(?:\.new)?|command(?:\.\w+){3})$/.test(
    name,
  );
}

export type Identity = { readonly sequence: number; readonly id: TransactionId; readonly name: NotifierName };

export function transactionName({ sequence, id, name }: Identity): FileName {
  return fileName(`${sequence}.${id}.${name}`);
}

export function transactionPath(state: RootedPath, identity: Identity): RootedPath {
  return `${state}/transactions/${transactionName(identity)}` as RootedPath;
}

export function parseTransactionName(file: FileName): Identity | null {
  const match = /^([1-9]\d{0,14})\.([0-9a-f]{16})\.(.+)$/.exec(file);
  const name = match?.[3];
  return match && isNotifierName(name) ? { sequence: Number(match[1]), id: match[2] as TransactionId, name } : null;
}

/** An empty file, beside the lock: a package that dpkg does not know of has the line for NAME. */
export const holderPrefix = (name: NotifierName): string => `holder.${name}=`;

/** Like a marker, a seal is an empty file. It closes `name`, and covers its transactions up to `through`. */
export type Seal = { readonly through: number; readonly time: number; readonly name: NotifierName };

export function sealFileName({ through, time, name }: Seal): FileName {
  return fileName(`${through}.${time}.${name}`);
}

export function parseSealName(file: FileName): Seal | null {
  const match = /^(\d{1,15})\.(\d{1,15})\.(.+)$/.exec(file);
  const name = match?.[3];
  return match && isNotifierName(name) ? { through: Number(match[1]), time: Number(match[2]), name } : null;
}

/** In the state directory: the copy of the executable that the next rescue unit will run. */
export const SPARE_EXECUTABLE = fileName("spare-executable");
