/** A quick look at a retirement that a command is about to vouch for, without moving anything. */

import type { Identity } from "../../journal/layout.js";
import { type Entry, isParked } from "../../journal/manifest.js";
import type { Intent } from "../../journal/store.js";
import { OK, type Outcome } from "../base/result.js";
import { Sites } from "../changes/sites.js";
import type { State } from "./access.js";
import type { Context } from "./context.js";
import { announceFindings, decide, observeAll } from "./observe.js";
import { explain } from "./obstacles.js";

function warnOf({ root, host, report }: Context, intent: Intent): Outcome<void> {
  using sites = new Sites(root, intent);
  const sightings = observeAll(sites, host.progress, "glance");
  if (!sightings.ok) return sightings;
  const decision = decide(sightings.value, { go: "inspect" });
  const wayOut = ["status", `uid:${intent.manifest.id}`];
  for (const cause of decision.go ? [] : explain(sites, decision.blocked).problems)
    report.warn({ is: "cause/blocked", cause, wayOut });

  const entries: readonly Entry[] = intent.manifest.entries.filter((entry) => !isParked(entry));
  using rest = new Sites(root, { ...intent, manifest: { ...intent.manifest, entries } });
  const examined = observeAll(rest, host.progress);
  if (!examined.ok) return examined;
  for (const sighting of examined.value) announceFindings(sighting, report);
  return OK;
}

/** Warns of what is no longer parked, and of lines and masks that someone has undone. It never fails the command. */
export function warnOfDecay({ context, store }: State, identity: Identity): void {
  const intent = store.intent(identity);
  const looked = intent.ok ? warnOf(context, intent.value) : intent;
  if (!looked.ok) context.report.warn(looked.error);
}
