/** One line for preinst, postinst and postrm: what dpkg passes says which step of the transaction this is. */

import type { Manifest } from "../../journal/manifest.js";
import { isUnitName, type NotifierName } from "../base/names.js";
import { OK, type Outcome, ok, tryEach } from "../base/result.js";
import type { Handover } from "../base/units.js";
import { claimAt } from "../changes/quadlet-names.js";
import { forgetSameNamed, keepSuccessorsOff } from "../engine/handover/debhelper-records.js";
import { afterRecovery, type Stuck } from "../engine/restore/recover.js";
import type { Wanted } from "../engine/retire/scope.js";
import { type State, withState } from "../engine/state/access.js";
import type { Context } from "../engine/state/context.js";
import { otherHolder, setHolder } from "../engine/state/package-holders.js";
import { isOpen, newestRetirement, selected, standingOf } from "../engine/state/selection.js";
import { CallingPackage } from "../packages/calling-package.js";
import { hasVendorFile } from "../packages/helper-records.js";
import { oldsOfOtherPackages } from "../succession/other-packages.js";
import { discardIn } from "./discard.js";
import { handoversTakenBack, restoreOrSeal } from "./failed-successor.js";
import { restoreIn } from "./restore.js";
import { retireCommand, retireIn } from "./retire.js";
import { sealIn } from "./seal.js";

/** What dpkg is doing. `version` is the other one: the old in `install`, `upgrade` and `abort`, the coming in `replace`. */
export type MaintscriptCall = {
  readonly step: "install" | "upgrade" | "configure" | "resume" | "abort" | "replace" | "remove" | "purge" | "none";
  readonly version: string;
};

export type MaintscriptRequest = MaintscriptCall &
  Wanted & { readonly restoreOnRemove: boolean; readonly discardOnPurge: boolean };

/** `caller` is null if the environment names no package. */
type Script = MaintscriptRequest & { readonly caller: CallingPackage | null };

type ScriptStep = (state: State, script: Script, stuck: readonly Stuck[]) => Outcome<void>;

/** The manifest of NAME's newest retirement, if that is open or, with `evenSealed`, still parked. */
function parkedUnder(state: State, name: NotifierName, evenSealed: boolean): Outcome<ParkedRetirement | null> {
  const newest = newestRetirement(state, { name });
  if (!newest.ok) return newest;
  if (newest.value?.marker.phase !== "retired" || (newest.value.sealed && !evenSealed)) return ok(null);
  const manifest = state.store.manifest(newest.value);
  return manifest.ok ? ok({ manifest: manifest.value, sealed: newest.value.sealed }) : manifest;
}

type ParkedRetirement = { readonly manifest: Manifest; readonly sealed: boolean };

const hasSuccessors = (parked: ParkedRetirement | null): parked is ParkedRetirement =>
  parked !== null && parked.manifest.handovers.length > 0;

/**
 * Whether an upgrade comes from a version without the replacement, which after a seal means that there was a downgrade.
 * Where dpkg's database does not say, the only version known to be such is the one that was retired from.
 */
function comesFromBefore(state: State, { name, caller, version }: Script): boolean {
  const known = caller?.comesFromBefore(name) ?? null;
  if (known !== null) return known;
  const newest = newestRetirement(state, { name });
  const manifest = newest.ok && newest.value !== null ? state.store.manifest(newest.value) : null;
  return manifest?.ok === true && manifest.value.oldVersion === version;
}

const retire: ScriptStep = (state, script, stuck) => {
  const { name, step, version, caller } = script;
  const open = parkedUnder(state, name, false);
  if (!open.ok) return open;
  // An earlier version was unpacked and never configured. Its handover waits for a postinst, when the successor is set up.
  if (hasSuccessors(open.value) && (open.value.manifest.oldVersion ?? version) !== version)
    return ok(state.context.report.note({ is: "nothing-to-do/unpacked", subject: name }));
  const whenSealed = step === "install" || comesFromBefore(state, script) ? "recognised" : "nothing";
  const request = { ...script, whenSealed, oldVersion: version, instance: caller?.instance ?? null } as const;
  const isFirstEver = state.owner === null && !state.context.dryRun;
  return isFirstEver ? retireCommand(state.context, request) : retireIn(state, request, stuck);
};

/**
 * When dpkg gives up an upgrade or removal of a half-configured package, it calls the package installed without another
 * `configure`, and debhelper's snippets enable its units. So `resume` must hand over too.
 */
const configure: ScriptStep = (state, { name, step, caller }) => {
  const keepOff = (handovers: readonly Handover[]): Outcome<void> =>
    state.owner !== null && caller?.isKnownToDpkg() ? keepSuccessorsOff(state.owner, caller.name, handovers) : OK;
  const open = parkedUnder(state, name, false);
  if (!open.ok) return open;
  if (step === "resume" && !hasSuccessors(open.value)) return OK;
  const kept = keepOff(
    open.value?.manifest.handovers.filter(({ standing }) => standing === "disabled" || standing === "kept") ?? [],
  );
  if (!kept.ok) return kept;
  let waiting = handoversTakenBack(state, name);
  if (waiting.ok && waiting.value.length === 0) {
    const sealed = sealIn(state, { name }, { fallback: restoreOrSeal(state) });
    waiting = sealed.ok ? handoversTakenBack(state, name) : sealed;
  }
  if (!waiting.ok || waiting.value.length === 0) return waiting.ok ? OK : waiting;
  state.context.report.note({ is: "unsealed/waiting", name });
  return keepOff(waiting.value);
};

