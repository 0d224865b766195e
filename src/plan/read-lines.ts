/** The entries of a plan's `lines`. */
import { canonical } from "../base/bytes.js";
import { ok } from "../base/result.js";
import { checkKeys, type Read, readPath, wrong } from "./fields.js";
import type { Json } from "./json.js";
import type { LineSelector, LineTarget } from "./plan.js";

const SELECTOR_KEYS = ["equals", "contains", "from", "to"];
const BLANKS = " \t\r";

/** `trim` would also take characters that a file's lines keep, such as a no-break space. */
function withoutBlankEnds(text: string): string {
  let [start, end] = [0, text.length];
  while (start < end && BLANKS.includes(text.charAt(start))) start++;
  while (start < end && BLANKS.includes(text.charAt(end - 1))) end--;
  return text.slice(start, end);
}

function readText(key: string, field: Json): Read<string> {
  const text = typeof field.value === "string" ? canonical(field.value) : null;
  if (text === null || text.includes("\0")) return wrong(field, `"${key}" must be text, in a string`);
  if (text.includes("\n")) return wrong(field, `"${key}" must be one line; a block has "from" and "to"`);
  const trimmed = withoutBlankEnds(text);
  if (trimmed === "") return wrong(field, `"${key}" is blank, and would take lines that are not the notifier's`);
  return ok(key === "contains" ? text : trimmed);
}

function readSelector(item: Json, fields: Map<string, Json>): Read<LineSelector> {
  const texts = new Map<string, string>();
  for (const [key, field] of fields) {
    if (!SELECTOR_KEYS.includes(key)) continue;
    const text = readText(key, field);
    if (!text.ok) return text;
    texts.set(key, text.value);
  }
  const [equals, contains, from, to] = SELECTOR_KEYS.map((key) => texts.get(key));
  if (texts.size === 1 && equals !== undefined) return ok({ equals });
  if (texts.size === 1 && contains !== undefined) return ok({ contains });
  if (texts.size === 2 && from !== undefined && to !== undefined) return ok({ from, to });
  return wrong(item, 'this entry needs exactly one of "equals", "contains", or "from" with "to"');
}

export function readLineTarget(item: Json): Read<LineTarget> {
  if (!(item.value instanceof Map)) return wrong(item, 'an entry of "lines" is an object, with "path" and "equals"');
  const keys = checkKeys(item.value, ["path", ...SELECTOR_KEYS, "description"]);
  if (!keys.ok) return keys;
  const given = item.value.get("path");
  const path = given === undefined ? wrong(item, 'this entry needs "path"') : readPath(given);
  if (!path.ok) return path;
  const selector = readSelector(item, item.value);
  return selector.ok ? ok({ path: path.value, selector: selector.value }) : selector;
}
