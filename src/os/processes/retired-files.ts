/** The retired files of the running system, by their old paths, whether they are still there or already parked. */

import { MAX_LINK_HOPS, MAX_PATH_BYTES } from "../../base/limits.js";
import { coveredBy, type FileName, join, lastPart, nameOf, parentOf, ROOT, type RootedPath } from "../../base/path.js";
import { MAX_GUESSES } from "../limits.js";
import { isPresent, peekChangeTime, peekLink, peekStat } from "../peek.js";
import type { ProcessId } from "./table.js";

export class RetiredFiles {
  readonly #paths: ReadonlySet<RootedPath>;

  /** `claim` is null while the files are in place. `proven` were known for certain to execute them, before they moved. */
  constructor(
    private readonly entries: readonly { readonly path: RootedPath }[],
    private readonly claim: FileName | null,
    readonly proven: readonly ProcessId[] = [],
  ) {
    this.#paths = new Set(entries.map(({ path }) => path));
  }

  has(path: RootedPath): boolean {
    return coveredBy(this.#paths, path) !== undefined;
  }

  /** Where the file is that used to be at `path`. */
  placeOf(path: RootedPath): string {
    const entry = coveredBy(this.#paths, path);
    if (entry === undefined || this.claim === null) return path;
    const plain = join(parentOf(entry), this.claim);
    const claim = isPresent(plain) ? plain : `${plain}.d`;
    return `${claim}/${nameOf(entry)}${path.slice(entry.length)}`;
  }

  /** The old path of the retired file that the kernel now knows as `place`. */
  at(place: string): RootedPath | null {
    if (!place.startsWith("/")) return null;
    const path = (
      this.claim === null ? place : place.replace(`/${this.claim}/`, "/").replace(`/${this.claim}.d/`, "/")
    ) as RootedPath;
    return this.has(path) && this.placeOf(path) === place ? path : null;
  }

  /** Something new stands where a parked file was. */
  isReplaced(path: RootedPath): boolean {
    return this.claim !== null && isPresent(path);
  }

  /** It led to a file that is parked now, and still leads to one: the installer has made a link on the way anew. */
  leadsToNewFile(path: string): boolean {
    return this.claim !== null && peekStat(path) !== undefined;
  }

  /** A retired file that a relative path may have meant, from some directory. */
  guess(relative: string): RootedPath | undefined {
    const name = lastPart(relative);
    const candidates = this.entries
      .slice(0, MAX_GUESSES)
      .map(({ path }) => (nameOf(path) === name ? path : `${path}/${relative}`));
    return candidates
      .map((path) => this.resolve(path)?.path)
      .find((path) => path !== undefined && this.has(path) && isPresent(this.placeOf(path)));
  }

  /**
   * Where an absolute path led before anything moved, and when the newest link on the way was made. Null where the kernel
   * would not follow it either, and in /proc, where it means something else to each process.
   */
  resolve(path: string): { readonly path: RootedPath; readonly linkedAt: number } | null {
    if (path.length > 2 * MAX_PATH_BYTES) return null;
    const pending = path.split("/").reverse();
    let at = ROOT;
    let [hops, linkedAt] = [0, 0];
    for (let part = pending.pop(); part !== undefined; part = pending.pop()) {
      if (part === "" || part === ".") continue;
      const next = part === ".." ? parentOf(at) : join(at, part as FileName);
      if (next.length > MAX_PATH_BYTES || next === "/proc") return null;
      const target = peekLink(this.placeOf(next));
      if (target !== null && ++hops > MAX_LINK_HOPS) return null;
      if (target !== null) linkedAt = Math.max(linkedAt, peekChangeTime(this.placeOf(next)));
      if (target !== null) pending.push(...target.split("/").reverse());
      at = target === null ? next : target.startsWith("/") ? ROOT : at;
    }
    return { path: at, linkedAt };
  }
}
