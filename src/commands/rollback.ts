/** `rollback`: a `run` whose installer puts a kept version back. So it is verified, journalled and undone as any other is. */

import type { NotifierName } from "../base/names.js";
import type { Outcome } from "../base/result.js";
import { OK, ok } from "../base/result.js";
import type { Stuck } from "../engine/restore/recover.js";
import { recoverFirst } from "../engine/restore/recover.js";
import { prepare } from "../engine/retire/prepare.js";
import type { State } from "../engine/state/access.js";
import { withState } from "../engine/state/access.js";
import type { Context } from "../engine/state/context.js";
import { keptInstaller } from "../engine/versions/install-kept.js";
import { planRollback } from "../engine/versions/plan-rollback.js";
import { keptVersion, versionsOfName } from "../engine/versions/product.js";
import type { Plan } from "../plan/plan.js";
import { shownChange } from "./diff.js";
import type { Begun } from "./run.js";
import { begin, installAndConclude } from "./run.js";

export type RollbackRequest = {
  readonly name: NotifierName;
  /** Null for the version that was in service before the present one. */
  readonly to: number | null;
  readonly withData: boolean;
  readonly given: Plan;
};

function beginRollback(
  state: State,
  { name, to, withData, given }: RollbackRequest,
  stuck: readonly Stuck[],
): Outcome<Begun | null> {
  const { context, owner } = state;
  const versions = versionsOfName(state, name);
  if (!versions.ok) return versions;
  const { present } = versions.value;
  if (to === present && !withData)
    return ok(context.report.note({ is: "nothing-to-do/rollback", name, version: to }) ?? null);
  const held = keptVersion(versions.value, to);
  const planned = held.ok ? planRollback(context, versions.value, held.value, given, withData) : held;
  if (!planned.ok) return planned;
  const { kept, plan, leaving, changes } = planned.value;
  const { version } = kept;
  const command = ["rollback", "--to", String(version), ...(withData ? ["--with-data"] : [])];
  const rollback = { version, plan: kept.plan, leaving, rollsBack: withData ? "data" : "files" } as const;
  const request = {
    name,
    plan: () => ok(plan),
    given,
    ifModified: "keep",
    ifRunning: "end-at-seal",
    whenSealed: "further",
    oldVersion: null,
  } as const;
  const prepared = prepare(state, { ...request, install: { needs: [], command, rollback } }, stuck);
  if (!prepared.ok) return prepared;
  if (owner === null)
    context.report.extras.diff = {
      name,
      from: present,
      to: version,
      files: changes.map((one) => shownChange(one)),
      units: [],
    };
  const { attempt } = prepared.value;
  return owner === null || attempt === null ? ok(null) : begin(owner, attempt, keptInstaller(planned.value));
}

export function rollbackCommand(context: Context, request: RollbackRequest): Outcome<void> {
  const begun = withState(context, "own", (state) => {
    const stuck = recoverFirst(state, { name: request.name }, []);
    return stuck.ok && stuck.value !== null ? beginRollback(state, request, stuck.value) : (stuck as Outcome<null>);
  });
  if (!begun.ok || begun.value === null) return begun.ok ? OK : begun;
  return installAndConclude(context, begun.value, { given: request.given, ifModified: "keep" });
}
