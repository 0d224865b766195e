/** The links in the directory where `systemctl enable` and `disable` work. */

import { isEnablingDirectory, templateOf, type UnitName } from "../../base/names.js";
import { join, lastPart, nameOf, parentOf, parsePath, type RootedPath, rooted } from "../../base/path.js";
import { type Outcome, ok } from "../../base/result.js";
import type { Predecessor } from "../../base/units.js";
import type { Root } from "../../disk/root.js";
import type { Recorded } from "../services.js";

export type Installed = Pick<Predecessor, "audience" | "home"> & { readonly name: UnitName };

export type UnitLink = {
  readonly path: RootedPath;
  readonly target: string;
  /** In milliseconds since 1970. */
  readonly madeAt: number;
  /** It is in a directory such as `timers.target.wants`. */
  readonly enables: boolean;
};

/** Where systemd finds a unit's file with no link to it. */
const SEARCHED =
  /(?:^\/(?:etc|etc\/xdg|run|(?:usr\/(?:local\/)?)?(?:lib|share))|\/\.config|\/\.local\/share)\/systemd\/(?:system|user)(?:\.control|\.attached)?$/;

export function linkDirectoryOf({ audience, home }: Omit<Installed, "name">): RootedPath {
  if (home !== null) return rooted(`${home}/.config/systemd/user`);
  return rooted(audience === "system" ? "/etc/systemd/system" : "/etc/systemd/user");
}

export function enablingDirectories(root: Root, directory: RootedPath): RootedPath[] {
  const names = root.withParent(directory, (parent, name) => parent.list(name));
  return ((names.ok && names.value) || []).filter(isEnablingDirectory).map((name) => join(directory, name));
}

/** The links of every unit in the audience of this one. */
export function linksBeside(root: Root, unit: Installed): Outcome<UnitLink[]> {
  const top = linkDirectoryOf(unit);
  const links: UnitLink[] = [];
  for (const path of [top, ...enablingDirectories(root, top)]) {
    const opened = root.openDirectory(path);
    if (!opened.ok) return opened;
    using directory = opened.value;
    if (directory === null) continue;
    const names = directory.list();
    if (!names.ok) return names;
    for (const name of names.value) {
      const [stat, target] = [directory.stat(name), directory.linkTarget(name)];
      if (!stat.ok || stat.value === null || !target.ok || target.value === null) continue;
      const [seconds, nanoseconds] = stat.value.mtime;
      const madeAt = seconds * 1000 + Math.floor(nanoseconds / 1e6);
      links.push({ path: join(directory.path, name), target: target.value, madeAt, enables: path !== top });
    }
  }
  return ok(links);
}

export function isNamedFor({ path }: UnitLink, { name }: Installed): boolean {
  return [name, templateOf(name)].some((own) => own === nameOf(path));
}

/** It enables the unit or an instance of it, or is an alias. */
export function isOwnLink(link: UnitLink, unit: Installed): boolean {
  const file = lastPart(link.target);
  const isInstance = link.enables && templateOf(unit.name) !== unit.name;
  return isNamedFor(link, unit) || file === unit.name || (!isInstance && file === templateOf(unit.name));
}

/** As `systemctl link` makes it: without it, systemd has no such unit, or another one. */
export function standsForFile(link: UnitLink, unit: Installed): boolean {
  const { path, target, enables } = link;
  const file = parsePath(target.startsWith("/") ? target : `${parentOf(path)}/${target}`);
  const isAlias = nameOf(path) !== lastPart(target) && !isNamedFor(link, unit);
  return !enables && !isAlias && file.ok && !SEARCHED.test(parentOf(file.value));
}

/** It was there before the retirement. */
export function isEarlier({ retiredAt }: Recorded, { madeAt }: UnitLink): boolean {
  return retiredAt !== undefined && madeAt < retiredAt;
}
