import { nameOf, parentOf, type RootedPath, rooted } from "../../base/path.js";
import type { Root } from "../../disk/root.js";
import type { Recorded } from "../services.js";
import { fileStateOf, linkDirectories, setEnabled } from "./enablement.js";
import type { Managers } from "./managers.js";
import { successorsOf } from "./successors.js";

function areLinksParked(root: Root, { parked, claim }: Recorded): boolean {
  return parked
    .filter(({ type }) => type === "link")
    .every(({ path }) => {
      const stat = root.withParent(rooted(`${parentOf(path)}/${claim}/${nameOf(path)}`), (at, name) => at.stat(name));
      return stat.ok && stat.value !== null;
    });
}

/**
 * Makes each NEW enabled or disabled as it was before the retirement, and gives the directories to sync. One with a
 * retired unit's name is disabled, for that unit's own links to come back; but never once one of them may be back,
 * as in a second try, since `systemctl disable` would delete it.
 */
export function takeBackEnablement(managers: Managers, recorded: Recorded): RootedPath[] {
  const { setting } = managers;
  const successors = successorsOf(recorded);
  for (const successor of successors) {
    const { name, old, earlier, sharesName } = successor;
    const hasParkedLinks = sharesName || name === old;
    if (hasParkedLinks && !areLinksParked(setting.root, recorded)) continue;
    const wanted = earlier === "enabled" && !hasParkedLinks;
    const state = fileStateOf(setting, successor);
    // A unit that has been removed may have left its links.
    if (state.ok && !(wanted ? ["disabled"] : ["enabled", "absent"]).includes(state.value)) continue;
    const set = state.ok ? setEnabled(setting, successor, wanted) : state;
    if (!set.ok && !(state.ok && state.value === "absent"))
      managers.warn({ is: "successor-failed/take-back", unit: name, cause: set.error });
  }
  return linkDirectories(setting.root, successors);
}
