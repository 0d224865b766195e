/** The steps between a finished install and its seal, which `seal` and `run` share. */

import type { Manifest } from "../../../journal/manifest.js";
import { guardedClaims, isRun } from "../../../journal/manifest.js";
import { groupByParent } from "../../base/group.js";
import { rooted } from "../../base/path.js";
import type { Outcome } from "../../base/result.js";
import { fail, OK, ok, tryEach, unfinished } from "../../base/result.js";
import { isClosed } from "../../disk/root.js";
import type { Installed } from "../install/record-install.js";
import { takeInInstall } from "../install/record-install.js";
import type { State } from "../state/access.js";
import type { Owner } from "../state/owner.js";
import { recordedIn } from "../state/recorded.js";
import type { HandedOver } from "./hand-over.js";
import { handOver, planHandOver } from "./hand-over.js";

/** Where installers put things. */
const INSTALL_PLACES = ["/", "/etc", "/usr", "/usr/local", "/opt", "/var", "/var/lib"];

/** Installers seldom sync. A seal must not outlive the replacement's own files. */
function syncInstalled(owner: Owner, manifest: Manifest): Outcome<void> {
  const { entries, handovers } = manifest;
  const { home } = owner.context.root.domain;
  const synced = new Set<number>();
  const places = [
    ...(home === null ? INSTALL_PLACES.map(rooted) : [home]),
    ...handovers.flatMap((one) => one.home ?? []),
    ...groupByParent(entries).keys(),
    ...guardedClaims(manifest),
  ];
  return tryEach(places, (path) => {
    const opened = owner.context.root.openDirectory(path);
    if (!opened.ok || opened.value === null) return opened.ok || isClosed(opened.error) ? OK : opened;
    using directory = opened.value;
    const stat = directory.describe();
    if (!stat.ok || synced.has(stat.value.device)) return stat;
    synced.add(stat.value.device);
    return owner.root.syncFileSystem("what the installer wrote", directory);
  });
}

export type TakenOver = {
  readonly manifest: Manifest;
  readonly installed: Installed;
  readonly handed: HandedOver;
};

/** Records what the install left, ends the old notifier, and enables and starts the successors. `editsWin` keeps an edited unit or cron file in force. */
export function takeOver(state: State, owner: Owner, manifest: Manifest, editsWin: boolean): Outcome<TakenOver> {
  const { host, services, forPackage } = state.context;
  const record = (): Outcome<Installed> => {
    const intent = state.store.intent(manifest);
    return intent.ok ? takeInInstall(state, owner, intent.value, editsWin) : intent;
  };
  // What a run does not apply may be the successor's own file. Any other seal writes nothing if it cannot go through.
  const early = isRun(manifest) ? record() : ok(null);
  if (!early.ok) return early;
  const plan = planHandOver(state, manifest);
  if (!plan.ok) return plan;
  host.holdSignals();
  // A package's OLD may have no way back. And a signal that went to COMMAND has had its answer.
  const isCalledOff = forPackage || host.signalled() ? () => false : () => host.signalled();
  const installed = early.value === null ? record() : ok(early.value);
  if (!installed.ok) return installed;
  // The old package's prerm may have stopped OLD, so for a package, enabled means running.
  const { changed } = installed.value;
  const handing = { enabledMeansRunning: forPackage, changed, isCalledOff };
  const ended = services.endOldNotifier(recordedIn(manifest), "before-seal");
  const handed = ended.ok ? handOver(owner, manifest, plan.value, handing) : ended;
  return handed.ok ? ok({ manifest, installed: installed.value, handed: handed.value }) : handed;
}

/** Once the successors have been verified. */
export function finishTakeOver(owner: Owner, { manifest, installed }: TakenOver): Outcome<void> {
  const { services, report, forPackage } = owner.context;
  const ended = services.endPreviousVersion(recordedIn(manifest), installed.replaced);
  if (ended.ok) report.adopt(installed.remarks);
  // dpkg and rpm have synced their own files. It comes last, so that a busy disk does not lengthen the outage.
  if (!ended.ok || forPackage || !(isRun(manifest) || manifest.handovers.length > 0)) return ended;
  const synced = syncInstalled(owner, manifest);
  if (!synced.ok) report.noteChange();
  return synced.ok ? OK : fail(unfinished(synced.error, ["seal", manifest.name]));
}
