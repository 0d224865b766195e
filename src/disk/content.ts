/** Hashing and copying a regular file, in time that grows with its data and not with its holes. */

import { type Hasher, hasher, type Sha256, sha256 } from "../base/digest.js";
import { CLOCK_TICK_MS, COARSE_TICK_MS, READ_CHUNK_BYTES } from "../base/limits.js";
import { once } from "../base/once.js";
import { OK, type Outcome, ok } from "../base/result.js";
import type { Stat } from "./disk.js";
import { fileIdOf } from "./disk.js";
import type { Handle } from "./handle.js";
import type { WriteRoot } from "./write-root.js";

const CHUNK = READ_CHUNK_BYTES;
/** Below this there is no hole, and a reflink saves nothing. */
const BLOCK = 4096;

const buffers = once(() => ({ chunk: Buffer.allocUnsafeSlow(CHUNK), zeros: Buffer.alloc(CHUNK) }));

/** The _content digest_ of docs/format.md. It takes whole chunks, and then what is left. */
export class ContentHasher implements Hasher {
  readonly #data = hasher();
  /** For each run of zero chunks, its length by the number of other chunks before it. */
  readonly #runs = new Map<number, number>();
  #chunks = 0;

  skip(chunks: number): void {
    if (chunks > 0) this.#runs.set(this.#chunks, (this.#runs.get(this.#chunks) ?? 0) + chunks);
  }

  update(bytes: Uint8Array): void {
    const isZero = buffers().zeros.equals(bytes);
    if (isZero) this.skip(1);
    else this.#data.update(bytes);
    if (!isZero) this.#chunks++;
  }

  finish(): Sha256 {
    const digest = this.#data.finish();
    return this.#runs.size === 0 ? digest : sha256(Buffer.from([digest, ...this.#runs].join(" ")));
  }
}

/** Reads an open file from its start, and gives its content digest. `take` gets each chunk that is not all hole. */
export function readDigest(
  file: Handle,
  { size, allocated }: Stat,
  take?: (bytes: Buffer) => Outcome<void>,
): Outcome<Sha256> {
  const hash = size < CHUNK ? null : new ContentHasher();
  for (let at = 0; ; at += CHUNK) {
    if (hash !== null && allocated < size && take === undefined) {
      const data = file.seek(at, "data");
      if (!data.ok) return data;
      const chunks = Math.floor((Math.min(data.value ?? size, size) - at) / CHUNK);
      hash.skip(chunks);
      at += chunks * CHUNK;
      const placed = file.seek(at);
      if (!placed.ok) return placed;
    }
    const read = file.fill(buffers().chunk.subarray(0, Math.min(CHUNK, size - at)));
    const taken = read.ok ? (take?.(read.value) ?? OK) : read;
    if (!read.ok || !taken.ok) return taken as Outcome<never>;
    if (hash === null) return ok(sha256(read.value));
    hash.update(read.value);
    if (read.value.length < CHUNK) return ok(hash.finish());
  }
}

/** While this is the same, nothing has changed the file. */
export const stampOf = (stat: Stat): string => `${fileIdOf(stat)}.${stat.ctime[0]}.${stat.ctime[1]}`;

/** Null if it has changed so shortly before `now` that a further change could get the same time. */
export function settledStampOf(stat: Stat, now: number): string | null {
  const [seconds, nanoseconds] = stat.ctime;
  return 1000 * seconds + nanoseconds / 1e6 < now - (nanoseconds === 0 ? COARSE_TICK_MS : CLOCK_TICK_MS)
    ? stampOf(stat)
    : null;
}

/** An install is looked at several times, while its service is down. Each large file is read only once. */
const remembered = new Map<string, Sha256>();

export function digestOf(file: Handle, stat: Stat): Outcome<Sha256> {
  const stamp = stat.size > BLOCK ? settledStampOf(stat, Date.now()) : null;
  const known = remembered.get(`${stamp} ${stat.size}`);
  const digest = known === undefined ? readDigest(file, stat) : ok(known);
  if (digest.ok && stamp !== null) remembered.set(`${stamp} ${stat.size}`, digest.value);
  return digest;
}

function copyRange(root: WriteRoot, from: Handle, to: Handle, start: number, end: number): Outcome<unknown> {
  let step: Outcome<unknown> = from.seek(start);
  if (step.ok) step = to.seek(start);
  for (let at = start; step.ok && at < end; at += CHUNK) {
    const read = from.fill(buffers().chunk.subarray(0, Math.min(CHUNK, end - at)));
    step = read.ok ? root.write(to, read.value) : read;
  }
  return step;
}

function copyAroundHoles(root: WriteRoot, from: Handle, to: Handle, size: number): Outcome<void> {
  for (let at = 0; at < size; ) {
    const data = from.seek(at, "data");
    if (!data.ok) return data;
    if (data.value === null) break;
    const hole = from.seek(data.value, "hole");
    if (!hole.ok) return hole;
    at = Math.min(hole.value ?? size, size);
    const copied = copyRange(root, from, to, data.value, at);
    if (!copied.ok) return copied;
  }
  return root.setSize(to, size);
}

/** Fills the new file `to`. Gives its digest if that came on the way, and null if the copy has to be read for it. */
export function copyContent(root: WriteRoot, from: Handle, to: Handle, stat: Stat): Outcome<Sha256 | null> {
  const cloned = stat.size > BLOCK ? root.clone(from, to) : ok(false);
  if (!cloned.ok || cloned.value) return cloned.ok ? ok(null) : cloned;
  if (stat.size <= BLOCK || stat.allocated >= stat.size)
    return readDigest(from, stat, (bytes) => root.write(to, bytes));
  const copied = copyAroundHoles(root, from, to, stat.size);
  return copied.ok ? ok(null) : copied;
}
