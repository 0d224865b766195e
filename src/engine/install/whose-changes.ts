/**
 * Whose a change in the shared places is. It is the product's if it names or starts the product, or if COMMAND was seen to make
 * it. Any other may be a colleague's or a package's, and so is left.
 */

import type { Manifest } from "../../../journal/manifest.js";
import { isParked } from "../../../journal/manifest.js";
import { isPlace } from "../../../recovery/guard.js";
import { textOf } from "../../base/bytes.js";
import { MAX_CONFIG_BYTES } from "../../base/limits.js";
import { isUnitDirectory } from "../../base/names.js";
import { once } from "../../base/once.js";
import type { FileName, RootedPath } from "../../base/path.js";
import { isInside, nameOf, parentOf } from "../../base/path.js";
import { ok } from "../../base/result.js";
import { escapedForPattern } from "../../base/text.js";
import { namesOf } from "../../base/units.js";
import { millisecondsOf } from "../../changes/data/signs.js";
import type { Difference } from "../../changes/guard/compare.js";
import { openMirrored } from "../../changes/guard/mirror.js";
import { ProductNames } from "../../changes/guard/product-names.js";
import type { EditVerdict, Grain } from "../../changes/guard/shared-edits.js";
import { judgeChanges } from "../../changes/guard/shared-edits.js";
import type { Sites } from "../../changes/sites.js";
import type { Directory } from "../../disk/directory.js";
import type { Stat } from "../../disk/disk.js";
import type { Root } from "../../disk/root.js";
import { isCrontab } from "../../jobs/cron/crontab.js";
import { EXECUTABLE } from "../../jobs/cron/runs.js";
import { placeNamedBy } from "../../jobs/hooks/places.js";
import { isScript } from "../../jobs/hooks/syntax.js";
import type { Testimony } from "../../os/witness.js";
import type { Authorship, ComparedTree } from "./compare-guards.js";

const [PRODUCTS, OTHERS] = [{ is: "product's" }, { is: "others'" }] as const;

/** A file's text or a link's target, as it is now and as its copy has it. Null where there is none that can be read. */
export type TextVersions = { readonly before: string | null; readonly now: string | null };

function textIn(directory: Directory | null, name: FileName): string | null {
  const target = directory?.linkTarget(name);
  if (target?.ok && target.value !== null) return target.value;
  const bytes = directory?.readFile(name, MAX_CONFIG_BYTES);
  return bytes?.ok && bytes.value !== null ? textOf(bytes.value) : null;
}

export function versionsOf(sites: Sites, claim: RootedPath, path: RootedPath): TextVersions {
  const site = sites.at(claim);
  const opened = site.ok ? openMirrored(site.value.claim, parentOf(path)) : site;
  using mirrored = opened.ok ? opened.value : null;
  const now = sites.root.withParent(path, (parent, name) => ok(textIn(parent, name)));
  return { before: textIn(mirrored, nameOf(path)), now: now.ok ? now.value : null };
}

export function grainOf(path: RootedPath): Grain {
  const syntax = placeNamedBy(path)?.syntax ?? "desktop";
  return isScript(syntax)
    ? "shell"
    : isCrontab(syntax) || ["pam", "inittab", "inetd", "incron", "aliases", "sysctl"].includes(syntax)
      ? "lines"
      : "blocks";
}

/** A program that the units run counts only if an install writes it. Any other may be everybody's, as `/bin/sh` is. */
function namesOfProduct(
  root: Root,
  manifest: Manifest,
  all: readonly Difference[],
  installed: ReadonlySet<RootedPath>,
): ProductNames {
  const { name, guards, entries, data, units, handovers } = manifest;
  const changed = new Set(all.map(({ path }) => path));
  const own = guards.filter(({ path, reason }) =>
    reason === "program" ? changed.has(path) || installed.has(path) : !isPlace(reason),
  );
  const paths = [...own, ...entries.filter(isParked), ...data].map(({ path }) => path);
  const names = [
    ...guards.flatMap(({ unit }) => unit ?? []),
    ...namesOf(units),
    ...handovers.map(({ successor }) => successor),
  ];
  return new ProductNames(root, name, new Set(paths), names);
}

class ChangeAuthors {
  readonly #names: ProductNames;
  /** The shared files that the plan takes lines from. */
  readonly #planned: ReadonlySet<RootedPath>;

