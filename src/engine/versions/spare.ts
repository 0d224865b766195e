/** Of what the rollback of a `run` has moved aside, which part is only the installer's, so that retention may let it go. */

import type { Manifest } from "../../../journal/manifest.js";
import { SPARE_NOTE } from "../../../journal/notes.js";
import type { Spare } from "../../../journal/version.js";
import { isPlace } from "../../../recovery/guard.js";
import type { RootedPath } from "../../base/path.js";
import { coveredBy, ROOT } from "../../base/path.js";
import { ok } from "../../base/result.js";
import { isAmongSettings } from "../../changes/data/signs.js";
import type { Work } from "../../changes/kind.js";
import type { Member } from "../../disk/fingerprint.js";
import { outline } from "../../disk/fingerprint.js";
import { startsDuring, writtenDuring } from "../install/keep-data.js";
import { filesBefore } from "../install/record-install.js";
import { lastInstall } from "../install/sealed-name.js";
import type { TreeBack } from "../restore/guards-back.js";
import type { State } from "../state/access.js";
import type { Owner } from "../state/owner.js";

/**
 * A file stays if anything suggests that it is somebody else's or the service's. So does a setting that no install is known to
 * write, unless COMMAND was seen to.
 */
function staysOf(
  state: State,
  manifest: Manifest,
  trees: readonly TreeBack[],
): (path: RootedPath, file: Member) => boolean {
  const { context } = state;
  const last = lastInstall(state, manifest.name);
  const installed = new Set(last.ok ? last.value?.left.map(({ path }) => path) : []);
  const steps = trees.flatMap((tree) => tree.steps);
  const left = new Set(steps.filter(({ action }) => action === "leave" || action === "merge").map(({ path }) => path));
  const inPlaces = new Set(
    steps.filter(({ guard }) => isPlace(guard.reason) || guard.reason === "unit").map(({ path }) => path),
  );
  const isServices = writtenDuring(manifest, filesBefore(manifest, trees), startsDuring(context, manifest));
  return (path, file) => {
    const writer = context.testimony(path);
    if (coveredBy(left, path) !== undefined || (writer !== null && !(writer.last === "command" && writer.isAlone)))
      return true;
    const isSetting = isAmongSettings(path) && !installed.has(path) && coveredBy(inPlaces, path) === undefined;
    return writer === null && (isSetting || isServices(path, file));
  };
}

/** Before the previous version starts again. If the machine has run on since COMMAND, anybody may have written anything. */
export function noteSpare(state: State, owner: Owner, work: Work, trees: readonly TreeBack[]): void {
  const { root, ownRun, services } = state.context;
  const { manifest } = work.sites.intent;
  const moved = [...work.keptAside].filter(([, from]) => from !== "claim");
  if (moved.length === 0 || (ownRun !== manifest.id && !services.watchers.isPromptFor(manifest.id))) return;
  const stays = staysOf(state, manifest, trees);
  const spares = moved.flatMap(([at, from]): Spare[] => {
    const listed = root.withParent(at, (claim, name) => {
      const stat = claim.stat(name);
      return stat.ok && stat.value !== null ? outline(claim, name, stat.value) : ok(null);
    });
    if (!listed.ok || listed.value === null || from === "claim") return [];
    if (from === "copy") return [{ at, staying: [] }];
    const { members } = listed.value;
    if (members === undefined) return stays(from, { ...listed.value, path: "" }) ? [] : [{ at, staying: [] }];
    const staying = members.filter(
      (one) => one.type !== "directory" && stays(`${from === ROOT ? "" : from}/${one.path}` as RootedPath, one),
    );
    return [{ at, staying: staying.map(({ path }) => path) }];
  });
  // On a full disk it cannot be written, and then all stays.
  owner.writer.note(manifest, SPARE_NOTE, spares);
}
