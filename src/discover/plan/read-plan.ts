/** From the bytes of a plan file to a plan. Anything not understood is refused with its line. */

import type { Kind } from "../../../journal/manifest.js";
import { canonical } from "../../base/bytes.js";
import { parseSha256 } from "../../base/digest.js";
import { MAX_ENTRIES } from "../../base/limits.js";
import type { UnitName } from "../../base/names.js";
import { err, fail, OK, type Outcome, ok, tryMap } from "../../base/result.js";
import { decodeText } from "./decode.js";
import { checkKeys, type Read, readList, readNameOrPath, readPath, readUnitName, wrong } from "./fields.js";
import { type Json, lineAt, type Mistake, parseJson } from "./json.js";
import { flawIn, type Plan, type Successor, withoutRepeats } from "./plan.js";
import { readLineTarget } from "./read-lines.js";
import { NO_PINS, type Target } from "./target.js";

export const PLAN_VERSION = 1;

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
  "masks",
  "successors",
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
  const successors: Successor[] = [];
  for (const [key, value] of field.value) {
    const old = readNameOrPath({ offset: value.offset, value: key });
    if (!old.ok) return old;
    const unit = readUnitName(value);
    if (!unit.ok) return unit;
    successors.push({ old: old.value, new: unit.value });
  }
  const flaw = flawIn({ masks, successors });
  return flaw === null ? ok(successors) : wrong([...field.value.values()][flaw.at] ?? field, flaw.why);
}

function checkSize(fields: Map<string, Json>): Read<void> {
  let entries = 0;
  for (const [key, { offset, value }] of fields) {
    if (key !== "description") entries += Array.isArray(value) ? value.length : value instanceof Map ? value.size : 0;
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
  const cronLines = fields.get("cronLines") ?? { offset: 0, value: false };
  if (typeof cronLines.value !== "boolean")
    return wrong(cronLines, '"cronLines" must be true or false, without quotes');
  const masks = readList(fields, "masks", readUnitName);
  if (!masks.ok) return masks;
  const successors = readSuccessors(fields.get("successors"), masks.value);
  if (!successors.ok) return successors;
  const description = fields.get("description")?.value;
  return ok(
    withoutRepeats({
      description: typeof description === "string" ? description : null,
      targets: targets.value,
      lines: lines.value,
      cronLines: cronLines.value,
      masks: masks.value,
      successors: successors.value,
    }),
  );
}

/** `path` and `label` only say which plan a failure is about. */
export function readPlan(bytes: Buffer, path: string, label = path): Outcome<Plan> {
  const refuse = (text: string, { offset, why, limit }: Mistake): Outcome<never> =>
    fail({ is: limit ? "limit-exceeded/plan" : "plan-invalid", path, label, line: lineAt(text, offset), why });
  const text = decodeText(bytes);
  if (!text.ok) return refuse(text.error.text, text.error);
  if (text.value.trim() === "") return refuse("", { offset: 0, why: "it is empty" });
  const document = parseJson(text.value);
  const plan = document.ok ? readDocument(document.value) : document;
  return plan.ok ? plan : refuse(text.value, plan.error);
}
