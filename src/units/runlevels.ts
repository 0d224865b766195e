/** The links by which System V init, and systemd's generator for it, start and stop an init script. */

import { join, nameOf, parentOf, type RootedPath, rooted } from "../base/path.js";
import { type Outcome, ok } from "../base/result.js";
import type { Root } from "../disk/root.js";
import { chainOf } from "./links.js";

export const RUNLEVEL_DIRECTORIES = ["/etc", "/etc/rc.d"].flatMap((above) =>
  [..."S0123456"].map((level) => rooted(`${above}/rc${level}.d`)),
);

export function isInitScript(path: RootedPath): boolean {
  return ["/etc/init.d", "/etc/rc.d/init.d"].includes(parentOf(path));
}

/** Runlevels 0, 1 and 6 are no ordinary boot. */
export function startsAtBoot(link: RootedPath): boolean {
  return /\/rc[S2-5]\.d\/S[^/]*$/.test(link);
}

/** Every link in an rc?.d directory that leads to `script`, a resolved path, whether or not it is still there. */
export function runlevelLinks(root: Root, script: RootedPath): Outcome<RootedPath[]> {
  const links = new Set<RootedPath>();
  for (const path of RUNLEVEL_DIRECTORIES) {
    const opened = root.openDirectory(path);
    if (!opened.ok) return opened;
    using directory = opened.value;
    if (directory === null) continue;
    const names = directory.list();
    if (!names.ok) return names;
    for (const name of names.value.filter((one) => /^[SK]\d/.test(one)).sort()) {
      const target = directory.linkTarget(name);
      if (!target.ok) return target;
      if (!target.value?.endsWith(nameOf(script))) continue;
      const chain = chainOf(root, join(directory.path, name));
      if (!chain.ok) return chain;
      if (chain.value.hops.includes(script)) links.add(join(directory.path, name));
    }
  }
  return ok([...links]);
}
