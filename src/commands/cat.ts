/** Prints a parked file, so that an installer can carry settings forward. */

import type { Manifest } from "../../journal/manifest.js";
import { isParked } from "../../journal/manifest.js";
import { isUnreadable } from "../../journal/store.js";
import { textOf } from "../base/bytes.js";
import { hasher } from "../base/digest.js";
import { MAX_PLAN_BYTES, READ_CHUNK_BYTES } from "../base/limits.js";
import { isUnitDirectory, isUnitName, type TransactionId, type UnitName } from "../base/names.js";
import { join, lastPart, parentOf, type RootedPath } from "../base/path.js";
import { fail, OK, type Outcome, ok, tryMap } from "../base/result.js";
import { mirroredAt } from "../changes/guard/mirror.js";
import { claimAt } from "../changes/quadlet-names.js";
import { ContentHasher } from "../disk/content.js";
import type { Facts } from "../disk/fingerprint.js";
import type { Handle } from "../disk/handle.js";
import type { Root } from "../disk/root.js";
import { type State, withState } from "../engine/state/access.js";
import type { Context } from "../engine/state/context.js";
import { keepsOriginal, parkedAt } from "../engine/state/parked-at.js";
import { type Selector, selected, selectorText } from "../engine/state/selection.js";

/** A parked regular file, as its manifest has it. Unless it is `expected`, it may have been restored or discarded. */
type ParkedFile = {
  readonly parked: RootedPath;
  readonly facts: Pick<Facts, "type" | "size" | "sha256" | "target">;
  /** It is a guard's copy, and has a content digest. */
  readonly isCopy?: true;
  readonly id: TransactionId;
  readonly expected: boolean;
};

/** The only copies of a sealed `run`, or all the copies of one that is at work. */
function copiesOf(
  { store, context }: State,
  manifest: Manifest,
  isAtWork: boolean,
  isMeant: (path: string) => boolean,
): Outcome<ParkedFile[]> {
  const { id } = manifest;
  const record =
    manifest.guards.length === 0 ? ok(null) : isAtWork ? store.inventory(manifest) : store.install(manifest);
  if (!record.ok || record.value === null) return record.ok || isUnreadable(record.error) ? ok([]) : record;
  const copies =
    "trees" in record.value
      ? record.value.trees.flatMap(({ claim, files }) =>
          files
            .filter(({ path, copied, type }) => copied && type === "file" && isMeant(path))
            .map((file) => ({ ...file, claim })),
        )
      : record.value.copies.filter(({ path }) => isMeant(path));
  const claims = { claimPath: (at: RootedPath) => claimAt(context.root, id, at) };
  return ok(
    copies.map((copy) => ({
      parked: mirroredAt(claims, copy),
      facts: { ...copy, type: "file" },
      id,
      expected: false,
      isCopy: true,
    })),
  );
}

/** Each place where the newest transactions first would have parked it. */
function placesOf(state: State, selector: Selector, isMeant: (path: string) => boolean): Outcome<ParkedFile[]> {
  const identities = selected(state, selector);
  if (!identities.ok) return identities;
  // An installer that asks for a path has its present version already, so that copy comes last.
  const present: ParkedFile[] = [];
  const places = tryMap(identities.value.toReversed(), (identity): Outcome<ParkedFile[]> => {
    const { id } = identity;
    const manifest = state.store.manifest(identity);
    if (!manifest.ok)
      return isUnreadable(manifest.error) ? ok(state.context.report.warn(manifest.error) ?? []) : manifest;
    const marker = state.store.markerOf(id, identity);
    const expected = marker.ok && marker.value.phase === "retired";
    const isAtWork = expected && marker.value.pending;
    const copies = copiesOf(state, manifest.value, isAtWork, isMeant);
    if (!copies.ok) return copies;
    if (isAtWork) present.push(...copies.value);
    return ok([
      ...(isAtWork ? [] : copies.value),
      ...manifest.value.entries.flatMap((entry): ParkedFile[] => {
        if (!keepsOriginal(entry)) return [];
        const parked = (): RootedPath => parkedAt({ claimPath: (at) => claimAt(state.context.root, id, at) }, entry);
        if (isMeant(entry.path)) return [{ parked: parked(), facts: entry, id, expected }];
        const members = (isParked(entry) && entry.members) || [];
        return members
          .filter(({ path }) => isMeant(`${entry.path}/${path}`))
          .map((facts) => ({ parked: `${parked()}/${facts.path}` as RootedPath, facts, id, expected }));
      }),
    ]);
  });
  return places.ok ? ok([...places.value.flat(), ...present]) : places;
}

