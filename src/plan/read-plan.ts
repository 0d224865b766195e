/** From the bytes of a plan file to a plan. Anything not understood is refused with its line. */

import { isUtf8 } from "node:buffer";
import type { Kind } from "../../journal/manifest.js";
import { canonical } from "../base/bytes.js";
import { parseSha256 } from "../base/digest.js";
import { MAX_ENTRIES, MAX_KEPT_VERSIONS, MAX_SETTLE_SECONDS } from "../base/limits.js";
import type { UnitName } from "../base/names.js";
import { isUnitName } from "../base/names.js";
import { err, fail, OK, type Outcome, ok, tryMap } from "../base/result.js";
import { isCronTarget } from "../base/units.js";
import {
  checkKeys,
  type Read,
  readFlag,
  readJob,
  readList,
  readNameOrPath,
  readPath,
  readUnitName,
  wrong,
} from "./fields.js";
import { type Json, lineAt, type Mistake, parseJson } from "./json.js";
import { flawIn, isKeep, isSeconds, newUnitAt, type Plan, type Successor, withoutRepeats } from "./plan.js";
import { readLineTarget } from "./read-lines.js";
import { NO_PINS, type Target } from "./target.js";

export const PLAN_VERSION = 1;

const NOT_UTF8 = "it is not UTF-8 (convert it with iconv; a byte of a file name is written \\udc80 to \\udcff)";

export const SECTIONS = { unit: "units", script: "scripts", symlink: "symlinks", directory: "directories" } as const;

const ENTRY_KEYS: Record<Kind, readonly string[]> = {
  unit: ["name", "path", "sha256", "description"],
  script: ["path", "sha256", "description"],
  symlink: ["path", "target", "sha256", "description"],
  directory: ["path", "sha256", "description"],
};

const PLAN_KEYS = [
  "schemaVersion",
  ...Object.values(SECTIONS),
  "lines",
  "cronLines",
  "jobs",
  "masks",
  "successors",
  "keepSchedule",
  "guards",
  "data",
  "check",
  "checkTimeout",
  "settle",
  "keep",
  "stopFirst",
  "description",
  "$schema",
];

/** One pin or a list of them. An empty list is refused, since it would pin nothing. */
function readPins<T>(field: Json | undefined, parse: (text: string) => T | null, what: string): Read<readonly T[]> {
  if (field === undefined) return ok(NO_PINS);
  const items = Array.isArray(field.value) ? field.value : [field];
  if (items.length === 0) return wrong(field, "an empty list pins nothing; leave the key out to accept any content");
  return tryMap(items, (item): Read<T> => {
    const pin = typeof item.value === "string" ? parse(item.value) : null;
    return pin === null ? wrong(item, `expected ${what}`) : ok(pin);
  });
}

function parseLinkTarget(text: string): string | null {
  return text === "" || text.includes("\0") ? null : canonical(text);
}

function readEntry(item: Json, kind: Kind): Read<Target> {
  if (typeof item.value === "string") {
    const what = kind === "unit" ? readNameOrPath(item) : readPath(item);
    return what.ok ? ok({ what: what.value, kind, digests: NO_PINS, linkTargets: NO_PINS }) : what;
  }
  if (!(item.value instanceof Map)) return wrong(item, "an entry is a string or an object");
  const keys = checkKeys(item.value, ENTRY_KEYS[kind]);
  if (!keys.ok) return keys;
  const name = item.value.get("name");
  const path = item.value.get("path");
  const given = name ?? path;
  if (given === undefined) return wrong(item, `this entry needs ${kind === "unit" ? '"name" or ' : ""}"path"`);
  if (name !== undefined && path !== undefined) return wrong(path, 'a unit has "name" or "path", not both');
  const what = name === undefined ? readPath(given) : readUnitName(given);
  if (!what.ok) return what;
  const digests = readPins(
    item.value.get("sha256"),
    parseSha256,
    "a SHA-256 digest: 64 hexadecimal digits in a string",
  );
  if (!digests.ok) return digests;
  const linkTargets = readPins(item.value.get("target"), parseLinkTarget, "the link's target, as a string");
  return linkTargets.ok
    ? ok({ what: what.value, kind, digests: digests.value, linkTargets: linkTargets.value })
    : linkTargets;
}

function readTargets(fields: Map<string, Json>): Read<Target[]> {
  let targets: Target[] = [];
  for (const kind of Object.keys(SECTIONS) as Kind[]) {
    const section = readList(fields, SECTIONS[kind], (item) => readEntry(item, kind));
    if (!section.ok) return section;
    targets = targets.concat(section.value);
  }
  return ok(targets);
}

function readSuccessors(field: Json | undefined, masks: readonly UnitName[]): Read<Successor[]> {
  if (field === undefined) return ok([]);
  if (!(field.value instanceof Map))
    return wrong(field, '"successors" must be an object, such as {"old.timer": "new.timer"}');
  const [successors, places]: [Successor[], Json[]] = [[], []];
  for (const [key, value] of field.value) {
    const given = { offset: value.offset, value: key };
    const old = isCronTarget(key) ? readJob(given) : readNameOrPath(given);
    if (!old.ok) return old;
    const items = Array.isArray(value.value) ? value.value : [value];
    if (items.length === 0) return wrong(value, "an empty list names no successor");
    for (const item of items) {
      const unit = readNameOrPath(item);
      if (!unit.ok) return unit;
      const named = isUnitName(unit.value) ? ok({ new: unit.value }) : newUnitAt(unit.value);
      if (!named.ok) return wrong(item, `this path ${named.error}`);
      successors.push({ old: old.value, ...named.value });
      places.push(item);
    }
  }
  const flaw = flawIn({ masks, successors });
  return flaw === null ? ok(successors) : wrong(places[flaw.at] ?? field, flaw.why);
}

