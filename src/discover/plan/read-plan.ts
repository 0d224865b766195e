/** From the bytes of a plan file to targets. Anything not understood is refused with its line. */

import type { Kind } from "../../../journal/manifest.js";
import { canonical } from "../../base/bytes.js";
import { parseSha256 } from "../../base/digest.js";
import { MAX_ENTRIES } from "../../base/limits.js";
import { isUnitName } from "../../base/names.js";
import { parsePath } from "../../base/path.js";
import { type Err, err, fail, OK, type Outcome, ok, type Result, tryMap } from "../../base/result.js";
import { suggestion } from "../../base/suggest.js";
import { decodeText } from "./decode.js";
import { type Json, lineAt, type Mistake, parseJson } from "./json.js";
import { EMPTY_PLAN, type Plan } from "./plan.js";
import { NO_PINS, type Target } from "./target.js";

export const PLAN_VERSION = 1;

export const SECTIONS = { unit: "units", script: "scripts", symlink: "symlinks", directory: "directories" } as const;

const ENTRY_KEYS: Record<Kind, readonly string[]> = {
  unit: ["name", "path", "sha256", "description"],
  script: ["path", "sha256", "description"],
  symlink: ["path", "target", "sha256", "description"],
  directory: ["path", "sha256", "description"],
};

type Read<T> = Result<T, Mistake>;

const wrong = ({ offset }: Json, why: string): Err<Mistake> => err({ offset, why });
const quoted = (text: string): string => `"${text.length > 100 ? `${text.slice(0, 100)}…` : text}"`;

function checkKeys(fields: Map<string, Json>, known: readonly string[]): Read<void> {
  for (const [key, field] of fields) {
    if (!known.includes(key)) return wrong(field, `the key ${quoted(key)} is unknown.${suggestion(key, known)}`);
  }
  return OK;
}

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

function readWhat(field: Json, as: "name" | "path"): Read<Target["what"]> {
  const text = field.value;
  if (typeof text !== "string") return wrong(field, `expected a ${as}, as a string`);
  if (as === "name")
    return isUnitName(text) ? ok(text) : wrong(field, `${quoted(text)} is not a full unit name, such as old.timer`);
  const path = parsePath(text);
  return path.ok ? path : wrong(field, `the path ${quoted(text)} ${path.error}`);
}

function parseLinkTarget(text: string): string | null {
  return text === "" || text.includes("\0") ? null : canonical(text);
}

function readEntry(item: Json, kind: Kind): Read<Target> {
  if (typeof item.value === "string") {
    const what = readWhat(item, kind === "unit" && !item.value.startsWith("/") ? "name" : "path");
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
  const what = readWhat(given, name === undefined ? "path" : "name");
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

function readDocument(document: Json): Read<Plan> {
  const fields = document.value;
  if (!(fields instanceof Map)) return wrong(document, "a plan is one JSON object");
  const version = fields.get("schemaVersion");
  if (typeof version?.value === "number" && version.value > PLAN_VERSION) {
    return wrong(version, `schemaVersion ${version.value} needs a newer mothball`);
  }
  const keys = checkKeys(fields, ["schemaVersion", ...Object.values(SECTIONS), "description", "$schema"]);
  if (!keys.ok) return keys;
  if (version?.value !== PLAN_VERSION)
    return wrong(version ?? document, `it must have "schemaVersion": ${PLAN_VERSION}`);
  let targets: Target[] = [];
  for (const kind of Object.keys(SECTIONS) as Kind[]) {
    const section = fields.get(SECTIONS[kind]);
    if (section === undefined) continue;
    if (!Array.isArray(section.value)) return wrong(section, `"${SECTIONS[kind]}" must be a list`);
    if (targets.length + section.value.length > MAX_ENTRIES) {
      return err({ offset: section.offset, why: `it is past the limit of ${MAX_ENTRIES} entries`, limit: true });
    }
    const entries = tryMap(section.value, (item) => readEntry(item, kind));
    if (!entries.ok) return entries;
    targets = targets.concat(entries.value);
  }
  const description = fields.get("description")?.value;
  return ok({ ...EMPTY_PLAN, description: typeof description === "string" ? description : null, targets });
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
