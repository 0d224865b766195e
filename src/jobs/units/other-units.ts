/** The own manager's units that nobody named, but that a retirement or an install reaches. What cannot be read is passed over. */

import { groupBy } from "../../base/group.js";
import { stemOf, type UnitName } from "../../base/names.js";
import { once } from "../../base/once.js";
import { coveredBy, nameOf, type RootedPath } from "../../base/path.js";
import { namesOf } from "../../base/units.js";
import type { Root } from "../../disk/root.js";
import type { Job } from "../job.js";
import { machineOf } from "../machine.js";
import { namesAny } from "../name-filter.js";
import { locationsOn } from "../resolver.js";
import { readOwnUnits, type Unit } from "./unit-sets.js";

/** A transient unit cannot be started again once it has stopped. */
const isLasting = ({ file }: Unit): boolean => !file.path.startsWith("/run/systemd/transient/");

export class OtherUnits {
  readonly #machine = once(() => machineOf(this.root));
  readonly #units = once(() => readOwnUnits(this.#machine()));

  constructor(private readonly root: Root) {}

  /** The daemons whose program or script is at or below one of these paths. A job is none: its next run finds whatever is there. */
  daemonsRunning(paths: readonly RootedPath[]): UnitName[] {
    if (paths.length === 0) return [];
    const [set, { resolver }, meant] = [this.#units(), this.#machine(), new Set(paths)];
    const units = set.all(namesAny(paths.map(nameOf))).filter(isLasting);
    const jobs = new Set(units.flatMap(({ name, triggers }) => (name.endsWith(".socket") ? [] : triggers)));
    const isJob = ({ name, isOneshot }: Unit): boolean =>
      isOneshot || jobs.has(name) || set.has(`${stemOf(name)}.timer` as UnitName);
    const runsOne = ({ text, programs, searchPath }: Job): boolean =>
      text.startsWith("ExecStart=") &&
      programs
        .flatMap((word) => locationsOn(resolver.trail(word, searchPath)))
        .some((location) => coveredBy(meant, location) !== undefined);
    return namesOf(units.filter((unit) => !isJob(unit) && unit.jobs.some(runsOne)));
  }

  /** Those that systemd stops when one of these starts. Either side may have the `Conflicts=`. */
  conflictsOf(names: readonly UnitName[]): UnitName[] {
    if (names.length === 0) return [];
    const set = this.#units();
    const objecting = set.all(namesAny(names)).filter(({ conflicts }) => conflicts.some((one) => names.includes(one)));
    return [...names.flatMap((name) => set.unit(name)?.conflicts ?? []), ...namesOf(objecting)].map((name) =>
      set.realName(name),
    );
  }

  /** Those of `running` that systemd stops along with one of these, directly or through each other. */
  dependentsOf(names: readonly UnitName[], running: Iterable<UnitName>): UnitName[] {
    if (names.length === 0) return [];
    const set = this.#units();
    const needs = [...running].flatMap((name) => set.unit(name)?.stopsWith.map((on) => ({ name, on })) ?? []);
    const byNeed = groupBy(needs, ({ on }) => set.realName(on));
    const [named, reached] = [new Set(names), new Set(names)];
    for (const stopped of reached) for (const { name } of byNeed.get(stopped) ?? []) reached.add(name);
    return [...reached].filter((name) => !named.has(name));
  }
}
