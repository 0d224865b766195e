/** `diff`: what the installs have changed between two versions. The one in service is taken as it is now. */

import type { Manifest } from "../../journal/manifest.js";
import { textOf } from "../base/bytes.js";
import { MAX_DIFF_BYTES } from "../base/limits.js";
import type { NotifierName } from "../base/names.js";
import { isEnablingDirectory, isUnitDirectory } from "../base/names.js";
import { nameOf, parentOf } from "../base/path.js";
import type { Outcome } from "../base/result.js";
import { OK, ok, tryMap } from "../base/result.js";
import { KeptContent } from "../changes/versions/content.js";
import type { FileChange, VersionFile, VersionFiles } from "../changes/versions/files.js";
import { changesBetween, Extent, filesInService, filesOf } from "../changes/versions/files.js";
import { unifiedDiff } from "../changes/versions/unified-diff.js";
import { isClosed, type Root } from "../disk/root.js";
import { withState } from "../engine/state/access.js";
import type { Context } from "../engine/state/context.js";
import type { Diff, ShownChange } from "../engine/state/report.js";
import type { Kept } from "../engine/versions/kept.js";
import { changedSince, enabledAmong, isUnitFileAt, keptVersion, versionsOfName } from "../engine/versions/product.js";

type DiffSide = { readonly version: number; readonly files: VersionFiles };

export function shownChange({ path, is, from, to }: FileChange, patch: string | null = null): ShownChange {
  const facts = (file: VersionFile | null): ShownChange["from"] =>
    file && {
      type: file.type,
      mode: file.mode.toString(8).padStart(4, "0"),
      uid: file.uid,
      gid: file.gid,
      size: file.size,
      target: file.target ?? null,
    };
  return { path, change: is, from: facts(from), to: facts(to), patch };
}

/** A kept file lies where the caller can reach it, which its own path need not have been. */
function mayRead({ uid }: Root, { mode, ...file }: VersionFile): boolean {
  return file.copied && (uid === 0 || (mode & (file.uid === uid ? 0o400 : 0o004)) !== 0);
}

/** Null unless both sides are text that the caller could read. */
function patchOf(
  root: Root,
  content: KeptContent,
  { is, from, to }: FileChange,
  sides: readonly [DiffSide, DiffSide],
): Outcome<string | null> {
  const isPlain = (file: VersionFile | null): boolean =>
    file === null || (file.type === "file" && file.size <= MAX_DIFF_BYTES && mayRead(root, file));
  if (is === "rights" || !isPlain(from) || !isPlain(to)) return ok(null);
  const both = tryMap(
    [
      [from, sides[0]],
      [to, sides[1]],
    ] as const,
    ([file, { version }]) => (file === null ? ok(Buffer.alloc(0)) : content.bytesOf(file, version)),
  );
  if (!both.ok) return isClosed(both.error) ? ok(null) : both;
  const [before = "", after = ""] = both.value.map(textOf);
  return ok(both.value.some((bytes) => bytes.includes(0)) ? null : unifiedDiff(before, after));
}

/** The product's units that were added, changed or removed, or that a link enables in only one of the two. */
function unitsAmong(
  changes: readonly FileChange[],
  products: readonly string[],
  [from, to]: readonly [Set<string>, Set<string>],
): Diff["units"] {
  const files = new Map<string, FileChange["is"]>(
    changes.filter(({ path }) => isUnitFileAt(path)).map(({ path, is }) => [nameOf(path), is]),
  );
  return [...new Set([...files.keys(), ...products, ...enabledAmong(changes.map(({ path }) => path))])]
    .map((name) => ({ name, change: files.get(name) ?? null, wasEnabled: from.has(name), enabled: to.has(name) }))
    .filter(({ change, wasEnabled, enabled }) => change !== null || wasEnabled !== enabled);
}

function enabledNow(root: Root, { guards }: Manifest): Outcome<Set<string>> {
  const directories = guards.filter(({ path, reason }) => reason === "place" && isUnitDirectory(path));
  const extent = new Extent(
    directories.map(({ path }) => ({ path, whole: true })),
    (path) => isUnitDirectory(path) || [path, parentOf(path)].some(isEnablingDirectory),
  );
  const links = filesInService(root, extent, () => {});
  return links.ok ? ok(enabledAmong(links.value.keys())) : links;
}

/** `a` is by default the version before the present one, and `b` the present one. */
export function diffCommand(context: Context, name: NotifierName, a: number | null, b: number | null): Outcome<void> {
  const { root, host, report } = context;
  return withState(context, "read", (state) => {
    const versions = versionsOfName(state, name);
    if (!versions.ok) return versions;
    const { present, manifest } = versions.value;
    const held = tryMap([a, b ?? present], (version) =>
      version === present ? ok(null) : keptVersion(versions.value, version),
    );
    if (!held.ok) return held;
    const extent = changedSince(
      versions.value,
      held.value.filter((one) => one !== null),
    );
    const live = held.value.includes(null) ? filesInService(root, extent, host.progress) : ok(new Map());
    const enabled = enabledNow(root, manifest);
    if (!live.ok || !enabled.ok) return (live.ok ? enabled : live) as Outcome<never>;
    const sideOf = (one: Kept | null | undefined): DiffSide =>
      one ? { version: one.kept.version, files: filesOf(one.kept.trees) } : { version: present, files: live.value };
    const sides = [sideOf(held.value[0]), sideOf(held.value[1])] as const;
    const changes = changesBetween(sides[0].files, sides[1].files, extent);
    using content = new KeptContent(context, name);
    const files = tryMap(changes, (change) => {
      const patch = patchOf(root, content, change, sides);
      return patch.ok ? ok(shownChange(change, patch.value)) : patch;
    });
    if (!files.ok) return files;
    const enabledIn = ({ version, files }: DiffSide): Set<string> =>
      version === present ? enabled.value : enabledAmong(files.keys());
    const units = unitsAmong(
      changes,
      manifest.handovers.map(({ successor }) => successor),
      [enabledIn(sides[0]), enabledIn(sides[1])],
    );
    report.extras.diff = { name, from: sides[0].version, to: sides[1].version, files: files.value, units };
    return OK;
  });
}
