/** The retired files of the running system, by their old paths, whether they are still there or already parked. */
import { MAX_LINK_HOPS, MAX_PATH_BYTES } from "../base/limits.js";
import { coveredBy, type FileName, join, nameOf, parentOf, ROOT, type RootedPath } from "../base/path.js";
import { isPresent, peekLink } from "./peek.js";

export class RetiredFiles {
  /** Made when first needed: under another root it never is, and there may be very many. */
  #set: ReadonlySet<RootedPath> | undefined;

  /** `claim` is null while the files are in place. */
  constructor(
    private readonly entries: readonly { readonly path: RootedPath }[],
    private readonly claim: FileName | null,
  ) {}

  get #paths(): ReadonlySet<RootedPath> {
    this.#set ??= new Set(this.entries.map(({ path }) => path));
    return this.#set;
  }

  has(path: RootedPath): boolean {
    return coveredBy(this.#paths, path) !== undefined;
  }

  /** Where the file is that used to be at `path`. */
  placeOf(path: RootedPath): string {
    const entry = coveredBy(this.#paths, path);
    if (entry === undefined || this.claim === null) return path;
    return join(join(parentOf(entry), this.claim), nameOf(entry)) + path.slice(entry.length);
  }

  /** The old path of the retired file that the kernel now knows as `place`. */
  at(place: string): RootedPath | null {
    if (!place.startsWith("/")) return null;
    const path = (this.claim === null ? place : place.replace(`/${this.claim}/`, "/")) as RootedPath;
    return this.has(path) && this.placeOf(path) === place ? path : null;
  }

  /** Something new stands where a parked file was. */
  isReplaced(path: RootedPath): boolean {
    return this.claim !== null && isPresent(path);
  }

  /** Where an absolute path led before anything moved. Null where the kernel would not follow it either. */
  resolve(path: string): RootedPath | null {
    if (path.length > 2 * MAX_PATH_BYTES) return null;
    const pending = path.split("/").reverse();
    let at = ROOT;
    let hops = 0;
    for (let part = pending.pop(); part !== undefined; part = pending.pop()) {
      if (part === "" || part === ".") continue;
      const next = part === ".." ? parentOf(at) : join(at, part as FileName);
      if (next.length > MAX_PATH_BYTES) return null;
      const target = peekLink(this.placeOf(next));
      if (target !== null && ++hops > MAX_LINK_HOPS) return null;
      if (target !== null) pending.push(...target.split("/").reverse());
      at = target === null ? next : target.startsWith("/") ? ROOT : at;
    }
    return at;
  }
}
