/** Where the words of jobs lead, link by link. A retired file is remembered, so its move changes no answer. */
import { MAX_LINK_HOPS } from "../../base/limits.js";
import { join, nameOf, parentOf, parsePath, ROOT, type RootedPath } from "../../base/path.js";
import type { FileType } from "../../disk/disk.js";
import { STANDARD_PATH } from "./job.js";
import type { Reader } from "./reader.js";

export type Node = { readonly type: FileType; readonly target?: string | undefined };

export type Trail = {
  /** The resolved location of the word, and of each link's target after it. */
  readonly hops: readonly RootedPath[];
  /** The links to directories that it passes on the way. */
  readonly through: readonly RootedPath[];
  /** What is at the last hop. Null if nothing is. */
  readonly end: FileType | null;
};

const NOWHERE: Trail = { hops: [], through: [], end: null };

export class Resolver {
  readonly #searched = new Map<string, Trail>();
  readonly #trails = new Map<RootedPath, Trail>();

  /** `remembered` answers for a path before the disk does, or gives undefined. */
  constructor(
    private readonly reader: Reader,
    private readonly remembered: (path: RootedPath) => Node | null | undefined = () => undefined,
  ) {}

  /** A bare name is looked for in `searchPath`, and leads nowhere if it is not found. */
  trail(word: string, searchPath = STANDARD_PATH): Trail {
    if (word.includes("/")) return this.#follow(word, 0);
    const key = `${word}/${searchPath}`;
    const found = this.#searched.get(key) ?? this.#search(word, searchPath);
    this.#searched.set(key, found);
    return found;
  }

  #search(name: string, searchPath: string): Trail {
    for (const directory of name === "" ? [] : searchPath.split(":")) {
      const trail = this.#follow(`${directory}/${name}`, 0);
      if (trail.end === "file" || trail.hops.length > 1) return trail;
    }
    return NOWHERE;
  }

  #look(path: RootedPath): Node | null {
    const known = this.remembered(path);
    if (known !== undefined) return known;
    return this.reader.at(path, (directory, name) => {
      const type = this.reader.take(directory.stat(name))?.type;
      if (type !== "link") return type === undefined ? null : { type };
      return { type, target: this.reader.take(directory.linkTarget(name)) ?? undefined };
    });
  }

  /** Another user's link to a directory is followed only as far as the root itself would. */
  #mayEnter(link: RootedPath): boolean {
    const opened = this.reader.root.openDirectory(link);
    using _ = opened.ok ? opened.value : null;
    return opened.ok;
  }

  #follow(text: string, links: number): Trail {
    const parsed = parsePath(text);
    return parsed.ok && links <= MAX_LINK_HOPS ? this.#walk(parsed.value, links) : NOWHERE;
  }

  #walk(path: RootedPath, links: number): Trail {
    if (path === ROOT) return { hops: [ROOT], through: [], end: "directory" };
    const known = this.#trails.get(path);
    if (known !== undefined) return known;
    const above = this.#walk(parentOf(path), links);
    const directory = above.hops.at(-1);
    const passed = above.hops.slice(0, -1);
    if (directory === undefined) return NOWHERE;
    const through = passed.length === 0 ? above.through : [...new Set([...above.through, ...passed])];
    if (path.endsWith("/..")) return { hops: [parentOf(directory)], through, end: above.end };
    const location = join(directory, nameOf(path));
    const node = above.end === "directory" ? this.#look(location) : null;
    if (node === null) return { hops: [location], through, end: null };
    // Set first, so that a loop of links ends here.
    let trail: Trail = { hops: [location], through, end: node.target === undefined ? node.type : null };
    this.#trails.set(path, trail);
    if (node.target === undefined) return trail;
    const next = this.#follow(node.target.startsWith("/") ? node.target : `${directory}/${node.target}`, links + 1);
    if (next.end === "directory" && !this.#mayEnter(location)) return trail;
    trail = { hops: [location, ...next.hops], through: [...new Set([...through, ...next.through])], end: next.end };
    this.#trails.set(path, trail);
    return trail;
  }
}
