import { parsePath, rooted } from "../base/path.js";
import type { Problem } from "../base/problems/catalogue.js";
import { BOOT_UNIT } from "../base/units.js";
import type { Root } from "../disk/root.js";
import { directoriesOf, SYSTEM } from "./directories.js";

/** `needless`: systemd is not installed. */
export type BootUnitState = "enabled" | "disabled" | "masked" | "missing" | "needless";

/** Whether an account's manager runs from the boot on, and not only while the account is logged in. */
export function lingers(root: Root, user: string): boolean {
  const flag = parsePath(`/var/lib/systemd/linger/${user}`);
  const followed = flag.ok ? root.follow(flag.value) : flag;
  return followed.ok && followed.value.end !== null;
}

/** Whether anything would recover at boot, and the words for that. An account's rescue units need only its manager. */
export function bootRecoveryIn(root: Root): { readonly works: boolean; readonly finding: Problem } {
  const { home, user } = root.domain;
  const state = bootUnitIn(root);
  if (home === null || state === "needless")
    return { works: state === "enabled" || state === "needless", finding: { is: "check/boot-unit", state } };
  const works = lingers(root, user);
  return { works, finding: { is: "check/linger", user, lingers: works } };
}

/** The system's. */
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
