/** Pictures of a real tree, for comparing before and after. Names are bytes, shown one character a byte. */
import { closeSync, lstatSync, openSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { openAddon } from "#src/disk/addon/load";
import { at } from "../../scripts/project.js";
import { digest } from "./scratch.js";

const addon = openAddon(at("build", "addon.node"));

function attributesOf(path) {
  const fd = openSync(path, "r");
  const names = addon.listAttributes(fd);
  const pairs =
    typeof names === "string"
      ? names
          .split("\0")
          .slice(0, -1)
          .sort()
          .map((name) => `${name}=${addon.getAttribute(fd, name)}`)
      : [];
  closeSync(fd);
  return pairs.join(",");
}

function walk(root, skip, describe) {
  const found = {};
  const waiting = [""];
  for (const directory of waiting) {
    const full = (path) => Buffer.concat([Buffer.from(root), Buffer.from(path, "latin1")]);
    for (const name of readdirSync(full(`${directory}/`), "latin1").sort()) {
      const path = `${directory}/${name}`;
      if (skip(path)) continue;
      const stat = lstatSync(full(path), { bigint: true });
      const content = stat.isFile()
        ? digest(readFileSync(full(path)))
        : stat.isSymbolicLink()
          ? readlinkSync(full(path), "latin1")
          : "";
      const attributes = stat.isFile() || stat.isDirectory() ? attributesOf(full(path)) : "";
      found[path] = `${stat.mode.toString(8)} ${stat.uid}:${stat.gid} ${content} ${attributes} ${describe(stat, path)}`;
      if (stat.isDirectory()) waiting.push(path);
    }
  }
  return found;
}

/**
 * Names, bytes, link targets, owner, mode, mtime and xattrs of all but the state directory and a full disk's filler. Claims show.
 * A directory's mtime counts only under /opt/old: elsewhere it rightly says that something came and went.
 */
export function picture({ path: root }) {
  return walk(
    root,
    (path) => path === "/var/lib/mothball" || path === "/filler",
    (stat, path) => (stat.isDirectory() && !path.startsWith("/opt/old") ? "" : stat.mtimeNs),
  );
}

/** Equal only if nothing at all was written in between, in the state directory either. */
export function everything({ path: root }) {
  return walk(
    root,
    () => false,
    (stat) => `${stat.ino} ${stat.mtimeNs} ${stat.ctimeNs}`,
  );
}

export function without(seen, unwanted) {
  return Object.fromEntries(Object.entries(seen).filter(([path]) => !unwanted(path)));
}

/** What other programs see: the picture without the claims. */
export function visible(root) {
  return without(picture(root), (path) => path.includes("/.mothball-"));
}

/** The picture as it would be with these paths, and all below them, gone. */
export function minus(seen, paths) {
  return without(seen, (path) => paths.some((gone) => path === gone || path.startsWith(`${gone}/`)));
}
