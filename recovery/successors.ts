/** What the recorded handovers mean for each NEW. Several OLDs may share one. */

import { groupBy } from "../src/base/group.js";
import type { ManagerId } from "../src/base/manager-id.js";
import { isUnitName, type UnitName } from "../src/base/names.js";
import { type Handover, hears, type Recorded } from "../src/base/units.js";

/** One NEW in one audience. `standing` and `old` are of the OLD that decides. */
export type NewUnit = Pick<Handover, "audience" | "home" | "earlier" | "standing" | "old"> & {
  readonly name: UnitName;
  /** It has the name of a retired unit, whose own links and state a restore brings back. */
  readonly sharesName: boolean;
  readonly handovers: readonly Handover[];
};

/** An OLD that is kept outweighs the others, since the two must not both run. */
const PRECEDENCE = ["kept", "enabled", "disabled", "absent"] as const;

function decisiveAmong<T extends Pick<Handover, "standing">>(group: readonly T[]): T | undefined {
  return PRECEDENCE.flatMap((rank) => group.filter(({ standing }) => standing === rank))[0];
}

/** One that is kept under its own name is its own successor, and is not touched. */
export function successorsOf({ handovers, units }: Pick<Recorded, "handovers" | "units">): NewUnit[] {
  const groups = groupBy(handovers, ({ successor, audience }) => `${successor} ${audience}`);
  return [...groups.values()].flatMap((group) => {
    const decisive = decisiveAmong(group);
    if (
      decisive === undefined ||
      group.some((one) => one.standing === "kept" && one.old === one.successor && one.from === null)
    )
      return [];
    const { successor: name, audience, home, earlier, standing, old } = decisive;
    const sharesName = units.some(
      (unit) =>
        unit.name === name &&
        unit.files.length > 0 &&
        (decisive.from === null
          ? (unit.audience === "system") === (audience === "system")
          : unit.audience === audience),
    );
    return [{ name, audience, home, earlier, standing, old, sharesName, handovers: group }];
  });
}

export type LocalNewUnit = NewUnit & {
  /** Null where its OLD was absent, so that it is what its package makes it. */
  readonly shouldRun: boolean | null;
  /** Before the retirement. Null where nobody could see it and it may have been running. */
  readonly wasActive: boolean | null;
};

/** Whether OLD counts as running, in the managers that are meant. A crash, or the loss of its file, is nobody's choice. */
export function ranIn(
  { old, standing, why, activity }: Handover,
  isMeant: (manager: ManagerId) => boolean,
  enabledMeansRunning: boolean,
): boolean {
  if (why === "masked" || why === "service-masked" || why === "yields") return false;
  const seen = activity.filter(({ manager }) => isMeant(manager));
  const isUnknown = !isUnitName(old) || enabledMeansRunning || seen.length === 0 || why === "file-gone";
  return seen.some((one) => one.old) || (standing === "enabled" && (isUnknown || seen.some(({ failed }) => failed)));
}

/** A user's manager reads both that user's links and those for all users. */
export function successorsIn(recorded: Recorded, manager: ManagerId, enabledMeansRunning: boolean): LocalNewUnit[] {
  const heard = successorsOf(recorded).filter(({ audience }) => hears(manager, audience));
  return [...groupBy(heard, ({ name }) => name).values()].flatMap((group) => {
    const successor = decisiveAmong(group);
    if (successor === undefined) return [];
    const { standing } = successor;
    const handovers = group.flatMap((one) => one.handovers);
    const seen = handovers.flatMap(({ activity }) => activity.filter((one) => one.manager === manager));
    const oldRan = handovers.some((one) => ranIn(one, (seen) => seen === manager, enabledMeansRunning));
    const shouldRun = standing === "absent" ? null : standing !== "kept" && oldRan;
    const unseen = group.some(({ earlier }) => earlier === "enabled") ? null : false;
    const wasActive = seen.length === 0 ? unseen : seen.some((one) => one.successor);
    return [{ ...successor, handovers, shouldRun, wasActive }];
  });
}
