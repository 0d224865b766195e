/** Units as systemd would load them from a root: the winning file, its drop-ins, and what they run and need. */

import { groupBy, groupByParent } from "../../base/group.js";
import { MAX_CONFIG_BYTES } from "../../base/limits.js";
import { isUnitName, templateOf, type UnitName } from "../../base/names.js";
import { lastPart, nameOf, type RootedPath } from "../../base/path.js";
import { OK, type Outcome, ok } from "../../base/result.js";
import { compareText } from "../../base/text.js";
import type { Root } from "../../disk/root.js";
import type { Scope } from "../units/directories.js";
import { listUnits, type Tier, type UnitItem } from "../units/listing.js";
import { type Assignment, expandSpecifiers, parseUnitFile, splitValue, withoutPrefixes } from "../units/unit-file.js";
import { type Job, jobOf } from "./job.js";
import { asText, eachName, orNothing, readText } from "./read-text.js";

export type DropIn = { readonly unit: UnitName; readonly path: RootedPath; readonly tier: Tier; readonly text: string };

export type Unit = {
  readonly name: UnitName;
  readonly file: UnitItem;
  /** What it runs, and the environment files it cannot do without. */
  readonly jobs: readonly Job[];
  readonly triggers: readonly UnitName[];
  readonly also: readonly UnitName[];
  readonly needs: readonly UnitName[];
};

type Setting = Assignment & { readonly file: RootedPath };

const NEEDS = new Set(["Requires", "Requisite", "BindsTo", "Wants", "Upholds", "OnFailure", "OnSuccess"]);

/** The values in force: an empty assignment clears those before it. */
function inForce(settings: readonly Setting[]): Setting[] {
  return [...groupBy(settings, ({ section, key }) => `${section}.${key}`).values()].flatMap((same) =>
    same.slice(same.findLastIndex(({ value }) => value === "") + 1),
  );
}

function triggersOf(name: UnitName, settings: readonly Setting[]): string[] {
  const values = (section: string, key: string): string[] =>
    settings.filter((one) => one.section === section && one.key === key).map(({ value }) => value);
  const stem = name.slice(0, name.lastIndexOf("."));
  if (name.endsWith(".timer")) return [values("Timer", "Unit").find(isUnitName) ?? `${stem}.service`];
  if (name.endsWith(".path")) return [values("Path", "Unit").find(isUnitName) ?? `${stem}.service`];
  if (!name.endsWith(".socket")) return [];
  const accepts = /^(?:1|y|yes|t|true|on)$/i.test(values("Socket", "Accept").at(-1) ?? "");
  return [accepts ? `${stem.split("@")[0]}@.service` : (values("Socket", "Service").at(-1) ?? `${stem}.service`)];
}

function jobsOf(settings: readonly Setting[]): Job[] {
  const valuesOf = (key: string): string[] => settings.filter((one) => one.key === key).map(({ value }) => value);
  const pairs = valuesOf("Environment").flatMap((value) => splitValue(value).flat());
  const environment = new Map(
    pairs.map((pair) => [pair.slice(0, pair.indexOf("=")), pair.slice(pair.indexOf("=") + 1)]),
  );
  const expand = (word: string): string =>
    word.replace(/\$(?:\{(\w+)\}|(\w+))/g, (whole, a?: string, b?: string) => environment.get(a ?? b ?? "") ?? whole);
  const workingDirectory = valuesOf("WorkingDirectory").at(-1)?.replace(/^-/, "");
  return settings.flatMap(({ section, key, value, file, line }) => {
    const where = { file, line, text: `${key}=${value}` };
    if (key === "EnvironmentFile" && value.startsWith("/")) return [jobOf(where, [])];
    if (
      !/^Exec(?:Condition|(?:Start|Stop|Reload)(?:Pre|Post)?)$/.test(key) ||
      (section !== "Service" && section !== "Socket")
    )
      return [];
    return [
      jobOf(
        where,
        splitValue(value).map((words) => withoutPrefixes(words).map(expand)),
        workingDirectory,
      ),
    ];
  });
}

/** `a-b@c.service` also reads the drop-ins of `a-b@.service` and `a-.service`. */
function dropInNames(name: UnitName): string[] {
  const suffix = name.slice(name.lastIndexOf("."));
  const prefixes = [...(name.split("@")[0] ?? "").matchAll(/-/g)].map(({ index }) => name.slice(0, index + 1) + suffix);
  return [name, templateOf(name), ...prefixes.reverse()];
}

