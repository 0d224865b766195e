/** What the commands that look and delete know of guards: which there are, and the copies that have outlived a seal. */

import type { Guard } from "../../../journal/guard.js";
import type { InMirror, OnlyCopy } from "../../../journal/install.js";
import type { Identity } from "../../../journal/layout.js";
import { isRun } from "../../../journal/manifest.js";
import { isPlace } from "../../../recovery/guard.js";
import { coveredBy, parentOf } from "../../base/path.js";
import { type Outcome, ok, type Problem, tryMap } from "../../base/result.js";
import { contentAt } from "../../changes/guard/evidence.js";
import { mirroredAt } from "../../changes/guard/mirror.js";
import { sparedForPackages } from "../../changes/guard/packaged.js";
import type { Sites } from "../../changes/sites.js";
import type { Stat } from "../../disk/disk.js";
import { Owners } from "../../packages/owners.js";
import type { State } from "../state/access.js";
import type { Context } from "../state/context.js";

/** For a preview: what was asked for, and of the rest what is there and no package's. */
export function guardsToShow({ root, rootPath }: Context, guards: readonly Guard[]): Guard[] {
  const present = guards.flatMap((guard) => {
    const stat = root.withParent(guard.path, (parent, name) => parent.stat(name));
    return stat.ok && stat.value !== null ? [{ ...guard, type: stat.value.type }] : [];
  });
  const packaged = sparedForPackages(
    new Owners({ root, rootPath }),
    present.filter(({ reason }) => !isPlace(reason)),
  );
  const there = new Set(present.map(({ path }) => path).filter((path) => !packaged.has(path)));
  const asked = guards.filter(({ reason, optional }) => (reason === "named" || reason === "target") && !optional);
  const shown = new Map(
    [...guards.filter(({ path }) => there.has(path)).reverse(), ...asked].map((guard) => [guard.path, guard]),
  );
  const own = new Set([...shown.values()].filter(({ reason }) => !isPlace(reason)).map(({ path }) => path));
  return guards.filter(
    (guard) => shown.get(guard.path) === guard && coveredBy(own, parentOf(guard.path)) === undefined,
  );
}

/** Those of a sealed `run`. */
export function onlyCopiesIn({ store }: State, identity: Identity): Outcome<readonly OnlyCopy[]> {
  const record = store.install(identity);
  return record.ok ? ok(record.value?.copies ?? []) : record;
}

/** Says where each stays. Gives what is wrong with them. */
export function inspectCopies(state: State, sites: Sites, hashes: boolean): Outcome<Problem[]> {
  const { root, report } = state.context;
  const { id, name } = sites.intent.manifest;
  const record = isRun(sites.intent.manifest) ? state.store.install(sites.intent.manifest) : ok(null);
  if (!record.ok) return record;
  const { copies = [], notApplied = [] } = record.value ?? {};
  const statOf = (at: InMirror): Outcome<Stat | null> =>
    root.withParent(mirroredAt(sites, at), (parent, own) => parent.stat(own));
  for (const one of notApplied) {
    const stat = statOf(one);
    if (!stat.ok) return stat;
    if (stat.value !== null)
      report.note({ is: "modified-kept/not-applied", path: one.path, at: mirroredAt(sites, one), isEdit: false });
  }
  const damage = tryMap(copies, (copy): Outcome<Problem[]> => {
    const [{ path }, parked, stat] = [copy, mirroredAt(sites, copy), statOf(copy)];
    if (!stat.ok || stat.value === null) return stat.ok ? ok([{ is: "parked-missing", path, parked }]) : stat;
    const digest = hashes ? root.withParent(parked, contentAt) : ok(copy.sha256);
    if (!digest.ok) return digest;
    if (digest.value !== copy.sha256 || stat.value.size !== copy.size)
      return ok([{ is: "parked-altered", path, parked }]);
    report.note({ is: "only-copy/guarded", path, at: parked, id, name });
    return ok([]);
  });
  return damage.ok ? ok(damage.value.flat()) : damage;
}
