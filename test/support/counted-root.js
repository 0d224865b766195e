/** A scratch root opened in this process, on a disk that counts what is asked of it. */
import { SYSTEM_DOMAIN } from "#src/base/domain";
import { openAddon } from "#src/disk/addon/load";
import { nativeDisk } from "#src/disk/native-disk";
import { Root } from "#src/disk/root";
import { at } from "../../scripts/project.js";
import { defer, scratchRoot } from "./scratch.js";

const addon = openAddon(process.env.MOTHBALL_ADDON ?? at("build", "addon.node"));

/** `work.disk` grows by one for each call, each name listed and each 100 bytes read. */
export function countedRoot(t, tree) {
  const work = { disk: 0 };
  const disk = nativeDisk(addon);
  for (const [name, call] of Object.entries(disk).filter(([, value]) => typeof value === "function")) {
    disk[name] = (...args) => {
      const result = call(...args);
      work.disk +=
        1 + (name === "list" ? (result.value?.length ?? 0) : name === "read" ? (result.value ?? 0) / 100 : 0);
      return result;
    };
  }
  const { path } = scratchRoot(t, tree);
  const root = Root.open(disk, path, SYSTEM_DOMAIN).value;
  defer(t, () => root[Symbol.dispose ?? Symbol.for("Symbol.dispose")]());
  return { root, path, work };
}
