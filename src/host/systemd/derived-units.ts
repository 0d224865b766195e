/**
 * Units that no target names, but that systemd has from a retired file: generated from it, or linked to it. They are
 * found on the disk, since asking systemd for every unit takes a second, and the manager then confirms each.
 */
import { MAX_CONFIG_BYTES } from "../../base/limits.js";
import { isUnitName } from "../../base/names.js";
import { parsePath, type RootedPath, rooted } from "../../base/path.js";
import type { Audience, RetiredUnit } from "../../base/units.js";
import type { Root } from "../../disk/root.js";
import { peekEntries } from "../peek.js";
import type { RetiredFiles } from "../retired-files.js";
import { usersWithRuntime } from "./managers.js";

const GENERATORS = ["generator.early", "generator", "generator.late"];
const LINKING = ["/etc/systemd/system", "/run/systemd/system"];

function retiredOnTheWay(root: Root, files: RetiredFiles, given: string): RootedPath[] {
  const path = parsePath(given);
  const followed = path.ok ? root.follow(path.value) : null;
  return followed?.ok ? followed.value.hops.filter((hop) => files.has(hop)) : [];
}

function sourceOf(root: Root, unitFile: string): string {
  const bytes = root.readFile(rooted(unitFile), MAX_CONFIG_BYTES);
  const text = bytes.ok ? (bytes.value?.toString("utf8") ?? "") : "";
  return /^SourcePath *= *(.*)$/m.exec(text)?.[1]?.trim().replaceAll("%%", "%") ?? "";
}

export function derivedUnits(root: Root, files: RetiredFiles): RetiredUnit[] {
  const search = (audience: Audience, directory: string, generated: boolean): RetiredUnit[] =>
    peekEntries(directory).flatMap((entry) => {
      const { name } = entry;
      if (!isUnitName(name) || !(generated ? entry.isFile() : entry.isSymbolicLink())) return [];
      const path = `${directory}/${name}`;
      const from = retiredOnTheWay(root, files, generated ? sourceOf(root, path) : path);
      // A link that is itself retired has been judged by the survey: it may be a mere alias.
      return from.length === 0 || files.has(rooted(path)) ? [] : [{ name, audience, files: from }];
    });
  const generatedFor = (audience: Audience, runtime: string): RetiredUnit[] =>
    GENERATORS.flatMap((generator) => search(audience, `${runtime}/systemd/${generator}`, true));
  return [
    ...LINKING.flatMap((directory) => search("system", directory, false)),
    ...generatedFor("system", "/run"),
    ...usersWithRuntime().flatMap((uid) => generatedFor(uid, `/run/user/${uid}`)),
  ];
}