export class UnitSet {
  private constructor(
    readonly scope: Scope,
    /** Every file, link and `.wants` entry, in order of precedence. */
    readonly items: readonly UnitItem[],
    readonly dropIns: readonly DropIn[],
    private readonly files: ReadonlyMap<UnitName, { readonly item: UnitItem; readonly text: string | null }>,
  ) {}

  /** As the scope would be without the paths that are `gone`. */
  static read(root: Root, scope: Scope, gone: (path: RootedPath) => boolean = () => false): Outcome<UnitSet> {
    const listing = orNothing(listUnits(root, scope));
    if (!listing.ok) return listing;
    const items = (listing.value?.items ?? []).filter(({ path }) => !gone(path));
    const files = new Map<UnitName, { item: UnitItem; text: string | null }>();
    for (const [path, inside] of groupByParent(items.filter(({ enables }) => !enables))) {
      const opened = root.openResolved(path);
      if (!opened.ok) return opened;
      using directory = opened.value;
      for (const item of inside) {
        // An alias is not a unit of its own, and a mask hides nothing that someone might unmask.
        if (files.has(item.name) || item.target === "/dev/null") continue;
        const isAlias =
          item.target !== null && lastPart(item.target) !== item.name && !/^\/(?!.*\/systemd\/)/.test(item.target);
        const text = isAlias
          ? ok(null)
          : item.target === null
            ? asText(directory.readFile(item.name, MAX_CONFIG_BYTES))
            : readText(root, item.path);
        if (!text.ok) return text;
        if (isAlias || text.value !== null) files.set(item.name, { item, text: text.value });
      }
    }
    const dropIns: DropIn[] = [];
    for (const { unit, path, tier } of listing.value?.dropIns ?? []) {
      const read = eachName(root, path, (_, name, file) => {
        const text = name.endsWith(".conf") && !gone(file) ? readText(root, file) : ok(undefined);
        if (text.ok && text.value !== undefined) dropIns.push({ unit, path: file, tier, text: text.value ?? "" });
        return text.ok ? OK : text;
      });
      if (!read.ok) return read;
    }
    return ok(new UnitSet(scope, items, dropIns, files));
  }

  /** The name that an alias stands for. Any other name stands for itself. */
  realName(name: UnitName): UnitName {
    const file = this.files.get(name);
    const target = file?.text === null ? lastPart(file.item.target ?? "") : name;
    return isUnitName(target) ? target : name;
  }

  has(name: UnitName): boolean {
    return this.files.has(name) || this.files.has(templateOf(name));
  }

  /** Null if no file provides it. `wanted` spares the parsing of a unit whose text cannot matter. */
  unit(name: UnitName, wanted: (text: string) => boolean = () => true): Unit | null {
    const own = this.files.get(name);
    const file = own?.text == null ? this.files.get(templateOf(name)) : own;
    if (file?.text == null) return null;
    const applying = dropInNames(name).flatMap((one) => this.dropIns.filter(({ unit }) => unit === one));
    const winners = [...groupBy(applying, ({ path }) => nameOf(path))]
      .sort((a, b) => compareText(a[0], b[0]))
      .flatMap(([, same]) => same.slice(0, 1));
    const sources = [{ path: file.item.path, text: file.text }, ...winners];
    if (!sources.some(({ text }) => wanted(text)) && !wanted(name.replace(/\.\w+$/, ".service"))) return null;
    const home =
      this.scope.audience === "system" ? "/root" : (/^(.*)\/\.config\//.exec(this.scope.admin[0] ?? "")?.[1] ?? null);
    const all = sources.flatMap(({ path, text }) =>
      parseUnitFile(text).map((one) => ({ ...one, file: path, value: expandSpecifiers(one.value, name, home) })),
    );
    // Dependencies only add up: an empty assignment does not clear them.
    const names = (chosen: (setting: Setting) => boolean): UnitName[] =>
      all
        .filter(chosen)
        .flatMap(({ value }) => value.split(/\s+/))
        .filter(isUnitName);
    return {
      name,
      file: file.item,
      jobs: jobsOf(inForce(all)),
      triggers: triggersOf(name, all).filter(isUnitName),
      also: names(({ section, key }) => section === "Install" && key === "Also"),
      needs: names(({ section, key }) => section === "Unit" && NEEDS.has(key)),
    };
  }

  /** Every unit with a file, and every instance that is enabled or has a drop-in. */
  all(wanted?: (text: string) => boolean): Unit[] {
    const names = new Set([...this.items.map(({ name }) => name), ...this.dropIns.map(({ unit }) => unit)]);
    return [...names].map((name) => this.unit(name, wanted)).filter((unit) => unit !== null);
  }
}
