/** What the recorded handovers mean for each NEW. Several OLDs may share one. */
import { groupBy } from "../../base/group.js";
import type { UnitName } from "../../base/names.js";
import { type Handover, hears, type Manager, type Predecessor } from "../../base/units.js";
import type { Recorded } from "../services.js";

/** One NEW in one audience. */
export type Successor = Pick<Handover, "audience" | "home" | "earlier"> & {
  readonly name: UnitName;
  /** Of the OLD that decides. */
  readonly standing: Predecessor["standing"];
  readonly old: Predecessor["old"];
  /** It has the name of a retired unit, whose own links and state a restore brings back. */
  readonly sharesName: boolean;
  readonly handovers: readonly Handover[];
};

/** An OLD that is kept outweighs the others, since the two must not both run. */
const PRECEDENCE = ["kept", "enabled", "disabled", "absent"] as const;

/** One that is kept under its own name is its own successor, and is not touched. */
export function successorsOf({ handovers = [], units }: Recorded): Successor[] {
  const groups = groupBy(handovers, ({ successor, audience }) => `${successor} ${audience}`);
  return [...groups.values()].flatMap((group) => {
    const [decisive] = PRECEDENCE.flatMap((rank) => group.filter(({ standing }) => standing === rank));
    if (decisive === undefined || group.some((one) => one.standing === "kept" && one.old === one.successor)) return [];
    const { successor: name, audience, home, earlier, standing, old } = decisive;
    const sharesName = units.some(
      (unit) => unit.name === name && unit.files.length > 0 && (unit.audience === "system") === (audience === "system"),
    );
    return [{ name, audience, home, earlier, standing, old, sharesName, handovers: group }];
  });
}

export type Local = Successor & {
  readonly oldWasActive: boolean | null;
  /** NEW, before the retirement. Null where nobody could see it and it may have been running. */
  readonly wasActive: boolean | null;
  readonly wasAbsent: boolean;
};

/** A user's manager reads both that user's links and those for all users. */
export function successorsIn(recorded: Recorded, manager: Manager): Local[] {
  const heard = successorsOf(recorded).filter(({ audience }) => hears(manager, audience));
  return [...groupBy(heard, ({ name }) => name).values()].flatMap((group) => {
    const [successor] = PRECEDENCE.flatMap((rank) => group.filter(({ standing }) => standing === rank));
    if (successor === undefined) return [];
    const handovers = group.flatMap((one) => one.handovers);
    const seen = handovers.flatMap(({ activity }) => activity.filter((one) => one.manager === manager));
    const unseen = group.some(({ earlier }) => earlier === "enabled") ? null : false;
    return [
      {
        ...successor,
        handovers,
        oldWasActive: seen.length === 0 ? null : seen.some(({ old }) => old),
        wasActive: seen.length === 0 ? unseen : seen.some((one) => one.successor),
        wasAbsent: successor.earlier === "absent",
      },
    ];
  });
}
