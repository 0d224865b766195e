import { DEFAULT_WAIT_SECONDS, MAX_NAME_BYTES } from "../base/limits.js";
import { isNotifierName, isTransactionId, type NotifierName, type TransactionId } from "../base/names.js";
import type { Outcome } from "../base/problem.js";
import { ok } from "../base/result.js";
import type { Selector } from "../history/selection.js";
import { parseTarget, type Target } from "../plan/target.js";
import { type Invocation, usage } from "./parse.js";
import type { CommandName } from "./table.js";

export type Given = Invocation & { readonly command: CommandName };

const AGE_UNITS: Readonly<Record<string, number>> = { s: 1e3, min: 6e4, h: 36e5, d: 864e5, w: 6048e5, y: 365 * 864e5 };

export function parseName({ command }: Given, text: string): Outcome<NotifierName> {
  if (isNotifierName(text)) return ok(text);
  const rule = `up to ${MAX_NAME_BYTES} letters, digits and ._+@- that start with a letter or digit`;
  return usage(
    command,
    `"${text.slice(0, 200)}" is not a NAME. A NAME is ${rule}${text.startsWith("/") ? ", and comes before the targets" : ""}.`,
  );
}

export function parseId({ command }: Given, text: string): Outcome<TransactionId> {
  const id = text.toLowerCase().replace(/^uid:/, "");
  return isTransactionId(id)
    ? ok(id)
    : usage(command, `"${text.slice(0, 200)}" is not a transaction ID; mothball status lists them.`);
}

export function parseSelector(given: Given): Outcome<Selector> {
  const text = given.operands[0] ?? "";
  if (/^uid:/i.test(text)) {
    const id = parseId(given, text);
    return id.ok ? ok({ id: id.value }) : id;
  }
  const name = parseName(given, text);
  return name.ok ? ok({ name: name.value }) : name;
}

export function parseTargets(texts: readonly string[]): Outcome<Target[]> {
  const targets: Target[] = [];
  for (const text of texts) {
    const target = parseTarget(text);
    if (!target.ok) return target;
    targets.push(target.value);
  }
  return ok(targets);
}

/** `m` is refused: to some it means minutes and to others months, and this decides what is deleted. */
export function parseAge({ command, flags }: Given): Outcome<number> {
  const text = flags.get("older-than");
  if (text === undefined) return usage(command, "gc needs --older-than, as in --older-than 30d.");
  const match = /^(\d{1,9})([a-z]*)$/.exec(text.toLowerCase());
  const unit = text === "0" ? 0 : Object.hasOwn(AGE_UNITS, match?.[2] ?? "") ? AGE_UNITS[match?.[2] ?? ""] : undefined;
  if (unit !== undefined) return ok(Number(match?.[1]) * unit);
  return usage(
    command,
    `"${text}" is not an age. Give a whole number and one of ${Object.keys(AGE_UNITS).join(", ")}, as in 30d.`,
  );
}

export function parseWait({ command, flags }: Invocation): Outcome<number> {
  const text = flags.get("wait");
  if (text === undefined) return ok(DEFAULT_WAIT_SECONDS);
  return /^\d{1,9}(?:\.\d+)?$/.test(text)
    ? ok(Number(text))
    : usage(command, `--wait takes a number of seconds, not "${text}".`);
}
