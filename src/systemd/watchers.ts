/** A watcher is a passing unit, outside the caller's control group, which undoes a `run` that is killed. */

import { isUp } from "../../recovery/unit-snapshot.js";
import type { Domain } from "../base/domain.js";
import type { TransactionId, UnitName } from "../base/names.js";
import type { Outcome } from "../base/result.js";
import { ok } from "../base/result.js";
import { BOOT_UNIT, namesOf, RESCUE_PREFIX, WATCHER_PREFIX } from "../base/units.js";
import type { LiveSystem } from "./manager.js";
import { callIn } from "./own-call.js";

const watcherOf = (id: TransactionId): UnitName => `${WATCHER_PREFIX}${id}.service` as UnitName;

const bootUnitsOf = (id: TransactionId): UnitName[] => [BOOT_UNIT, `${RESCUE_PREFIX}${id}.service` as UnitName];

/** A shell holds the executable open and waits on the lifeline. Only if that ends without a line does a second mothball start. */
const WAITING = 'exec 3<"$1" 4<"$0"; shift; { read -r _ <&4 || exec /proc/self/fd/3 "$@"; } &';

export class Watchers {
  readonly #releases: (() => void)[] = [];

  constructor(
    private readonly live: LiveSystem,
    private readonly domain: Domain,
  ) {}

  /** Starts one that goes to work when this process ends, unless the function that this gives has been called. */
  leave(id: TransactionId): Outcome<() => void> {
    const { own, self } = this.live;
    const lifeline = this.live.lifeline();
    if (!lifeline.ok) return lifeline;
    const call = callIn(this.domain, [lifeline.value.path, ...self.argv, "recover", "--watch", id], WAITING);
    const launched = own.launch(watcherOf(id), `Undo the mothball run ${id} if it is killed`, call);
    return launched.ok ? ok(lifeline.value.release) : launched;
  }

  start(id: TransactionId): Outcome<unknown> {
    const started = this.leave(id);
    if (started.ok) this.#releases.push(started.value);
    return started;
  }

  /** Which of the units that recover by themselves this process is, if any. */
  callerFor(id: TransactionId): "boot" | "watcher" | null {
    const shown = this.live.whyNoSystemd() === null ? this.live.own.show([...bootUnitsOf(id), watcherOf(id)]) : null;
    const own = shown?.ok ? shown.value.find(({ isCaller }) => isCaller) : undefined;
    return own === undefined ? null : own.name === watcherOf(id) ? "watcher" : "boot";
  }

  /** Once a watcher has done what they could not. */
  clearBootUnits(id: TransactionId): void {
    const shown = this.live.own.show(bootUnitsOf(id));
    const failed = shown.ok ? shown.value.filter(({ activeState }) => activeState === "failed") : [];
    if (failed.length > 0) this.live.own.resetFailed(namesOf(failed));
  }

  stopAll(): void {
    for (const release of this.#releases.splice(0)) release();
  }

  /** Whether nobody can have worked on the machine since a `run` died: its watcher is still there, or the boot has only just begun. */
  isPromptFor(id: TransactionId): boolean {
    const { own } = this.live;
    if (this.live.whyNoSystemd() !== null) return false;
    const [stage, watcher] = [own.stage(), own.show([watcherOf(id)])];
    return (stage.ok && stage.value === "early-boot") || (watcher.ok && watcher.value.some(isUp));
  }

  /** Once a drop-in that calls mothball has been written. */
  reloadOwnUnits(): Outcome<unknown> {
    return this.live.own.reload();
  }
}
