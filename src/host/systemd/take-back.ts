import { nameOf, parentOf, type RootedPath, rooted } from "../../base/path.js";
import { OK, type Outcome } from "../../base/result.js";
import type { Root } from "../../disk/root.js";
import type { Recorded } from "../services.js";
import { disable, enable, fileStateOf, linkDirectories } from "./enablement.js";
import type { Managers, Setting } from "./managers.js";
import { type Successor, successorsOf } from "./successors.js";
import {
  type Installed,
  isEarlier,
  isNamedFor,
  isOwnLink,
  linksBeside,
  standsForFile,
  type UnitLink,
} from "./unit-links.js";

function areLinksParked(root: Root, { parked, claim }: Recorded): boolean {
  return parked
    .filter(({ type }) => type === "link")
    .every(({ path }) => {
      const stat = root.withParent(rooted(`${parentOf(path)}/${claim}/${nameOf(path)}`), (at, name) => at.stat(name));
      return stat.ok && stat.value !== null;
    });
}

function hasParkedLinks({ name, old, sharesName }: Successor): boolean {
  return sharesName || name === old;
}

function takeBack(setting: Setting, recorded: Recorded, successor: Successor): Outcome<void> {
  const wanted = successor.earlier === "enabled" && !hasParkedLinks(successor);
  const state = fileStateOf(setting, successor);
  if (!state.ok) return state;
  if (wanted) return state.value === "disabled" || state.value === "linked" ? enable(setting, successor) : OK;
  // A unit that has been removed may have left its links.
  if (state.value !== "enabled" && state.value !== "absent") return OK;
  const stays = (link: UnitLink): boolean => {
    if (!standsForFile(link, successor)) return !isOwnLink(link, successor) && isEarlier(recorded, link);
    // Under the old unit's name, a new link would hide the file that comes back, or be in its way.
    return !(hasParkedLinks(successor) && isNamedFor(link, successor)) || isEarlier(recorded, link);
  };
  const disabled = disable(setting, successor, stays);
  return state.value === "absent" ? OK : disabled;
}

/** An installer enables a user unit for all users, whoever had the old one. */
function takeBackShared(setting: Setting, recorded: Recorded, unit: Installed): Outcome<void> {
  const links = linksBeside(setting.root, unit);
  if (!links.ok) return links;
  const stays = (link: UnitLink): boolean => standsForFile(link, unit) || isEarlier(recorded, link);
  const isNew = (link: UnitLink): boolean => link.enables && isOwnLink(link, unit) && !stays(link);
  return links.value.some(isNew) ? disable(setting, unit, stays) : OK;
}

/**
 * Makes each NEW enabled or disabled as it was before the retirement, and gives the directories to sync. One with a
 * retired unit's name is disabled, for that unit's own links to come back; but never once one of them may be back,
 * as in a second try, since `systemctl disable` would delete it.
 */
export function takeBackEnablement(managers: Managers, recorded: Recorded): RootedPath[] {
  const { setting } = managers;
  const successors = successorsOf(recorded);
  const open = successors.filter((one) => !hasParkedLinks(one) || areLinksParked(setting.root, recorded));
  const shared = [...new Set(open.filter(({ home }) => home !== null).map(({ name }) => name))]
    .filter((name) => !successors.some((one) => one.name === name && one.audience === "users"))
    .map((name): Installed => ({ name, audience: "users", home: null }));
  const report = ({ name }: Installed, done: Outcome<void>): void => {
    if (!done.ok) managers.warn({ is: "successor-failed/take-back", unit: name, cause: done.error });
  };
  // Disabling comes first, and for all users before any one: either may take what another NEW was enabled by.
  const rankOf = ({ earlier, home }: Successor): number => 2 * Number(earlier === "enabled") + Number(home !== null);
  for (const unit of shared) report(unit, takeBackShared(setting, recorded, unit));
  for (const one of open.sort((a, b) => rankOf(a) - rankOf(b))) report(one, takeBack(setting, recorded, one));
  return linkDirectories(setting.root, [...successors, ...shared]);
}
