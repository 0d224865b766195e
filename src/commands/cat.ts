/** Prints a parked file, so that an installer can carry settings forward. */

import { isParked } from "../../journal/manifest.js";
import { isUnreadable } from "../../journal/store.js";
import { textOf } from "../base/bytes.js";
import { hasher } from "../base/digest.js";
import { MAX_PLAN_BYTES, READ_CHUNK_BYTES } from "../base/limits.js";
import { isUnitDirectory, isUnitName, type TransactionId, type UnitName } from "../base/names.js";
import { join, lastPart, parentOf, type RootedPath } from "../base/path.js";
import { fail, OK, type Outcome, ok, tryMap } from "../base/result.js";
import type { Facts } from "../disk/fingerprint.js";
import type { Handle } from "../disk/handle.js";
import type { Root } from "../disk/root.js";
import { type State, withState } from "../engine/access.js";
import type { Context } from "../engine/context.js";
import { keepsOriginal, parkedAt } from "../engine/parked-at.js";
import { type Selector, selected, selectorText } from "../engine/selection.js";

/** A parked regular file, as its manifest has it. Unless it is `expected`, it may have been restored or discarded. */
type Place = {
  readonly parked: RootedPath;
  readonly facts: Facts;
  readonly id: TransactionId;
  readonly expected: boolean;
};

/** Each place where the newest transactions first would have parked it. */
function placesOf(state: State, selector: Selector, isMeant: (path: string) => boolean): Outcome<Place[]> {
  const identities = selected(state, selector);
  if (!identities.ok) return identities;
  const places = tryMap(identities.value.toReversed(), (identity): Outcome<Place[]> => {
    const { id } = identity;
    const manifest = state.store.manifest(identity);
    if (!manifest.ok)
      return isUnreadable(manifest.error) ? ok(state.context.report.warn(manifest.error) ?? []) : manifest;
    const marker = state.store.markerOf(id, identity);
    const expected = marker.ok && marker.value.phase === "retired";
    return ok(
      manifest.value.entries.flatMap((entry): Place[] => {
        if (!keepsOriginal(entry)) return [];
        const parked = parkedAt(id, entry);
        if (isMeant(entry.path)) return [{ parked, facts: entry, id, expected }];
        const members = (isParked(entry) && entry.members) || [];
        return members
          .filter(({ path }) => isMeant(`${entry.path}/${path}`))
          .map((facts) => ({ parked: `${parked}/${facts.path}` as RootedPath, facts, id, expected }));
      }),
    );
  });
  return places.ok ? ok(places.value.flat()) : places;
}

/** Reads a file to its end, or until `take` fails, and says whether it was what the manifest lists. */
function readAll(file: Handle, { size, sha256 }: Facts, take: (bytes: Uint8Array) => Outcome<void>): Outcome<boolean> {
  const chunk = Buffer.allocUnsafe(READ_CHUNK_BYTES);
  const hash = hasher();
  for (let total = 0; total <= size; ) {
    const read = file.read(chunk);
    if (!read.ok) return read;
    if (read.value === 0) return ok(hash.finish() === sha256);
    hash.update(chunk.subarray(0, read.value));
    total += read.value;
    const taken = take(chunk.subarray(0, read.value));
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
  for (const { parked, facts, id, expected } of places.value) {
    if (facts.type !== "file")
      return fail({ is: "unsupported-type/cat", path: what, type: facts.type, target: facts.target });
    if (print === null && facts.size > MAX_PLAN_BYTES) return fail({ is: "limit-exceeded/cat", path: what });
    const parts: Buffer[] = [];
    const keep = (bytes: Uint8Array): Outcome<void> => ok(void parts.push(Buffer.from(bytes)));
    const pass = (take: (bytes: Uint8Array) => Outcome<void>): Outcome<boolean | null> => {
      const opened = openParked(root, parked);
      if (!opened.ok || opened.value === null) return opened.ok ? ok(null) : opened;
      using file = opened.value;
      return readAll(file, facts, take);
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