function readSeconds(fields: Map<string, Json>, key: string): Read<number | null> {
  const field = fields.get(key);
  if (field === undefined) return ok(null);
  return isSeconds(field.value)
    ? ok(field.value)
    : wrong(field, `"${key}" must be a number of seconds from 0 to ${MAX_SETTLE_SECONDS}, without quotes`);
}

function readCheck(field: Json | undefined): Read<string | null> {
  if (field === undefined) return ok(null);
  const { value } = field;
  return typeof value === "string" && value.trim() !== "" && !value.includes("\0")
    ? ok(value)
    : wrong(field, '"check" must be a line for sh, in a string that is not empty');
}

function readKeep(field: Json | undefined): Read<number | null> {
  if (field === undefined) return ok(null);
  return isKeep(field.value)
    ? ok(field.value)
    : wrong(field, `"keep" must be a whole number from 0 to ${MAX_KEPT_VERSIONS}, without quotes`);
}

function countOf({ value }: Json): number {
  if (Array.isArray(value)) return value.length;
  return value instanceof Map ? [...value.values()].reduce((sum, one) => sum + Math.max(1, countOf(one)), 0) : 0;
}

function checkSize(fields: Map<string, Json>): Read<void> {
  let entries = 0;
  for (const [key, { offset, value }] of fields) {
    if (key !== "description") entries += countOf({ offset, value });
    if (entries > MAX_ENTRIES)
      return err({ offset, why: `it is past the limit of ${MAX_ENTRIES} entries`, limit: true });
  }
  return OK;
}

function readDocument(document: Json): Read<Plan> {
  const fields = document.value;
  if (!(fields instanceof Map)) return wrong(document, "a plan is one JSON object");
  const version = fields.get("schemaVersion");
  if (typeof version?.value === "number" && version.value > PLAN_VERSION) {
    return wrong(version, `schemaVersion ${version.value} needs a newer mothball`);
  }
  const keys = checkKeys(fields, PLAN_KEYS);
  if (!keys.ok) return keys;
  if (version?.value !== PLAN_VERSION)
    return wrong(version ?? document, `it must have "schemaVersion": ${PLAN_VERSION}`);
  const size = checkSize(fields);
  if (!size.ok) return size;
  const targets = readTargets(fields);
  if (!targets.ok) return targets;
  const lines = readList(fields, "lines", readLineTarget);
  if (!lines.ok) return lines;
  const [cronLines, keepSchedule] = [readFlag(fields, "cronLines"), readFlag(fields, "keepSchedule")];
  if (!cronLines.ok) return cronLines;
  if (!keepSchedule.ok) return keepSchedule;
  const jobs = readList(fields, "jobs", readJob);
  if (!jobs.ok) return jobs;
  const masks = readList(fields, "masks", readUnitName);
  if (!masks.ok) return masks;
  const successors = readSuccessors(fields.get("successors"), masks.value);
  if (!successors.ok) return successors;
  const guards = readList(fields, "guards", readPath);
  if (!guards.ok) return guards;
  const data = readList(fields, "data", readPath);
  if (!data.ok) return data;
  const [settle, checkTimeout, check] = [
    readSeconds(fields, "settle"),
    readSeconds(fields, "checkTimeout"),
    readCheck(fields.get("check")),
  ];
  if (!settle.ok) return settle;
  if (!checkTimeout.ok) return checkTimeout;
  if (!check.ok) return check;
  const [keep, stopFirst] = [readKeep(fields.get("keep")), readFlag(fields, "stopFirst")];
  if (!keep.ok) return keep;
  if (!stopFirst.ok) return stopFirst;
  const description = fields.get("description")?.value;
  return ok(
    withoutRepeats({
      description: typeof description === "string" ? description : null,
      targets: targets.value,
      lines: lines.value,
      cronLines: cronLines.value,
      jobs: jobs.value,
      keepSchedule: keepSchedule.value,
      masks: masks.value,
      successors: successors.value,
      guards: guards.value,
      data: data.value,
      check: check.value,
      checkTimeout: checkTimeout.value,
      settle: settle.value,
      keep: keep.value,
      stopFirst: stopFirst.value,
    }),
  );
}

/** `path` and `label` only say which plan a failure is about. */
export function readPlan(bytes: Buffer, path: string, label = path): Outcome<Plan> {
  const refuse = (text: string, { offset, why, limit }: Mistake): Outcome<never> =>
    fail({ is: limit ? "limit-exceeded/plan" : "plan-invalid", path, label, line: lineAt(text, offset), why });
  const text = new TextDecoder().decode(bytes);
  // Guessing a code page could name the wrong file, or none, and an absent target is only skipped.
  if (!isUtf8(bytes) || text.includes("\0")) return refuse(text, { offset: text.search(/[\0\ufffd]/), why: NOT_UTF8 });
  if (text.trim() === "") return refuse("", { offset: 0, why: "it is empty" });
  const document = parseJson(text);
  const plan = document.ok ? readDocument(document.value) : document;
  return plan.ok ? plan : refuse(text, plan.error);
}