  constructor(
    private readonly sites: Sites,
    private readonly trees: readonly ComparedTree[],
    installed: ReadonlySet<RootedPath>,
    private readonly isCommands: (path: RootedPath) => boolean,
  ) {
    const { manifest } = sites.intent;
    this.#names = namesOfProduct(
      sites.root,
      manifest,
      trees.flatMap(({ differences }) => differences),
      installed,
    );
    this.#planned = new Set(manifest.entries.filter(({ kind }) => kind === "lines").map(({ path }) => path));
  }

  /** Where the old version had its job, one that has the product's name, or runs a program that has only just come, is the new one's. */
  #replacesJob(text: string): boolean {
    const { root, intent } = this.sites;
    const isNew = (path: RootedPath): boolean => {
      const stat = root.withParent(path, (parent, name) => parent.stat(name));
      const isProgram = stat.ok && stat.value?.type === "file" && (stat.value.mode & EXECUTABLE) !== 0;
      return isProgram && millisecondsOf((stat.value as Stat).ctime) >= (intent.manifest.retiredAt ?? 0);
    };
    return (
      new RegExp(`(?<![a-z\\d])${escapedForPattern(intent.manifest.name)}(?![a-z\\d])`, "i").test(text) ||
      this.#names
        .wordsIn(text)
        .flatMap((word) => this.#names.locationsOf(word))
        .some(isNew)
    );
  }

  #ofLink(path: RootedPath, targets: readonly (string | null)[]): boolean {
    const spelt = targets.flatMap((target) =>
      target === null ? [] : target.startsWith("/") ? target : `${parentOf(path)}/${target}`,
    );
    return spelt
      .flatMap((word) => this.#names.locationsOf(word))
      .some((one) => this.#names.has(one) || this.#names.isCalledSo(one));
  }

  #ofFile(
    claim: RootedPath,
    { path, guard, was, stat }: Pick<Difference, "path" | "guard" | "was" | "stat">,
  ): EditVerdict {
    const names = this.#names;
    if (guard.reason !== "shared" && names.isCalledSo(path)) return PRODUCTS;
    const { before, now } = versionsOf(this.sites, claim, path);
    const linked = [was?.type === "link" ? before : null, stat?.type === "link" ? now : null];
    if (this.#ofLink(path, linked)) return PRODUCTS;
    const isNamed = (text: string): boolean =>
      names.isNamedIn(text) || (this.#planned.has(path) && this.#replacesJob(text));
    const isText =
      [was, stat].every((one) => one === null || one.type === "file") &&
      (was === null) === (before === null) &&
      (stat === null) === (now === null);
    if (isText && guard.reason === "shared") return judgeChanges(before ?? "", now ?? "", grainOf(path), isNamed);
    if (before === null || now === null || !isText || isNamed(before))
      return isNamed(before ?? "") || isNamed(now ?? "") ? PRODUCTS : OTHERS;
    return judgeChanges(before, now, grainOf(path), isNamed);
  }

  /** A directory that has come or gone is the product's if anything in it is. */
  #of(
    { claim, inventory }: ComparedTree,
    difference: Difference,
    known: ReadonlyMap<RootedPath, EditVerdict>,
  ): EditVerdict {
    const { path, guard, was, now } = difference;
    if (this.isCommands(path)) return PRODUCTS;
    if (now === "made")
      return this.#names.isCalledSo(path) || [...known].some(([one, { is }]) => is !== "others'" && isInside(one, path))
        ? PRODUCTS
        : OTHERS;
    if (was?.type !== "directory") return this.#ofFile(claim, difference);
    const members = [...inventory.from(path)].filter(({ type }) => type !== "directory");
    return members.some((one) => this.#ofFile(claim, { path: one.path, guard, was: one, stat: null }).is !== "others'")
      ? PRODUCTS
      : OTHERS;
  }

  /** A new unit that is the product's brings its links, its drop-ins and its triggers with it. So it goes round until no more come. */
  judgeAll(): Map<RootedPath, EditVerdict> {
    const verdicts = new Map<RootedPath, EditVerdict>();
    const { units } = this.#names;
    for (let known = -1; known < units.size; ) {
      known = units.size;
      for (const tree of this.trees)
        for (const difference of tree.differences) {
          const { path, guard, was } = difference;
          if (!isPlace(guard.reason) || verdicts.get(path) === PRODUCTS) continue;
          const verdict = this.#of(tree, difference, verdicts);
          verdicts.set(path, verdict);
          if (verdict.is === "product's" && was === null && isUnitDirectory(parentOf(path))) units.add(nameOf(path));
        }
    }
    return verdicts;
  }
}

export function isCommandsAlone(testimony: Testimony, path: RootedPath): boolean {
  const seen = testimony(path);
  return seen?.last === "command" && seen.isAlone;
}

/** A package that COMMAND installs writes these for its daemons and modules, and stays. Undone, one could refuse every login. */
export function isConfiguration(path: RootedPath): boolean {
  const place = placeNamedBy(path);
  return place?.files === "shared" && !isCrontab(place.syntax) && !isScript(place.syntax);
}

/** `installed` is what the last install left. Outside the places every change is the installer's. */
export function authorshipOf(
  sites: Sites,
  trees: readonly ComparedTree[],
  installed: ReadonlySet<RootedPath>,
  isCommands: (path: RootedPath) => boolean,
): Authorship {
  const verdicts = once(() => new ChangeAuthors(sites, trees, installed, isCommands).judgeAll());
  return ({ path, guard }) => (isPlace(guard.reason) ? (verdicts().get(path) ?? OTHERS) : PRODUCTS);
}
