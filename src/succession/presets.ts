/** A first boot enables every unit that no preset disables, and on some systems disables those that one does. It writes nothing. */

import type { LinkChange } from "../../journal/handover.js";
import { isOwnLink } from "../../recovery/links.js";
import type { NewUnit } from "../../recovery/successors.js";
import { MAX_CONFIG_BYTES } from "../base/limits.js";
import { isUnitName, type NotifierName, stemOf, type UnitName } from "../base/names.js";
import { type RootedPath, rooted } from "../base/path.js";
import { type Outcome, ok, tryMap } from "../base/result.js";
import { isMissing, type Root } from "../disk/root.js";
import type { InstalledUnits } from "../units/installation.js";
import { type InheritedFile, inheritedFileOf } from "./new-unit.js";

/** The first file that names a unit decides, so each later handover takes a lower number. */
const OWN_FILE = /^00-mothball-(\d{4})-/;
const FIRST_NUMBER = 9999;

/** An empty machine ID means that there is none to keep, and is no first boot. */
export function awaitsFirstBoot(root: Root): Outcome<boolean> {
  const id = root.readFile(rooted("/etc/machine-id"), MAX_CONFIG_BYTES);
  return id.ok ? ok(id.value === null || id.value.toString().trim() === "uninitialized") : id;
}

type Preset = { readonly name: string; readonly text: string };

function presetsIn(root: Root, directory: RootedPath): Outcome<Preset[]> {
  const names = root.withParent(directory, (parent, name) => parent.list(name));
  if (!names.ok) return isMissing(names.error) ? ok([]) : names;
  return tryMap((names.value ?? []).filter((name) => name.endsWith(".preset")).sort(), (name) => {
    const path = `${directory}/${name}` as RootedPath;
    const bytes = root.readFile(path, MAX_CONFIG_BYTES);
    return bytes.ok ? ok({ name, text: bytes.value?.toString("utf8") ?? "" }) : bytes;
  });
}

/** Those that must stay off, with the units around them that are off too, or whose `Also=` would bring one of them along. */
function unitsToStayOff(
  units: InstalledUnits,
  successors: readonly NewUnit[],
  change: LinkChange | undefined,
): Outcome<UnitName[]> {
  const on = tryMap(
    successors.filter(({ standing }) => standing === "enabled"),
    ({ name }) => units.familyOf(name),
  );
  const named = successors.flatMap(({ name, standing, handovers }) => [
    ...(standing === "enabled" ? [] : [name]),
    ...handovers.flatMap((one) => (one.standing !== "kept" && isUnitName(one.old) && one.old !== name ? one.old : [])),
  ]);
  const around = named.flatMap((name) =>
    ["service", "timer", "socket", "path"].map((type) => `${stemOf(name)}.${type}`),
  );
  const families = tryMap([...named, ...around.filter(isUnitName)], (name) => units.familyOf(name));
  if (!on.ok) return on;
  if (!families.ok) return families;
  const wanted = new Set(on.value.flat().map(({ name }) => name));
  const links = units.links.filter((link) => !change?.remove.some(({ path }) => path === link.path));
  const isOff = (name: UnitName): boolean => named.includes(name) || !links.some((link) => isOwnLink(link, name));
  const off = families.value
    .flat()
    .filter(
      ({ is, name, also }) =>
        is === "installable" && !wanted.has(name) && (isOff(name) || also.some((one) => named.includes(one))),
    );
  return ok([...new Set(off.map(({ name }) => name))]);
}

/** Null if the presets that there are would leave the handover as it is. */
export function presetFor(
  root: Root,
  notifier: NotifierName,
  units: InstalledUnits,
  successors: readonly NewUnit[],
  change: LinkChange | undefined,
): Outcome<InheritedFile | null> {
  const kind = units.place.audience === "system" ? "system" : "user";
  const directories = ["/etc", "/usr/local/lib", "/usr/lib", "/lib"].map((top) =>
    rooted(`${top}/systemd/${kind}-preset`),
  );
  const [read, off] = [tryMap(directories, (one) => presetsIn(root, one)), unitsToStayOff(units, successors, change)];
  if (!read.ok) return read;
  if (!off.ok) return off;
  const own = (read.value[0] ?? []).filter(({ name }) => OWN_FILE.test(name));
  const ruled = new Map(
    own
      .flatMap(({ text }) => text.split("\n"))
      .reverse()
      .map((line) => [line.split(" ")[1], line]),
  );
  const mayDisable = (unit: UnitName): boolean =>
    ruled.has(unit) || read.value.flat().some((one) => !own.includes(one) && /^\s*disable\s/m.test(one.text));
  const lines = [
    ...successors
      .filter(({ standing, name }) => standing === "enabled" && mayDisable(name))
      .map(({ name }) => `enable ${name}`),
    ...off.value.map((name) => `disable ${name}`),
  ].filter((line) => ruled.get(line.split(" ")[1]) !== line);
  const number = Math.max(0, Number(OWN_FILE.exec(own[0]?.name ?? "")?.[1] ?? FIRST_NUMBER + 1) - 1);
  const path = `${directories[0]}/00-mothball-${String(number).padStart(4, "0")}-${notifier}.preset` as RootedPath;
  const bytes = Buffer.from(
    [`# The first boot must leave these as the handover of ${notifier} has them.`, ...lines, ""].join("\n"),
  );
  return ok(lines.length === 0 ? null : inheritedFileOf(units.place, path, { bytes, permissions: null }));
}
