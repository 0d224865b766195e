/**
 * The package whose maintainer script is calling. dpkg's arguments do not say whether the other version of an
 * upgrade knows of the notifier, or what has become of the package's other instances. Its database does.
 */

import { fromBinary } from "../base/bytes.js";
import { MAX_PACKAGE_DATABASE_BYTES } from "../base/limits.js";
import type { NotifierName } from "../base/names.js";
import { type FileName, parsePath, type RootedPath, rooted } from "../base/path.js";
import type { Root } from "../disk/root.js";
import { Reader } from "../jobs/reader.js";
import type { Environment } from "../os/host.js";
import { isDowngrade } from "./dpkg.js";
import type { Ownership } from "./owners.js";
import { obsoletedBy } from "./rpm.js";

const ADMIN_DIRECTORY = rooted("/var/lib/dpkg");

/** A preinst cannot use its package's files, so the line for NAME is in its own text. */
function hasLine(script: string | null, name: NotifierName): boolean {
  if (!script?.includes("maintscript")) return false;
  const words = new Set(script.split(/[\s"'=;]+/));
  return words.has("maintscript") && words.has(name);
}

/** Whatever cannot be read is not known, and then the package is treated as its arguments alone suggest. */
export class CallingPackage {
  /** `PACKAGE:ARCHITECTURE`. */
  readonly instance: string;
  /** How many instances dpkg remembers, counting this one and those that are removed but not purged. */
  readonly instances: number;
  readonly #prefix: string;
  readonly #admin: RootedPath;

  private constructor(
    private readonly root: Root,
    rootPath: string,
    environment: Environment,
    readonly name: string,
  ) {
    const { DPKG_MAINTSCRIPT_ARCH: architecture, DPKG_ADMINDIR: admin = "" } = environment;
    this.instance = architecture ? `${name}:${architecture}` : name;
    this.instances = Number(environment.DPKG_MAINTSCRIPT_PACKAGE_REFCOUNT) || 1;
    this.#prefix = rootPath.replace(/\/+$/, "");
    const inside = admin.startsWith(`${this.#prefix}/`) ? parsePath(admin.slice(this.#prefix.length)) : null;
    this.#admin = inside?.ok ? inside.value : ADMIN_DIRECTORY;
  }

  static of(root: Root, rootPath: string, environment: Environment): CallingPackage | null {
    const name = environment.DPKG_MAINTSCRIPT_PACKAGE;
    return name ? new CallingPackage(root, rootPath, environment, name) : null;
  }

  #exists(file: string): boolean {
    const path = parsePath(`${this.#admin}/${file}`);
    const found = path.ok ? this.root.follow(path.value) : path;
    return found.ok && found.value.end !== null;
  }

  #read(file: string): string | null {
    const path = parsePath(`${this.#admin}/${file}`);
    const bytes = path.ok ? this.root.readFile(path.value, MAX_PACKAGE_DATABASE_BYTES) : path;
    return bytes.ok && bytes.value !== null ? fromBinary(bytes.value.toString("latin1")) : null;
  }

  /** Only a `Multi-Arch: same` package has its architecture in its files' names. */
  #stem(): string | undefined {
    return [this.name, this.instance].map((name) => `info/${name}`).find((stem) => this.#exists(`${stem}.list`));
  }

  isKnownToDpkg(): boolean {
    return this.#stem() !== undefined;
  }

  /** In preinst: whether the installed version has no line for NAME. Null if dpkg has no such version. */
  comesFromBefore(name: NotifierName): boolean | null {
    const stem = this.#stem();
    return stem === undefined ? null : !hasLine(this.#read(`${stem}.preinst`), name);
  }

  /** In `postrm upgrade`: whether `version` is an older one with no line for NAME. A newer one may have dropped it. */
  goesBackBefore(name: NotifierName, version: string): boolean {
    if (!this.#exists("tmp.ci") || hasLine(this.#read("tmp.ci/preinst"), name)) return false;
    return isDowngrade(this.#prefix + this.#admin, this.instance, version);
  }

  /** In `postrm upgrade`: those of the version that is coming. */
  comingConffiles(): readonly string[] {
    return this.#read("tmp.ci/conffiles")?.split("\n") ?? [];
  }

  /** While it is being installed: whether it takes the place of another package. */
  replaces({ manager, name }: Pick<Ownership, "manager" | "name">): boolean {
    const named =
      manager === "rpm"
        ? obsoletedBy(new Reader(this.root), this.#prefix || "/", this.name)
        : (this.#read("tmp.ci/control")
            ?.match(/^(?:Replaces|Conflicts|Breaks):.*(?:\n .*)*/gim)
            ?.join(" ") ?? "");
    return named.split(/[\s,|():]+/).includes(name);
  }

  #infoFiles(): readonly FileName[] {
    const listed = this.root.withParent(rooted(`${this.#admin}/info/any`), (info) => info.list());
    return listed.ok ? (listed.value ?? []) : [];
  }

  /** The other packages whose `script` has the line for NAME. Of one that is removed but not purged, only the postrm is left. */
  othersWith(name: NotifierName, script: "preinst" | "postrm"): string[] {
    return this.#infoFiles()
      .filter((file) => file.endsWith(`.${script}`) && hasLine(this.#read(`info/${file}`), name))
      .map((file) => file.replace(/(?::[^:]*)?\.\w+$/, ""))
      .filter((other) => other !== this.name);
  }

  /** In `postrm remove`. Of a removed instance, dpkg keeps only the list and the postrm. */
  staysInstalled(): boolean {
    if (this.instances === 1) return false;
    const files = this.#infoFiles().filter((file) => file.startsWith(`${this.name}:`));
    const others = files.filter((file) => !file.startsWith(`${this.instance}.`));
    return others.length === 0 || others.some((file) => !/\.(?:list|postrm)$/.test(file));
  }
}
