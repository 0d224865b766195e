/** Where the words of jobs lead, link by link. A retired file is remembered, so its move changes no answer. */
import { MAX_LINK_HOPS } from "../base/limits.js";
import { isFileName, join, nameOf, parentOf, parsePath, ROOT, type RootedPath } from "../base/path.js";
import type { FileType } from "../disk/disk.js";
import { MAX_FOLLOWED_DEPTH, STEPS } from "./limits.js";
import type { Reader } from "./reader.js";
import { STANDARD_PATH } from "./shell/scope.js";

export type Node = { readonly type: FileType; readonly target?: string | undefined };

export type Trail = {
  /** The resolved location of the word, and of each link's target after it. */
  readonly hops: readonly RootedPath[];
  /** The links to directories that it passes on the way. */
  readonly through: readonly RootedPath[];
  /** What is at the last hop. Null if nothing is. */
  readonly end: FileType | null;
};

/** Every location that it leads to or through. */
export const locationsOn = ({ through, hops }: Trail): RootedPath[] => [...through, ...hops];

const depthOf = (path: RootedPath): number => path.split("/").length - 1;

const NOWHERE: Trail = { hops: [], through: [], end: null };

/** The directories of one `PATH` that exist, as written and as resolved, and what has been looked for in them. */
type SearchPath = {
  readonly directories: ReadonlyMap<RootedPath, string>;
  readonly found: Map<string, Trail>;
};

export class Resolver {
  readonly #searchPaths = new Map<string, SearchPath>();
  readonly #trails = new Map<RootedPath, Trail>();

  /** `remembered` answers for a path before the disk does, or gives undefined. */
  constructor(
    private readonly reader: Reader,
    private readonly remembered: (path: RootedPath) => Node | null | undefined = () => undefined,
  ) {}

  /** A bare name is looked for in `searchPath`, and leads nowhere if it is not found. So does any word past the budget. */
  trail(word: string, searchPath = STANDARD_PATH): Trail {
    if (!this.reader.budget.affords(STEPS.lookUp + word.length * STEPS.byte)) return NOWHERE;
    if (word.includes("/")) return this.#follow(word, 0);
    const { directories, found } = this.#searchPath(searchPath);
    const known = found.get(word);
    if (known !== undefined) return known;
    if (!isFileName(word) || !this.reader.budget.affords(directories.size * STEPS.lookUp)) return NOWHERE;
    for (const [resolved, written] of directories) {
      if (!this.reader.names(resolved).has(word) && !this.remembered(join(resolved, word))) continue;
      const trail = this.#follow(`${written}/${word}`, 0);
      if (trail.end !== "file" && trail.hops.length <= 1) continue;
      found.set(word, trail);
      return trail;
    }
    found.set(word, NOWHERE);
    return NOWHERE;
  }

  #searchPath(text: string): SearchPath {
    const known = this.#searchPaths.get(text);
    if (known !== undefined) return known;
    const directories = new Map<RootedPath, string>();
    for (const written of text.split(":")) {
      const { hops, end } = this.trail(`${written}/`);
      const resolved = hops.at(-1);
      if (end === "directory" && resolved !== undefined && !directories.has(resolved))
        directories.set(resolved, written);
    }
    const searchPath = { directories, found: new Map() };
    // One that was cut short must not answer for whoever has the same `PATH`.
    if (this.reader.budget.affords(0)) this.#searchPaths.set(text, searchPath);
    return searchPath;
  }

  #look(path: RootedPath): Node | null {
    const known = this.remembered(path);
    if (known !== undefined) return known;
    // It is charged for and done all the same, since the answer is kept. The next word is refused.
    if (this.reader.has(path)) this.reader.budget.affords(depthOf(path) * STEPS.directory);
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
    if (!parsed.ok || links > MAX_LINK_HOPS) return NOWHERE;
    if (text.length <= 2 * MAX_FOLLOWED_DEPTH || depthOf(parsed.value) <= MAX_FOLLOWED_DEPTH)
      return this.#walk(parsed.value, links);
    this.reader.budget.report({
      is: "limit-exceeded/tree",
      path: parsed.value,
      of: "levels",
      limit: MAX_FOLLOWED_DEPTH,
    });
    return NOWHERE;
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
