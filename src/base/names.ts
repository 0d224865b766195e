import { MAX_FILE_NAME_BYTES, MAX_NAME_BYTES } from "./limits.js";
import type { FileName } from "./path.js";

/** The NAME that a notifier is retired under. */
export type NotifierName = string & { readonly brand: "NotifierName" };
export type TransactionId = string & { readonly brand: "TransactionId" };
export type UnitName = FileName & { readonly unit: true };

const NOTIFIER_NAME = /^[A-Za-z0-9][A-Za-z0-9._+@-]*$/;
const TRANSACTION_ID = /^[0-9a-f]{16}$/;
const UNIT_NAME = /^[\w:.\\-]+(?:@[\w:.\\@-]*)?\.[a-z]+$/;
const TRIGGER_TYPES = [".timer", ".path", ".socket", ".automount"];
const UNIT_TYPES = [".service", ".target", ".mount", ".swap", ".slice", ".device", ".scope", ...TRIGGER_TYPES];

export const stemOf = (name: string): string => name.slice(0, name.lastIndexOf("."));

/** Such as `.timer`. */
export const suffixOf = (name: string): string => name.slice(name.lastIndexOf("."));

export function isNotifierName(value: unknown): value is NotifierName {
  return typeof value === "string" && value.length <= MAX_NAME_BYTES && NOTIFIER_NAME.test(value);
}

export function isTransactionId(value: unknown): value is TransactionId {
  return typeof value === "string" && TRANSACTION_ID.test(value);
}

/** systemd's rule for unit names. It admits no space, slash or glob character. */
export function isUnitName(value: unknown): value is UnitName {
  if (typeof value !== "string" || value.length > MAX_FILE_NAME_BYTES) return false;
  return UNIT_NAME.test(value) && UNIT_TYPES.includes(suffixOf(value));
}

export function isTemplate(name: UnitName): boolean {
  return /^[^@]+@\.\w+$/.test(name);
}

/** `a@b.service` gives `a@.service`. Any other name gives itself. */
export function templateOf(name: UnitName): UnitName {
  if (!name.includes("@")) return name;
  return name.replace(/@.*(\.\w+)$/, "@$1") as UnitName;
}

/** Timers, paths and sockets start other units, so they are stopped and moved first. */
export function isTrigger(name: string): boolean {
  return TRIGGER_TYPES.includes(suffixOf(name));
}

/** Whether a path has the form of a directory that systemd loads units from. */
export function isUnitDirectory(path: string): boolean {
  return /\/systemd\/(?:(?:system|user)(?:\.control|\.attached)?|transient|generator(?:\.early|\.late)?)$/.test(path);
}

/** Whether the names in a directory are units that another one pulls in. */
export function isEnablingDirectory(path: string): boolean {
  return path.endsWith(".wants") || path.endsWith(".requires") || path.endsWith(".upholds");
}
