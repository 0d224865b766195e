import { rooted } from "../base/path.js";
import { BOOT_UNIT } from "../base/units.js";
import type { Root } from "../disk/root.js";
import { directoriesOf, SYSTEM } from "./directories.js";

/** `needless`: systemd is not installed. */
export type BootUnitState = "enabled" | "disabled" | "masked" | "missing" | "needless";

/** Whether anything would recover at boot. */
export function bootUnitIn(root: Root): BootUnitState {
  const endOf = (path: string): string | null => {
    const followed = root.follow(rooted(path));
    return followed.ok && (followed.value.end !== null || followed.value.hops.at(-1) === "/dev/null")
      ? (followed.value.hops.at(-1) ?? null)
      : null;
  };
  const first = (suffix: string): string | undefined =>
    directoriesOf(SYSTEM)
      .map((directory) => endOf(`${directory}/${suffix}`))
      .find((end) => end !== null);
  const file = first(BOOT_UNIT);
  if (file === "/dev/null") return "masked";
  if (file !== undefined) return first(`sysinit.target.wants/${BOOT_UNIT}`) === undefined ? "disabled" : "enabled";
  return endOf("/usr/lib/systemd/systemd") === null && endOf("/lib/systemd/systemd") === null ? "needless" : "missing";
}
