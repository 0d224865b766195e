/** One audience's units as `systemctl enable` sees them: each one's file, its `[Install]` section, and the links that are there. */

import type { LinkPlace } from "../../journal/handover.js";
import { type Installation, isOwnLink, standsForFile } from "../../recovery/links.js";
import { groupBy } from "../base/group.js";
import { MAX_CONFIG_BYTES, MAX_FAMILY_UNITS } from "../base/limits.js";
import { isTemplate, isTrigger, isUnitName, stemOf, templateOf, type UnitName } from "../base/names.js";
import { once } from "../base/once.js";
import { isInside, join, parentOf, type RootedPath } from "../base/path.js";
import { type Outcome, ok, tryMap } from "../base/result.js";
import type { UnitLink } from "../base/units.js";
import { isMissing, type Root } from "../disk/root.js";
import { generatorDirectories, linkDirectoryOf, scopeFor } from "./directories.js";
import { chainOf } from "./links.js";
import { listUnits, type Tier, type UnitListing } from "./listing.js";
import { aliasedBy, itemsAbout, standingOf, type UnitStanding } from "./standing.js";
import { type Assignment, expandSpecifiers, parseUnitFile } from "./unit-file.js";

type DropInFile = { readonly path: RootedPath; readonly tier: Tier };

const ENABLING = { WantedBy: "wants", RequiredBy: "requires", UpheldBy: "upholds" };
const PULLING = /^(?:Wants|Requires|BindsTo|Upholds)$/;

