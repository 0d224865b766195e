import { DEFAULT_WAIT_SECONDS, MAX_KEPT_VERSIONS, MAX_NAME_BYTES, MAX_SETTLE_SECONDS } from "../base/limits.js";
import { isNotifierName, isTransactionId, type NotifierName, type TransactionId } from "../base/names.js";
import { type Outcome, ok, tryMap } from "../base/result.js";
import { MILLISECONDS } from "../base/text.js";
import { isCronTarget } from "../base/units.js";
import type { Selector } from "../engine/state/selection.js";
import { isKeep, isSeconds, type Plan, parseWhat } from "../plan/plan.js";
import { unpinned } from "../plan/target.js";
import { type Invocation, usage } from "./parse.js";
import type { CommandName } from "./table.js";

export type Given = Invocation & { readonly command: CommandName };

export function parseName({ command }: Given, text: string): Outcome<NotifierName> {
  if (isNotifierName(text)) return ok(text);
  const rule = `up to ${MAX_NAME_BYTES} letters, digits and ._+@- that start with a letter or digit`;
  const order = text.startsWith("/") ? ", and comes before the targets" : "";
  return usage(command, `"${text.slice(0, 200)}" is not a NAME. A NAME is ${rule}${order}.`);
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

export function parseTargets(texts: readonly string[]): Outcome<Pick<Plan, "targets" | "jobs">> {
  const all = tryMap(texts, parseWhat);
  if (!all.ok) return all;
  const targets = all.value.flatMap((what) => (isCronTarget(what) ? [] : unpinned(what)));
  return ok({ targets, jobs: all.value.filter(isCronTarget) });
}

/** `m` is refused: to some it means minutes and to others months, and this decides what is deleted. */
export function parseAge({ command, flags }: Given): Outcome<number> {
  const text = flags.get("older-than");
  if (text === undefined) return usage(command, "gc needs --older-than, as in --older-than 30d.");
  // A year is 365 days here.
  const lengths = new Map([...MILLISECONDS].filter(([unit]) => /^(?:s|min|h|d|w)$/.test(unit))).set("y", 365 * 864e5);
  const match = /^(\d{1,9})([a-z]*)$/.exec(text.toLowerCase());
  const unit = text === "0" ? 0 : lengths.get(match?.[2] ?? "");
  if (unit !== undefined) return ok(Number(match?.[1]) * unit);
  const units = [...lengths.keys()].join(", ");
  return usage(command, `"${text}" is not an age. Give a whole number and one of ${units}, as in 30d.`);
}

export function parseWait({ command, flags }: Invocation): Outcome<number> {
  const text = flags.get("wait");
  if (text === undefined) return ok(DEFAULT_WAIT_SECONDS);
  return /^\d{1,9}(?:\.\d+)?$/.test(text)
    ? ok(Number(text))
    : usage(command, `--wait takes a number of seconds, not "${text}".`);
}

export function parseSeconds({ command, flags }: Given, flag: "settle" | "check-timeout"): Outcome<number | null> {
  const text = flags.get(flag);
  if (text === undefined) return ok(null);
  return /^\d+(?:\.\d+)?$/.test(text) && isSeconds(Number(text))
    ? ok(Number(text))
    : usage(command, `--${flag} takes a number of seconds up to ${MAX_SETTLE_SECONDS}, not "${text.slice(0, 200)}".`);
}

export function parseKeep({ command, flags }: Given): Outcome<number | null> {
  const text = flags.get("keep");
  if (text === undefined) return ok(null);
  return /^\d+$/.test(text) && isKeep(Number(text))
    ? ok(Number(text))
    : usage(command, `--keep takes a whole number up to ${MAX_KEPT_VERSIONS}, not "${text.slice(0, 200)}".`);
}

export function parseVersion({ command }: Given, text: string | undefined): Outcome<number | null> {
  if (text === undefined) return ok(null);
  return /^\d{1,9}$/.test(text)
    ? ok(Number(text))
    : usage(command, `"${text.slice(0, 200)}" is not a version's number; mothball history lists them.`);
}

/** An empty line would pass, and is more likely a variable that was not set. */
export function parseCheck(given: Given): Outcome<Pick<Plan, "check" | "checkTimeout">> {
  const [check, seconds] = [given.flags.get("check") ?? null, parseSeconds(given, "check-timeout")];
  if (check?.trim() === "") return usage(given.command, "--check takes a line for sh, and this one is empty.");
  return seconds.ok ? ok({ check, checkTimeout: seconds.value }) : seconds;
}
