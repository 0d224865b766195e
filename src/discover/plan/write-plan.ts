import type { Kind } from "../../../journal/manifest.js";
import { groupBy } from "../../base/group.js";
import type { Plan } from "./plan.js";
import { PLAN_VERSION, SECTIONS } from "./read-plan.js";
import { isPath, type Target } from "./target.js";

function entryOf(what: Target["what"], same: readonly Target[]): string | object {
  const digests = [...new Set(same.flatMap((target) => target.digests))];
  const links = [...new Set(same.flatMap((target) => target.linkTargets))];
  if (digests.length + links.length === 0) return what;
  return {
    [isPath(what) ? "path" : "name"]: what,
    ...(links.length > 0 && { target: links.length === 1 ? links[0] : links }),
    ...(digests.length > 0 && { sha256: digests }),
  };
}

/** A plan as JSON data. Targets that name one thing become one entry with all their pins. */
export function planDocument({ description, targets }: Plan): object {
  const document: Record<string, unknown> = {
    schemaVersion: PLAN_VERSION,
    ...(description !== null && { description }),
  };
  const merged = [...groupBy(targets, ({ what }) => what)];
  for (const kind of Object.keys(SECTIONS) as Kind[]) {
    document[SECTIONS[kind]] = merged
      .filter(([, same]) => same[0]?.kind === kind)
      .map(([what, same]) => entryOf(what, same));
  }
  return document;
}
