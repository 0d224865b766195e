/** All that is asked of a retirement, whether by a plan file, the command line, or both. */

import { MAX_KEPT_VERSIONS, MAX_SETTLE_SECONDS } from "../base/limits.js";
import { isTemplate, isUnitName, type UnitName } from "../base/names.js";
import { lastPart } from "../base/path.js";
import type { Result } from "../base/result.js";
import { err, fail, type Outcome, ok } from "../base/result.js";
import { type CronTarget, isCronTarget } from "../base/units.js";
import { parseCronTarget } from "../jobs/cron/commands.js";
import { parseTarget, parseTargetPath, type Target, type TargetPath } from "./target.js";

/** Each text is one line, and not blank. Only `contains` may have blanks at an end. */
export type LineSelector =
  { readonly equals: string } | { readonly contains: string } | { readonly from: string; readonly to: string };

export type LineTarget = { readonly path: TargetPath; readonly selector: LineSelector };

/** Neither is a template. `at` is NEW's file, if it was given by its path, which says whose unit it is. */
export type Successor = { readonly old: Target["what"] | CronTarget; readonly new: UnitName; readonly at?: TargetPath };

/** The unit directories of the system and of an account. Those for all users belong to no one manager. */
const ONE_MANAGERS = /\/systemd\/system$|\/\.(?:config|local\/share)\/systemd\/user$/;

/** The error completes the sentence "The path …". */
export function newUnitAt(at: TargetPath): Result<Omit<Successor, "old">, string> {
  const name = lastPart(at);
  return isUnitName(name) && ONE_MANAGERS.test(at.slice(0, -name.length - 1))
    ? ok({ new: name, at })
    : err("is not that of a unit in /etc/systemd/system or ~USER/.config/systemd/user");
}

export type Plan = {
  readonly description: string | null;
  readonly targets: readonly Target[];
  readonly lines: readonly LineTarget[];
  readonly cronLines: boolean;
  readonly jobs: readonly CronTarget[];
  readonly masks: readonly UnitName[];
  readonly successors: readonly Successor[];
  readonly keepSchedule: boolean;
  /** Only `run` has a use for these. */
  readonly guards: readonly TargetPath[];
  readonly data: readonly TargetPath[];
  readonly check: string | null;
  /** These two are in seconds, or null for the default. */
  readonly checkTimeout: number | null;
  readonly settle: number | null;
  /** How many earlier versions stay, or null for the default. */
  readonly keep: number | null;
  readonly stopFirst: boolean;
};

export const EMPTY_PLAN: Plan = {
  description: null,
  targets: [],
  lines: [],
  cronLines: false,
  jobs: [],
  keepSchedule: false,
  masks: [],
  successors: [],
  guards: [],
  data: [],
  check: null,
  checkTimeout: null,
  settle: null,
  keep: null,
  stopFirst: false,
};

export function parseMask(text: string): Outcome<UnitName> {
  return isUnitName(text) ? ok(text) : fail({ is: "usage/unit", flag: "--mask", text: text.slice(0, 200) });
}

export function parseGuard(flag: "--guard" | "--data", text: string): Outcome<TargetPath> {
  const path = parseTargetPath(text);
  return path.ok ? path : fail({ is: "usage/guard", flag, text: text.slice(0, 200), why: path.error });
}

export const isSeconds = (seconds: unknown): seconds is number =>
  typeof seconds === "number" && seconds >= 0 && seconds <= MAX_SETTLE_SECONDS;

export const isKeep = (count: unknown): count is number =>
  Number.isInteger(count) && Number(count) >= 0 && Number(count) <= MAX_KEPT_VERSIONS;

export function parseWhat(text: string): Outcome<Successor["old"]> {
  if (isCronTarget(text)) {
    const job = parseCronTarget(text);
    return job.ok ? job : fail({ is: "usage/job", text: text.slice(0, 200), why: job.error });
  }
  const target = parseTarget(text);
  return target.ok ? ok(target.value.what) : target;
}

/** OLD's path or command may hold `=`, and NEW cannot. */
export function parseSuccessor(text: string): Outcome<Successor> {
  const equals = text.lastIndexOf("=");
  if (equals < 0) return fail({ is: "usage/successor", text: text.slice(0, 200) });
  const old = parseWhat(text.slice(0, equals));
  if (!old.ok) return old;
  const unit = text.slice(equals + 1);
  const path = /^[/~]/.test(unit) ? parseTargetPath(unit) : null;
  const placed = path?.ok ? newUnitAt(path.value) : path;
  if (placed?.ok === false) return fail({ is: "usage/handover", why: `${unit.slice(0, 200)} ${placed.error}` });
  const named = placed?.value ?? (isUnitName(unit) ? { new: unit } : null);
  if (named === null) return fail({ is: "usage/unit", flag: "--successor", text: unit.slice(0, 200) });
  const successor = { old: old.value, ...named };
  const flaw = flawIn({ masks: [], successors: [successor] });
  return flaw === null ? ok(successor) : fail({ is: "usage/handover", why: flaw.why });
}

/** The first successor that could not be handed over to, by its position. */
export function flawIn({
  masks,
  successors,
}: Pick<Plan, "masks" | "successors">): { readonly at: number; readonly why: string } | null {
  const masked = new Set(masks);
  const paths = new Map<UnitName, TargetPath>();
  for (const [at, { old, new: unit, at: path }] of successors.entries()) {
    if (path !== undefined && (paths.get(unit) ?? path) !== path) return { at, why: `${unit} is given with two paths` };
    if (path !== undefined) paths.set(unit, path);
    const template = [old, unit].find((name) => isUnitName(name) && isTemplate(name));
    if (template !== undefined) return { at, why: `${template} is a template; name each instance instead` };
    if (masked.has(unit) && path === undefined) return { at, why: `${unit} cannot be both a successor and masked` };
  }
  return null;
}

function distinct<T>(items: readonly T[]): T[] {
  return [...new Map(items.map((item) => [JSON.stringify(item), item])).values()];
}

/** Targets may repeat: their pins add up. */
export function withoutRepeats(plan: Plan): Plan {
  return {
    ...plan,
    lines: distinct(plan.lines),
    jobs: distinct(plan.jobs),
    masks: distinct(plan.masks),
    successors: distinct(plan.successors),
    guards: distinct(plan.guards),
    data: distinct(plan.data),
  };
}

export function joinPlans(first: Plan, second: Plan): Outcome<Plan> {
  const joined = withoutRepeats({
    description: first.description ?? second.description,
    targets: first.targets.concat(second.targets),
    lines: first.lines.concat(second.lines),
    cronLines: first.cronLines || second.cronLines,
    jobs: first.jobs.concat(second.jobs),
    keepSchedule: first.keepSchedule || second.keepSchedule,
    masks: first.masks.concat(second.masks),
    successors: first.successors.concat(second.successors),
    guards: first.guards.concat(second.guards),
    data: first.data.concat(second.data),
    check: first.check ?? second.check,
    checkTimeout: first.checkTimeout ?? second.checkTimeout,
    settle: first.settle ?? second.settle,
    keep: first.keep ?? second.keep,
    stopFirst: first.stopFirst || second.stopFirst,
  });
  const flaw = flawIn(joined);
  return flaw === null ? ok(joined) : fail({ is: "usage/handover", why: flaw.why });
}
