/**
 * Units that no target names, but that systemd has from a retired file: generated from it, or linked to it. They are
 * found on the disk, since asking systemd for every unit takes a second, and the manager then confirms each.
 */
import { ownPlace } from "../base/domain.js";
import { MAX_CONFIG_BYTES } from "../base/limits.js";
import { isUnitName } from "../base/names.js";
import { coveredBy, type FileName, join, parsePath, type RootedPath, rooted } from "../base/path.js";
import { type Outcome, ok, tryMap } from "../base/result.js";
import type { Audience, RetiredUnit, Taken } from "../base/units.js";
import { isClosed, isMissing, type Root } from "../disk/root.js";
import { generatorDirectories, linkDirectoryOf } from "../units/directories.js";

/** What is closed or too large provides no unit. */
function or<T>(result: Outcome<T | null>, nothing: T): Outcome<T> {
  if (result.ok) return ok(result.value ?? nothing);
  return isClosed(result.error) || isMissing(result.error) || result.error.is === "limit-exceeded/file"
    ? ok(nothing)
    : result;
}

function namesIn(root: Root, directory: RootedPath): Outcome<readonly FileName[]> {
  return or(
    root.withParent(directory, (parent, name) => parent.list(name)),
    [],
  );
}

function sourceOf(root: Root, unitFile: RootedPath): Outcome<string> {
  const bytes = or(root.readFile(unitFile, MAX_CONFIG_BYTES), Buffer.alloc(0));
  return bytes.ok
    ? ok(/^SourcePath *= *(.*)$/m.exec(bytes.value.toString("utf8"))?.[1]?.trim().replaceAll("%%", "%") ?? "")
    : bytes;
}

export function derivedUnits(root: Root, parked: Taken["parked"]): Outcome<RetiredUnit[]> {
  const paths = new Set(parked.map(({ path }) => path));
  const isRetired = (path: RootedPath): boolean => coveredBy(paths, path) !== undefined;
  const { manager, runtimeUnits } = root.domain;
  const users = manager === "system" ? namesIn(root, rooted("/run/user")) : ok([]);
  if (!users.ok) return users;
  const audiences: Audience[] = [manager, ...users.value.map(Number).filter(Number.isInteger)];
  const places = [
    ...[linkDirectoryOf(ownPlace(root.domain)), runtimeUnits].map((directory) => ({
      audience: manager,
      directory,
      generated: false,
    })),
    ...audiences.flatMap((audience) =>
      generatorDirectories(audience).map((directory) => ({ audience, directory, generated: true })),
    ),
  ];
  const found = tryMap(places, ({ audience, directory, generated }) => {
    const names = namesIn(root, directory);
    if (!names.ok) return names;
    // A link that is itself retired has been judged by the survey: it may be a mere alias.
    const candidates = names.value.filter(isUnitName).filter((name) => !isRetired(join(directory, name)));
    return tryMap(candidates, (name): Outcome<RetiredUnit> => {
      const source = generated ? sourceOf(root, join(directory, name)) : ok(join(directory, name));
      if (!source.ok) return source;
      const path = parsePath(source.value);
      const route = or(path.ok ? root.follow(path.value) : ok(null), { hops: [], end: null });
      return route.ok ? ok({ name, audience, files: route.value.hops.filter(isRetired) }) : route;
    });
  });
  return found.ok ? ok(found.value.flat().filter(({ files }) => files.length > 0)) : found;
}
