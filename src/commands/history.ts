/** `history`: one line for each version of a NAME and each attempt that failed, with what is kept of it. */

import type { Identity } from "../../journal/layout.js";
import { isUnreadable } from "../../journal/store.js";
import { totalSize } from "../base/group.js";
import type { NotifierName } from "../base/names.js";
import type { RootedPath } from "../base/path.js";
import type { Outcome } from "../base/result.js";
import { OK, ok, tryMap } from "../base/result.js";
import { Audit } from "../engine/audit/audit.js";
import type { State } from "../engine/state/access.js";
import { withState } from "../engine/state/access.js";
import type { Context } from "../engine/state/context.js";
import { inService, versionInService } from "../engine/state/in-service.js";
import type { HistoryLine } from "../engine/state/report.js";
import { historyOf } from "../engine/versions/history.js";
import type { Kept } from "../engine/versions/kept.js";
import { contentOf, keptVersions, sizesPooled } from "../engine/versions/kept.js";
import { unknownName } from "../engine/versions/product.js";

/** A file that several versions share counts for the newest, so that the sizes add up. */
function sizesKept(state: State, name: NotifierName, all: readonly Kept[]): Outcome<Map<number, number>> {
  const pooled = sizesPooled(state, name);
  if (!pooled.ok) return pooled;
  const take = (path: RootedPath): number => {
    const bytes = pooled.value.get(path) ?? 0;
    pooled.value.delete(path);
    return bytes;
  };
  return ok(
    new Map(all.map(({ kept }) => [kept.version, contentOf(name, kept).reduce((sum, path) => sum + take(path), 0)])),
  );
}

/** What is parked or kept aside in its claims. */
function bytesHeld({ context, store }: State, identity: Identity): Outcome<number> {
  const intent = store.intent(identity);
  if (!intent.ok) return isUnreadable(intent.error) ? ok(0) : intent;
  using audit = new Audit(context, intent.value);
  const contents = audit.contents();
  return contents.ok ? ok(totalSize([...contents.value.parked, ...contents.value.unlisted])) : contents;
}

export function historyCommand(context: Context, name: NotifierName): Outcome<void> {
  return withState(context, "read", (state) => {
    const [runs, now, kept] = [historyOf(state, name), inService(state, name), keptVersions(state.store, name)];
    if (!runs.ok || !now.ok || !kept.ok) return (!runs.ok ? runs : now.ok ? kept : now) as Outcome<never>;
    if (runs.value.length === 0) return unknownName(state, name);
    const [present, sizes] = [versionInService(state, now.value), sizesKept(state, name, kept.value)];
    if (!present.ok || !sizes.ok) return (present.ok ? sizes : present) as Outcome<never>;
    // No run has installed version 0, and a line of the note can be lost.
    const unrecorded = [...sizes.value.keys(), ...(present.value === null ? [] : [present.value])]
      .filter((version) => !runs.value.some((run) => run.version === version))
      .map((version) => ({ id: null, sequence: 0, version, time: null, command: [], result: "installed" as const }));
    const all = [...unrecorded.sort((a, b) => a.version - b.version), ...runs.value];
    const lines = tryMap(all, (run): Outcome<HistoryLine> => {
      const { id, sequence, version, time, command, result } = run;
      const held = id === null ? ok(0) : bytesHeld(state, { id, sequence, name });
      const isLast = version !== null && all.findLast((one) => one.version === version) === run;
      const own = isLast ? sizes.value.get(version) : undefined;
      const standing = isLast && version === present.value ? "in-service" : own === undefined ? null : "kept";
      return held.ok ? ok({ id, version, time, command, result, standing, keptBytes: held.value + (own ?? 0) }) : held;
    });
    if (lines.ok) context.report.history = lines.value;
    return lines.ok ? OK : lines;
  });
}
