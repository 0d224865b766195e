/** A unit that an installer has added and enabled beside a successor, with the very same command: both would run. */

import type { Manifest } from "../../../journal/manifest.js";
import { ownPlace } from "../../base/domain.js";
import type { UnitName } from "../../base/names.js";
import type { Warnings } from "../../base/result.js";
import type { Root } from "../../disk/root.js";
import { UnitPrograms } from "../../jobs/units/unit-programs.js";
import { InstalledUnits } from "../../units/installation.js";

/** What cannot be read is passed over, since this only serves a warning. */
export function warnOfSecondUnits(
  root: Root,
  { handovers }: Manifest,
  added: readonly UnitName[],
  warnings: Warnings,
): void {
  const successors = new Set(
    handovers.filter(({ audience }) => audience === root.domain.manager).map(({ successor }) => successor),
  );
  const others = added.filter((name) => !successors.has(name));
  const read = others.length > 0 && successors.size > 0 ? InstalledUnits.read(root, ownPlace(root.domain)) : null;
  if (!read?.ok) return;
  const [units, programs] = [read.value, new UnitPrograms(root)];
  const commandOf = (name: UnitName): string => {
    const work = programs.workOf(units, name);
    return (work.ok ? work.value.jobs : [])
      .map(({ text }) => text)
      .filter((text) => text.startsWith("ExecStart="))
      .join("\n");
  };
  const byCommand = new Map([...successors].map((name) => [commandOf(name), name]));
  byCommand.delete("");
  for (const unit of others.filter((name) => units.isEnabled(name))) {
    const successor = byCommand.get(commandOf(unit));
    if (successor !== undefined) warnings.warn({ is: "still-running/twice", unit, successor });
  }
}
