/** Whether a text, a link or a file's name names or starts the product. */

import type { UnitName } from "../../base/names.js";
import { isUnitName, templateOf } from "../../base/names.js";
import type { RootedPath } from "../../base/path.js";
import { coveredBy, nameOf, parentOf, parsePath } from "../../base/path.js";
import type { Root } from "../../disk/root.js";
import { Reader } from "../../jobs/reader.js";
import { locationsOn, Resolver } from "../../jobs/resolver.js";

const SEPARATORS = /[\s"'`=;:|&(){}<>,!]+/;

/** To come after a unit, or to be described with its name, starts nothing of it. */
const IDLE_SETTING = /^\s*(?:After|Before|Description|Documentation)\s*=.*$/gm;

export class ProductNames {
  readonly #resolver: Resolver;
  readonly #spaced: readonly RootedPath[];
  /** It grows by the units that turn out to be the product's. */
  readonly units: Set<string>;

  constructor(
    root: Root,
    private readonly name: string,
    private readonly paths: ReadonlySet<RootedPath>,
    units: Iterable<UnitName>,
  ) {
    this.#resolver = new Resolver(new Reader(root));
    this.#spaced = [...paths].filter((path) => SEPARATORS.test(path));
    this.units = new Set(units);
  }

  #isUnit(word: string): boolean {
    return isUnitName(word) && (this.units.has(word) || this.units.has(templateOf(word)));
  }

  /** Every place that a word leads to or through, as a path or as a command. */
  locationsOf(word: string): RootedPath[] {
    const path = parsePath(word);
    return [...(path.ok ? [path.value] : []), ...locationsOn(this.#resolver.trail(word))];
  }

  has(path: RootedPath): boolean {
    return coveredBy(this.paths, path) !== undefined;
  }

  wordsIn(text: string): string[] {
    return [...new Set(text.replace(IDLE_SETTING, "").split(SEPARATORS))].map((word) =>
      word.replace(/^[-@+#]+(?=\/)/, ""),
    );
  }

  isNamedIn(text: string): boolean {
    const startsUnits = /\b(?:systemctl|service)\s/.test(text);
    const isNamed = (word: string): boolean =>
      this.#isUnit(word) ||
      (startsUnits && this.#isUnit(`${word}.service`)) ||
      this.locationsOf(word).some((path) => this.has(path));
    return this.#spaced.some((path) => text.includes(path)) || this.wordsIn(text).some(isNamed);
  }

  /** It is a unit of the product's, a link to one or in one's directory, or is called just what the product is: `99-acme.conf`. */
  isCalledSo(path: RootedPath): boolean {
    const [own, above] = [nameOf(path), nameOf(parentOf(path))];
    if ([own, above].some((name) => this.#isUnit(name.replace(/\.(?:d|wants|requires|upholds)$/, "")))) return true;
    const stem = own.replace(/^(?:\d+[-_]?|[SK]\d\d)/, "").replace(/(?:\.[a-z]+)+$/, "");
    return own === this.name || stem === this.name || this.units.has(`${stem}.service`);
  }
}
