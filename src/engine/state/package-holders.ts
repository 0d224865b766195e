/**
 * Several packages can have the line for one NAME, as when one is renamed. dpkg's database shows which. rpm's cannot
 * always be asked from a scriptlet, so there each package records itself.
 */

import type { NotifierName } from "../../base/names.js";
import { OK, type Outcome, ok } from "../../base/result.js";
import { Reader } from "../../jobs/reader.js";
import type { CallingPackage } from "../../packages/calling-package.js";
import { isInstalledRpm } from "../../packages/rpm.js";
import type { State } from "./access.js";
import { selected } from "./selection.js";

export function setHolder({ store, owner }: State, name: NotifierName, holder: string, holds: boolean): Outcome<void> {
  const recorded = store.holders(name);
  if (!recorded.ok) return recorded;
  return owner === null || recorded.value.includes(holder) === holds ? OK : owner.writer.setHolder(name, holder, holds);
}

/** The packages whose scripts have retired under a name. They may have done so before holders were recorded. */
function retirersOf(state: State, name: NotifierName): Outcome<string[]> {
  const identities = selected(state, { name });
  if (!identities.ok) return identities;
  const manifests = identities.value.map((identity) => state.store.manifest(identity));
  return ok(manifests.flatMap((manifest) => (manifest.ok && manifest.value.by?.package) || []));
}

/** A package other than the caller that is installed, or with `until` set to `purged`, that dpkg still remembers. */
export function otherHolder(
  state: State,
  name: NotifierName,
  caller: CallingPackage,
  until: "removed" | "purged",
): Outcome<string | undefined> {
  const { root, rootPath } = state.context;
  const [known] = caller.othersWith(name, until === "removed" ? "preinst" : "postrm");
  if (known !== undefined) return ok(known);
  const recorded = state.store.holders(name);
  if (!recorded.ok) return recorded;
  const retirers = retirersOf(state, name);
  if (!retirers.ok) return retirers;
  const reader = new Reader(root);
  const others = [...new Set([...recorded.value, ...retirers.value])].filter((other) => other !== caller.name);
  return ok(others.find((other) => isInstalledRpm(reader, rootPath, other) ?? recorded.value.includes(other)));
}
