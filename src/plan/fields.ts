/** Reading single values of a plan. Each mistake keeps the place where it was made. */

import { isUnitName, type UnitName } from "../base/names.js";
import { type Err, err, OK, ok, type Result, tryMap } from "../base/result.js";
import { suggestion } from "../base/suggest.js";
import type { CronTarget } from "../base/units.js";
import { parseCronTarget } from "../jobs/cron/commands.js";
import type { Json, Mistake } from "./json.js";
import { parseTargetPath, type TargetPath } from "./target.js";

export type Read<T> = Result<T, Mistake>;

export const wrong = ({ offset }: Json, why: string): Err<Mistake> => err({ offset, why });
const quoted = (text: string): string => `"${text.length > 100 ? `${text.slice(0, 100)}…` : text}"`;

export function checkKeys(fields: Map<string, Json>, known: readonly string[]): Read<void> {
  for (const [key, field] of fields) {
    if (!known.includes(key)) return wrong(field, `the key ${quoted(key)} is unknown.${suggestion(key, known)}`);
  }
  return OK;
}

export function readUnitName(field: Json): Read<UnitName> {
  const text = field.value;
  if (typeof text !== "string") return wrong(field, "expected a name, as a string");
  return isUnitName(text) ? ok(text) : wrong(field, `${quoted(text)} is not a full unit name, such as old.timer`);
}

export function readPath(field: Json): Read<TargetPath> {
  const text = field.value;
  if (typeof text !== "string") return wrong(field, "expected a path, as a string");
  const path = parseTargetPath(text);
  return path.ok ? path : wrong(field, `the path ${quoted(text)} ${path.error}`);
}

export function readNameOrPath(field: Json): Read<UnitName | TargetPath> {
  return typeof field.value === "string" && /^[/~]/.test(field.value) ? readPath(field) : readUnitName(field);
}

export function readJob(field: Json): Read<CronTarget> {
  const text = field.value;
  if (typeof text !== "string") return wrong(field, "expected a command, as a string");
  const job = parseCronTarget(text);
  return job.ok ? job : wrong(field, `the command ${quoted(text)} ${job.error}`);
}

/** A key that is left out is false. */
export function readFlag(fields: Map<string, Json>, key: string): Read<boolean> {
  const field = fields.get(key) ?? { offset: 0, value: false };
  return typeof field.value === "boolean"
    ? ok(field.value)
    : wrong(field, `"${key}" must be true or false, without quotes`);
}

/** A key that is left out gives an empty list. */
export function readList<T>(fields: Map<string, Json>, key: string, readItem: (item: Json) => Read<T>): Read<T[]> {
  const list = fields.get(key);
  if (list === undefined) return ok([]);
  return Array.isArray(list.value) ? tryMap(list.value, readItem) : wrong(list, `"${key}" must be a list`);
}
