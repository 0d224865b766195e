/** Runs the steps that return entries to their paths, for a restore, a rollback or a recovery alike. */
import type { Entry } from "../../journal/manifest.js";
import type { Transaction } from "../../journal/store.js";
import type { Step } from "../../recovery/decision.js";
import { damageTo } from "../../recovery/discard.js";
import type { PutBack } from "../../recovery/put-back.js";
import { nameOf, parentOf, type RootedPath } from "../base/path.js";
import { needsAttention, type Outcome, type Warnings } from "../base/problem.js";
import { OK, ok } from "../base/result.js";
import { counted } from "../base/text.js";
import { deleteListed, syncListed } from "../disk/tree.js";
import { moveHome, parkOccupant, rebuildDirectory, rebuildLink } from "./moves.js";
import { describeObstacle } from "./obstacles.js";
import type { Owner } from "./owner.js";
import { removeClaims } from "./remove-claims.js";
import type { ClaimedSite, Sites } from "./sites.js";
import { leftInClaim } from "./strangers.js";

export type Steps = readonly Step<PutBack>[];

/** Every entry is durably at its path. `redundant` ones are in their claim as well. */
export type Returned = { readonly redundant: readonly Entry[]; readonly reported: ReadonlySet<string> };

const rebuilds = ({ action }: Step<PutBack>): boolean => action === "rebuild" || action === "replace-and-rebuild";
const replaces = ({ action }: Step<PutBack>): boolean => action === "replace" || action === "replace-and-rebuild";
const moves = (step: Step<PutBack>): boolean => step.action === "move" || rebuilds(step) || replaces(step);

/** What a reader of the report should know about these steps. A preview says the same as the real run. */
export function announce(steps: Steps, warnings: Warnings): void {
  for (const step of steps) {
    const { path } = step.entry;
    if (rebuilds(step))
      warnings.note({
        code: "link-rebuilt",
        path,
        message: `The parked link ${path} is gone; the manifest has all it takes to make it again.`,
      });
    if (step.action === "drop" || step.action === "keep") {
      const how = step.home === "identical" ? "is identical" : "enables the same unit";
      warnings.note({ code: "occupant-kept", path, message: `What is at ${path} stays, since it ${how}.` });
    }
    if (step.drifted && moves(step)) {
      warnings.warn({
        code: "metadata-changed",
        path,
        message: `The mode or owner of ${path} changed while it was parked.`,
        advice: "Check them",
      });
    }
  }
}

/** With `--partial`: reports what was left out, and fails, since the notifier is not whole. */
export function reportSkipped(sites: Sites, steps: Steps, warnings: Warnings): Outcome<void> {
  const advice = "Get it from a backup or its package";
  const problems = steps
    .filter(({ action }) => action === "skip")
    .map((step) => ({
      ...describeObstacle(sites.intent, { entry: step.entry, obstacle: damageTo(step) ?? "parked-missing" }),
      advice,
    }));
  const [first, ...rest] = problems;
  if (first === undefined) return OK;
  for (const problem of rest) warnings.warn(problem);
  const message = `${first.message} All but ${counted(problems.length, "entry", "entries")} could be restored.`;
  return needsAttention({ ...first, message, command: `status ${sites.intent.manifest.name}` });
}

function ensureClaim(sites: Sites, directory: RootedPath): Outcome<ClaimedSite> {
  const site = sites.at(directory);
  if (!site.ok) return site;
  const rebuilt = site.value.claim === null ? rebuildDirectory(sites, directory) : OK;
  return rebuilt.ok ? sites.makeClaim(directory) : rebuilt;
}

/** Brings lost links back into their claims and clears occupied paths, so that only plain moves remain. */
function prepare(owner: Owner, sites: Sites, steps: Steps): Outcome<Set<string>> {
  const parked = new Set<string>();
  for (const step of steps.filter((step) => rebuilds(step) || replaces(step))) {
    const site = ensureClaim(sites, parentOf(step.entry.path));
    if (!site.ok) return site;
    const rebuilt = rebuilds(step) ? rebuildLink(site.value, step.entry) : OK;
    if (!rebuilt.ok) return rebuilt;
    if (!replaces(step)) continue;
    const aside = parkOccupant(site.value, step.entry, parked.size + 1);
    if (!aside.ok) return aside;
    parked.add(aside.value);
    const message = `What was at ${step.entry.path} is kept at ${aside.value}.`;
    owner.context.report.warn({
      ...leftInClaim(sites.intent.manifest.id, site.value.claim.path, nameOf(aside.value)),
      message,
    });
  }
  // An occupant must be durably out of the way before its name is used again.
  const synced = parked.size > 0 ? sites.syncAll() : OK;
  return synced.ok ? ok(parked) : synced;
}

export function returnEntries(owner: Owner, sites: Sites, steps: Steps): Outcome<Returned> {
  const reported = prepare(owner, sites, steps);
  if (!reported.ok) return reported;
  const redundant: Entry[] = [];
  let done = 0;
  for (const step of steps) {
    owner.context.host.progress("Restoring", done++, steps.length, 0);
    if (step.action !== "drop" && !moves(step)) continue;
    const { entry } = step;
    const site = sites.claimed(parentOf(entry.path));
    if (!site.ok) return site;
    // An occupant that stands in for the parked copy may have been written a moment ago.
    const result =
      step.action === "drop" ? syncListed(site.value.parent, nameOf(entry.path), entry) : moveHome(site.value, entry);
    if (!result.ok && result.error.errno === "EEXIST") {
      return needsAttention({
        ...describeObstacle(sites.intent, { entry, obstacle: "path-occupied" }),
        command: "recover --replace",
      });
    }
    if (!result.ok) return result;
    if (result.value !== "moved") redundant.push(entry);
  }
  const synced = sites.syncAll();
  return synced.ok ? ok({ redundant, reported: reported.value }) : synced;
}

function resetEmptied(sites: Sites): Outcome<void> {
  for (const { path, mtime } of sites.intent.manifest.emptied) {
    const opened = sites.root.openDirectory(path);
    if (!opened.ok) return opened;
    using directory = opened.value;
    const set = directory?.setMtime(null, mtime) ?? OK;
    const synced = set.ok ? (directory?.sync() ?? OK) : set;
    if (!synced.ok) return synced;
  }
  return OK;
}

/** Deletes only now, when what it deletes has a durable twin. */
function tidy(owner: Owner, sites: Sites, { redundant, reported }: Returned): Outcome<void> {
  for (const entry of redundant) {
    const site = sites.claimed(parentOf(entry.path));
    const dropped = site.ok ? deleteListed(site.value.claim, nameOf(entry.path), entry) : site;
    if (!dropped.ok) return dropped;
  }
  const removed = removeClaims(sites, owner.context.report, reported);
  return removed.ok ? resetEmptied(sites) : removed;
}

/** Takes a `retiring` or `restoring` transaction to its end. */
export function putBack(owner: Owner, transaction: Transaction, sites: Sites, steps: Steps): Outcome<void> {
  const { report, services } = owner.context;
  const { manifest } = sites.intent;
  const returned = returnEntries(owner, sites, steps);
  if (!returned.ok) return returned;
  const tidied = tidy(owner, sites, returned.value);
  const started = tidied.ok ? services.afterPutBack(manifest) : tidied;
  if (!started.ok) return started;
  const end = transaction.marker.phase === "retiring" ? "rolled-back" : "restored";
  const settled = owner.writer.settle(transaction, end);
  if (!settled.ok) return settled;
  report.list(transaction, end, manifest.entries);
  return OK;
}