/** Reads a file to its end, or until `take` fails, and says whether it was what the manifest lists. */
function readAll(
  file: Handle,
  { facts, isCopy }: ParkedFile,
  take: (bytes: Uint8Array) => Outcome<void>,
): Outcome<boolean> {
  const chunk = Buffer.allocUnsafe(READ_CHUNK_BYTES);
  const hash = isCopy ? new ContentHasher() : hasher();
  for (let total = 0; total <= facts.size; ) {
    const read = file.fill(chunk);
    if (!read.ok) return read;
    if (read.value.length === 0) return ok(hash.finish() === facts.sha256);
    hash.update(read.value);
    total += read.value.length;
    const taken = take(read.value);
    if (!taken.ok) return taken;
  }
  return ok(false);
}

function openParked(root: Root, parked: RootedPath): Outcome<Handle | null> {
  return root.withParent(parked, (claim, name) => {
    const stat = claim.stat(name);
    return stat.ok && stat.value?.type === "file" ? claim.open(name, "read") : stat.ok ? ok(null) : stat;
  });
}

/** `print` is null where the report is to hold the text. The lock is given up first, so a slow reader holds up no writer. */
export function catCommand(
  context: Context,
  selector: Selector,
  what: RootedPath | UnitName,
  print: ((bytes: Uint8Array) => Outcome<void>) | null,
): Outcome<void> {
  const { root, report } = context;
  const subject = selectorText(selector);
  const resolved = isUnitName(what)
    ? ok(null)
    : root.withParent(what as RootedPath, (parent, name) => ok(join(parent.path, name)));
  if (!resolved.ok) return resolved;
  const isMeant = (path: string): boolean =>
    path === what ||
    path === resolved.value ||
    (lastPart(path) === what && isUnitDirectory(parentOf(path as RootedPath)));
  const places = withState(context, "read", (state) => placesOf(state, selector, isMeant));
  if (!places.ok) return places;
  for (const place of places.value) {
    const { parked, facts, id, expected } = place;
    if (facts.type !== "file")
      return fail({ is: "unsupported-type/cat", path: what, type: facts.type, target: facts.target });
    if (print === null && facts.size > MAX_PLAN_BYTES) return fail({ is: "limit-exceeded/cat", path: what });
    const parts: Buffer[] = [];
    const keep = (bytes: Uint8Array): Outcome<void> => ok(void parts.push(Buffer.from(bytes)));
    const pass = (take: (bytes: Uint8Array) => Outcome<void>): Outcome<boolean | null> => {
      const opened = openParked(root, parked);
      if (!opened.ok || opened.value === null) return opened.ok ? ok(null) : opened;
      using file = opened.value;
      return readAll(file, place, take);
    };
    // Nothing is printed before it has been checked. What is too large to hold is checked again on its way out.
    const isSmall = facts.size <= MAX_PLAN_BYTES;
    let intact = pass(isSmall ? keep : () => OK);
    if (intact.ok && intact.value === null) {
      if (!expected) continue;
      const cause = { is: "parked-missing", path: what, parked } as const;
      return fail({ is: "cause/blocked", cause, wayOut: ["status", `uid:${id}`] });
    }
    if (intact.ok && intact.value && !isSmall && print !== null) intact = pass(print);
    if (!intact.ok) return intact;
    if (!intact.value)
      return fail({
        is: "cause/blocked",
        cause: { is: "parked-altered", path: what, parked },
        wayOut: ["verify", `uid:${id}`],
      });
    if (print === null) report.extras.content = textOf(Buffer.concat(parts));
    return print === null || !isSmall ? OK : print(Buffer.concat(parts));
  }
  return fail({ is: "target-absent/cat", path: what, subject });
}
