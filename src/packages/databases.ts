/** The package databases that are plain files: dpkg's, pacman's and apk's. Paths here have one character a byte. */
import { groupBy } from "../base/group.js";
import { MAX_PACKAGE_DATABASE_BYTES, READ_CHUNK_BYTES } from "../base/limits.js";
import { type FileName, fileName, join, type RootedPath, rooted } from "../base/path.js";
import type { Directory } from "../disk/directory.js";
import type { Reader } from "../jobs/reader.js";

export type Details = {
  /** False once it is removed, and only its configuration is left. */
  readonly installed: boolean;
  readonly version: string | null;
  readonly conffiles: ReadonlySet<string>;
};

export type Package = {
  readonly manager: "dpkg" | "rpm" | "pacman" | "apk";
  readonly name: string;
  /** Its paths, one on each line. */
  readonly list: string;
  /** Worked out only for a package that is asked about. */
  readonly details: () => Details;
};

const DPKG_INFO = rooted("/var/lib/dpkg/info");
const APK = rooted("/lib/apk/db/installed");
const PACMAN = rooted("/var/lib/pacman/local");

export function installedAs(version: string | null): () => Details {
  return () => ({ installed: true, version, conffiles: new Set() });
}

/** Nearly every list fits one read, and there are thousands, so its size is asked for only if it does not. */
function bytesIn(reader: Reader, directory: Directory, name: FileName): Buffer | null {
  const start = reader.start(directory, name);
  if (start.length < READ_CHUNK_BYTES) return start;
  return reader.bytes(directory, name, reader.take(directory.stat(name)), MAX_PACKAGE_DATABASE_BYTES);
}

function read(reader: Reader, path: RootedPath): string {
  return reader.at(path, (directory, name) => bytesIn(reader, directory, name)?.toString("latin1")) ?? "";
}

function fieldOf(stanza: string, name: string): string | null {
  const start = `\n${stanza}`.indexOf(`\n${name}`);
  return start < 0
    ? null
    : (stanza
        .slice(start + name.length)
        .split("\n", 1)[0]
        ?.trim() ?? null);
}

/** Given `wanted`, it keeps only what that finds in each list, and only the packages where that is anything. */
export function dpkgPackages(reader: Reader, wanted: RegExp | null): Package[] {
  let status: Map<string | null, string[]> | undefined;
  const detailsOf = (name: string, instance: string): Details => {
    status ??= groupBy(read(reader, rooted("/var/lib/dpkg/status")).split("\n\n"), (one) => fieldOf(one, "Package:"));
    const stanzas = status.get(name) ?? [];
    const present = stanzas.find(
      (stanza) => !/ (?:config-files|not-installed)$/.test(fieldOf(stanza, "Status:") ?? ""),
    );
    // The status file also lists the conffiles that a package no longer ships.
    const recorded = [...stanzas.join("\n").matchAll(/^ (\/.*?) (?:[0-9a-f]{32}|newconffile)\b/gm)];
    const declared = read(reader, `${DPKG_INFO}/${instance}.conffiles` as RootedPath).split("\n");
    return {
      installed: stanzas.length === 0 || present !== undefined,
      version: fieldOf(present ?? stanzas[0] ?? "", "Version:"),
      conffiles: new Set([...declared, ...recorded.map(([, path = ""]) => path)]),
    };
  };
  const packages: Package[] = [];
  reader.each(DPKG_INFO, (directory, file) => {
    const whole = file.endsWith(".list") ? bytesIn(reader, directory, file)?.toString("latin1") : undefined;
    const list = wanted === null ? whole : whole?.match(wanted)?.join("");
    if (list === undefined) return;
    const instance = file.slice(0, -".list".length);
    const name = instance.replace(/:.*/, "");
    packages.push({
      manager: "dpkg",
      name,
      list,
      details: () => detailsOf(name, instance),
    });
  });
  return packages;
}

/** Every package's `from` is installed as `to`, except that of the package `by`. The administrator's is `:`. */
export type Diversion = { readonly from: string; readonly to: string; readonly by: string };

export function dpkgDiversions(reader: Reader): Diversion[] {
  const text = read(reader, rooted("/var/lib/dpkg/diversions"));
  if (text === "") return [];
  return [...text.matchAll(/(.*)\n(.*)\n(.*)\n?/gy)].map(([, from = "", to = "", by = ""]) => ({ from, to, by }));
}

export function pacmanPackages(reader: Reader): Package[] {
  return [...reader.names(PACMAN)].flatMap((entry) => {
    const [, name, version = null] = /^(.+)-([^-]+-[^-]+)$/.exec(entry) ?? [];
    if (name === undefined) return [];
    const sections = read(reader, join(join(PACMAN, entry), fileName("files"))).split("\n\n");
    const paths = sections.find((section) => section.startsWith("%FILES%\n"))?.split("\n") ?? [];
    const list = paths.slice(1).map((path) => `/${path.replace(/\/$/, "")}`);
    return { manager: "pacman", name, list: list.join("\n"), details: installedAs(version) };
  });
}

export function apkPackages(reader: Reader): Package[] {
  if (!reader.has(APK)) return [];
  return read(reader, APK)
    .split("\n\n")
    .flatMap((stanza) => {
      const name = fieldOf(stanza, "P:");
      let directory = "";
      const paths = [...stanza.matchAll(/^([FR]):(.*)/gm)].map(([, field, value]) => {
        if (field === "F") directory = `/${value}`;
        return field === "F" ? directory : `${directory}/${value}`;
      });
      return name === null
        ? []
        : { manager: "apk", name, list: paths.join("\n"), details: installedAs(fieldOf(stanza, "V:")) };
    });
}