/** An empty value clears what came before it. */
function wordsOf(assignments: readonly Assignment[], wanted: string): string[] {
  const values = assignments
    .filter(({ section, key }) => section === "Install" && key === wanted)
    .map(({ value }) => value);
  return values.slice(values.lastIndexOf("") + 1).flatMap((value) => value.replace(/["']/g, "").split(/\s+/));
}

const instanceOf = (template: UnitName, instance: string): string => template.replace("@.", () => `@${instance}.`);

function linkNamesOf(
  given: UnitName,
  assignments: readonly Assignment[],
  home: string | null,
): Pick<Installation, "linkNames" | "also"> {
  const [fallback] = isTemplate(given) ? wordsOf(assignments, "DefaultInstance").slice(-1) : [];
  const name = fallback === undefined ? given : instanceOf(given, fallback);
  const unitsIn = (key: string): UnitName[] =>
    wordsOf(assignments, key)
      .map((word) => expandSpecifiers(word, name, home))
      .filter(isUnitName);
  const instance = /@(.*)\.\w+$/.exec(given)?.[1];
  const aliases = unitsIn("Alias")
    .map((alias) => (instance && isTemplate(alias) ? instanceOf(alias, instance) : alias))
    .filter((alias) => isUnitName(alias) && alias !== given);
  const enabling = Object.entries(ENABLING).flatMap(([key, suffix]) =>
    unitsIn(key)
      .filter((by) => isUnitName(name) && (!isTemplate(name) || by.includes("@")))
      .map((by) => `${by}.${suffix}/${name}`),
  );
  return { linkNames: [...new Set([...aliases, ...enabling])], also: unitsIn("Also") };
}

/** The names of the directories whose drop-ins apply to a unit, the most particular first: `a-b.service` also has those of `a-.service`. */
export function dropInDirectoriesOf(name: UnitName): string[] {
  const [type, parts] = [name.slice(stemOf(name).length), stemOf(templateOf(name)).split("-")];
  const prefixes = parts.slice(1).map((_, at) => `${parts.slice(0, parts.length - 1 - at).join("-")}-${type}`);
  return [...new Set([name, templateOf(name), ...prefixes])].map((one) => `${one}.d`);
}

export class InstalledUnits {
  readonly #dropInDirectories = once(() =>
    groupBy(
      this.listing.dropIns.map((one, rank) => ({ ...one, rank })),
      ({ unit }) => `${unit}.d`,
    ),
  );

  private constructor(
    private readonly root: Root,
    readonly place: LinkPlace,
    /** Where its links are made. */
    readonly directory: RootedPath,
    private readonly listing: UnitListing,
  ) {}

  static read(root: Root, { audience, home }: LinkPlace): Outcome<InstalledUnits> {
    const place = { audience, home };
    const opened = root.openDirectory(linkDirectoryOf(place));
    if (!opened.ok) return opened;
    using directory = opened.value;
    const listing = listUnits(root, scopeFor(place));
    return listing.ok
      ? ok(new InstalledUnits(root, place, directory?.path ?? linkDirectoryOf(place), listing.value))
      : listing;
  }

  /** Of every name in that directory. */
  get paths(): RootedPath[] {
    return this.listing.items.map(({ path }) => path).filter((path) => isInside(path, this.directory));
  }

  /** A mask is nobody's link. */
  #linksBelow(directory: string, items = this.listing.items): UnitLink[] {
    return items.flatMap(({ path, target }) =>
      target !== null && target !== "/dev/null" && isInside(path, directory) ? [{ path, target }] : [],
    );
  }

  get links(): UnitLink[] {
    return this.#linksBelow(this.directory);
  }

  /** By the links in a directory: by default its own. */
  isEnabled(name: UnitName, directory: string = this.directory): boolean {
    const items = [name, templateOf(name)].flatMap((one) => itemsAbout(this.listing, one));
    return this.#linksBelow(directory, items).some((link) => isOwnLink(link, name) && !standsForFile(link, name));
  }

  textAt(path: RootedPath): Outcome<string> {
    const bytes = this.root.readFile(path, MAX_CONFIG_BYTES);
    return bytes.ok ? ok(bytes.value?.toString("utf8") ?? "") : bytes;
  }

  #read(path: RootedPath): Outcome<Assignment[]> {
    const text = this.textAt(path);
    return text.ok ? ok(parseUnitFile(text.value)) : text;
  }

  standingOf(name: UnitName): Outcome<UnitStanding> {
    return standingOf(this.root, this.listing, name);
  }

  /** In the order that they apply. Of two with one name, that in the earlier directory counts. */
  #dropInsIn(directories: readonly string[]): Outcome<DropInFile[]> {
    const files = new Map<string, DropInFile>();
    const found = directories
      .flatMap((one) => this.#dropInDirectories().get(one) ?? [])
      .sort((a, b) => a.rank - b.rank);
    for (const beside of groupBy(found, ({ path }) => parentOf(path)).values())
      for (const { path, tier } of directories.flatMap((one) => beside.filter(({ unit }) => one === `${unit}.d`))) {
        const names = this.root.withParent(path, (parent, own) => parent.list(own));
        if (!names.ok && !isMissing(names.error)) return names;
        for (const file of (names.ok && names.value) || [])
          if (/^[^.].*\.conf$/s.test(file) && !files.has(file)) files.set(file, { path: join(path, file), tier });
      }
    return ok([...files.keys()].sort().flatMap((file) => files.get(file) ?? []));
  }

  /** Those that `systemctl enable` reads. */
  #dropInsOf(name: UnitName): Outcome<RootedPath[]> {
    const files = this.#dropInsIn([...new Set([name, templateOf(name)])].map((one) => `${one}.d`));
    return files.ok ? ok(files.value.map(({ path }) => path)) : files;
  }

  /** Those that the manager reads, which has the unit under its aliases too. */
  dropInsFor(name: UnitName): Outcome<DropInFile[]> {
    const standing = this.standingOf(name);
    if (!standing.ok) return standing;
    const aliases = standing.value.links.filter(({ enables }) => !enables).map((link) => link.name);
    return this.#dropInsIn([...new Set([name, ...aliases].flatMap(dropInDirectoriesOf))]);
  }

  #isGenerated(name: UnitName): Outcome<boolean> {
    const found = tryMap(generatorDirectories(this.place.audience), (directory) =>
      chainOf(this.root, join(directory, name)),
    );
    return found.ok ? ok(found.value.some(({ reachesFile }) => reachesFile)) : found;
  }

  /** Of the unit that `given` names or is an alias of. Null if there is none. */
  installationOf(given: UnitName): Outcome<Installation | null> {
    const standing = standingOf(this.root, this.listing, given);
    if (!standing.ok) return standing;
    const [item] = standing.value.files;
    const bare = { name: given, file: null, linkNames: [], also: [] };
    if (standing.value.mask !== null) return ok({ ...bare, is: "masked" });
    if (item === undefined) {
      const generated = this.#isGenerated(given);
      return generated.ok ? ok(generated.value ? { ...bare, is: "generated" } : null) : generated;
    }
    const [real, chain] = [aliasedBy(this.root, given, item), chainOf(this.root, item.path)];
    if (!real.ok) return real;
    if (!chain.ok) return chain;
    const instance = /@(.+)\.\w+$/.exec(given)?.[1];
    const name = (
      real.value !== null && instance ? instanceOf(real.value, instance) : (real.value ?? given)
    ) as UnitName;
    const file = chain.value.hops.at(-1) ?? item.path;
    const dropIns = this.#dropInsOf(name);
    const read = dropIns.ok ? tryMap([file, ...dropIns.value], (path) => this.#read(path)) : dropIns;
    if (!read.ok) return read;
    const links = linkNamesOf(name, read.value.flat(), this.place.home);
    return ok({ name, file, ...links, is: links.linkNames.length + links.also.length > 0 ? "installable" : "static" });
  }

  /** The file of a unit that has one, and then its drop-ins. */
  textsOf({ name, file }: Installation): Outcome<{ readonly path: RootedPath; readonly text: string }[]> {
    const dropIns = this.dropInsFor(name);
    if (!dropIns.ok) return dropIns;
    return tryMap(file === null ? [] : [file, ...dropIns.value.map(({ path }) => path)], (path) => {
      const text = this.textAt(path);
      return text.ok ? ok({ path, text: text.value }) : text;
    });
  }

  /** The unit, and then all that `Also=` leads to. Empty if there is no such unit. */
  familyOf(name: UnitName): Outcome<Installation[]> {
    const [names, family] = [new Set([name]), [] as Installation[]];
    for (const one of names) {
      const installation = this.installationOf(one);
      if (!installation.ok) return installation;
      if (installation.value !== null) family.push(installation.value);
      for (const also of installation.value?.also ?? []) if (names.size < MAX_FAMILY_UNITS) names.add(also);
    }
    return ok(family);
  }

  /** What starts a unit that cannot be enabled. A `trigger` decides when it runs; a `dependent` unit brings it up with itself. */
  starterOf({
    name,
    file,
  }: Installation): Outcome<{ readonly is: "trigger" | "dependent"; readonly by: string } | null> {
    const { items } = this.listing;
    const own = file === null ? ok([]) : this.#read(file);
    if (!own.ok) return own;
    const sameName = items.find(
      (item) => !item.enables && item.name !== name && isTrigger(item.name) && stemOf(item.name) === stemOf(name),
    );
    if (sameName !== undefined) return ok({ is: "trigger", by: sameName.name });
    if (own.value.some(({ key }) => key === "BusName")) return ok({ is: "trigger", by: "D-Bus" });
    const link = items.find((item) => item.enables && item.name === name);
    if (link !== undefined) return ok({ is: "dependent", by: parentOf(link.path) });
    for (const item of items.filter(({ enables }) => !enables)) {
      const read = this.#read(item.path);
      if (!read.ok && read.error.is === "io-error") return read;
      const keys = (read.ok ? read.value : [])
        .filter(({ value }) => value.split(/\s+/).includes(name))
        .map(({ key }) => key);
      if (keys.includes("Unit") || keys.includes("Service")) return ok({ is: "trigger", by: item.name });
      if (keys.some((key) => PULLING.test(key))) return ok({ is: "dependent", by: item.name });
    }
    return ok(null);
  }
}