/** What another package or another instance retired, it also unpacked the replacement for. */
const abort: ScriptStep = (state, { name, version, caller }) => {
  const open = parkedUnder(state, name, false);
  if (!open.ok) return open;
  if (caller !== null && (open.value?.manifest.instance ?? caller.instance) !== caller.instance)
    return ok(state.context.report.note({ is: "nothing-to-do/unpacked", subject: name }));
  return restoreIn(state, { selector: { name }, sealed: false, permits: [], onlyFor: version });
};

/** The replacement is going. One that was never configured has replaced nothing, so it needs no leave to hand back. */
function isToGoBack({ manifest, sealed }: ParkedRetirement, { restoreOnRemove, caller }: Script): boolean {
  if (sealed || manifest.oldVersion === null) return restoreOnRemove;
  // A package that takes this one's place may use the same NAME, and its preinst runs first.
  return caller === null || (manifest.instance?.split(":")[0] ?? caller.name) === caller.name;
}

const handBack = (state: State, name: NotifierName): Outcome<void> =>
  restoreIn(state, { selector: { name }, sealed: true, permits: [] });

const remove: ScriptStep = (state, script) => {
  const { name, caller, restoreOnRemove } = script;
  const parked = parkedUnder(state, name, true);
  if (!parked.ok) return parked;
  if (parked.value === null) return restoreOnRemove ? handBack(state, name) : OK;
  if (!isToGoBack(parked.value, script)) {
    const { root, report } = state.context;
    const olds =
      parked.value.sealed && caller !== null ? oldsOfOtherPackages(root, parked.value.manifest, caller.name) : ok([]);
    if (!olds.ok) return olds;
    // Nothing of a removed package runs, and it would find its job switched off if it were installed again.
    if (!olds.value.some(({ removed }) => removed))
      return tryEach(olds.value, ({ path, owner }) =>
        ok(report.warn({ is: "restore-skipped/package", path, name, owner })),
      );
  }
  if (state.owner !== null && caller !== null) forgetSameNamed(state.owner, caller.name, parked.value.manifest);
  return handBack(state, name);
};

/** A version that ships the old notifier cannot revive it: to dpkg and debhelper, the administrator has turned it off. */
function shipsPredecessor({ root }: Context, { handovers }: Manifest, { caller }: Script): boolean {
  return handovers.some(({ old, successor, audience }) =>
    isUnitName(old) ? old !== successor && hasVendorFile(root, old, audience) : caller?.comingConffiles().includes(old),
  );
}

const downgrade: ScriptStep = (state, script) => {
  const { name, version } = script;
  const parked = parkedUnder(state, name, true);
  if (!parked.ok || parked.value === null) return parked.ok ? OK : parked;
  if (isToGoBack(parked.value, script) || shipsPredecessor(state.context, parked.value.manifest, script))
    return handBack(state, name);
  return ok(state.context.report.warn({ is: "restore-skipped/downgrade", name, version }));
};

const purge: ScriptStep = (state, { name, discardOnPurge }) => {
  const newest = newestRetirement(state, { name });
  if (!newest.ok) return newest;
  if (discardOnPurge && !isOpen(newest.value)) return discardIn(state, { name }, true);
  const identities = selected(state, { name });
  if (!identities.ok) return identities;
  return tryEach(identities.value, (identity) => {
    const standing = standingOf(state, identity);
    if (!standing.ok || standing.value.marker.phase !== "retired") return standing;
    const intent = state.store.intent(identity);
    if (!intent.ok) return intent;
    const claims = intent.value.claims.map(({ directory }) => claimAt(state.context.root, identity.id, directory));
    const is = standing.value.sealed ? "left-in-claim/purge" : "unsealed/purge";
    return claims.length === 0 ? OK : ok(state.context.report.warn({ is, name, claims }));
  });
};

/** Only the last package to let go of NAME restores or discards. */
function ifLast(until: "removed" | "purged", step: ScriptStep): ScriptStep {
  return (state, script, stuck) => {
    const { name, caller } = script;
    const other = caller === null ? ok(undefined) : otherHolder(state, name, caller, until);
    if (!other.ok) return other;
    if (other.value === undefined) return step(state, script, stuck);
    return ok(state.context.report.note({ is: "nothing-to-do/held", name, holder: other.value }));
  };
}

/** Null if there is nothing to do, whatever the records say. */
function stepFor({ step, name, version, caller }: Script): ScriptStep | null {
  switch (step) {
    case "install":
    case "upgrade":
      return retire;
    case "configure":
    case "resume":
      return configure;
    case "abort":
      return abort;
    case "replace":
      return caller?.goesBackBefore(name, version) ? ifLast("removed", downgrade) : null;
    case "remove":
      return caller?.staysInstalled() ? null : ifLast("removed", remove);
    case "purge":
      return (caller?.instances ?? 1) > 1 ? null : ifLast("purged", purge);
    case "none":
      return null;
  }
}

/** Where dpkg is not the caller, its database will not say who holds NAME. */
function noteHolder(context: Context, { name, step, version, caller }: Script): Outcome<void> {
  const comes = step === "install" || step === "upgrade";
  const goes = step === "remove" || (step === "abort" && version === "");
  if (caller === null || context.environment.DPKG_RUNNING_VERSION !== undefined || !(comes || goes)) return OK;
  return withState(context, comes ? "create" : "own", (state) => setHolder(state, name, caller.name, comes));
}

export function maintscriptCommand(given: Context, request: MaintscriptRequest): Outcome<void> {
  const context = { ...given, forPackage: true };
  const script = { ...request, caller: CallingPackage.of(context.root, context.rootPath, context.environment) };
  const step = stepFor(script);
  if (step === null) return OK;
  const done = withState(context, request.step === "configure" ? "create" : "own", (state) =>
    afterRecovery(state, { name: request.name }, [], (stuck) => step(state, script, stuck)),
  );
  const noted = done.ok || request.step === "remove" ? noteHolder(context, script) : OK;
  return done.ok ? noted : done;
}
