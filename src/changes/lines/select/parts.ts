/** Looks for any number of parts of a line at once, in one pass over the text (Aho and Corasick's automaton). */

const ROOT = 0;
const [ENDS_A_PART, VISITED] = [1, 2];

export class Parts {
  /** A tree of the parts' prefixes. Each node's children are a list, but the root's are a table. */
  readonly #fromRoot = new Int32Array(256);
  readonly #firstChild: Int32Array;
  readonly #sibling: Int32Array;
  readonly #byte: Uint8Array;
  /** The node of the longest prefix that ends a node's own. */
  readonly #fallback: Int32Array;
  readonly #flags: Uint8Array;
  readonly #ends: readonly number[];

  /** Each part has one character a byte, and none is empty. */
  constructor(parts: readonly string[]) {
    const most = parts.reduce((sum, { length }) => sum + length, 1);
    [this.#firstChild, this.#sibling, this.#fallback] = [
      new Int32Array(most),
      new Int32Array(most),
      new Int32Array(most),
    ];
    [this.#byte, this.#flags] = [new Uint8Array(most), new Uint8Array(most)];
    const ends = parts.map(() => ROOT);
    let nodes = 1;
    // Level by level, so that a node's fallback is there before it is.
    for (let [depth, open] = [0, parts.map((_, at) => at)]; open.length > 0; depth++) {
      for (const at of open) {
        const [part = "", parent = ROOT] = [parts[at], ends[at]];
        const byte = part.charCodeAt(depth);
        const node = this.#child(parent, byte) || this.#add(parent, byte, nodes++);
        if (part.length === depth + 1) this.#flags[node] = ENDS_A_PART;
        ends[at] = node;
      }
      open = open.filter((at) => (parts[at]?.length ?? 0) > depth + 1);
    }
    this.#ends = ends;
  }

  #add(parent: number, byte: number, node: number): number {
    const fallback = parent === ROOT ? ROOT : this.#next(this.#fallback[parent] ?? ROOT, byte);
    [this.#byte[node], this.#fallback[node], this.#flags[node]] = [byte, fallback, this.#flags[fallback] ?? 0];
    if (parent === ROOT) this.#fromRoot[byte] = node;
    else [this.#sibling[node], this.#firstChild[parent]] = [this.#firstChild[parent] ?? ROOT, node];
    return node;
  }

  #child(parent: number, byte: number): number {
    if (parent === ROOT) return this.#fromRoot[byte] ?? ROOT;
    let child = this.#firstChild[parent] ?? ROOT;
    while (child !== ROOT && this.#byte[child] !== byte) child = this.#sibling[child] ?? ROOT;
    return child;
  }

  #next(from: number, byte: number): number {
    for (let node = from; ; node = this.#fallback[node] ?? ROOT) {
      const child = this.#child(node, byte);
      if (child !== ROOT || node === ROOT) return child;
    }
  }

  /** Whether the text between two offsets holds any. */
  areIn(text: string, from: number, to: number): boolean {
    const flags = this.#flags;
    let found = false;
    for (let [at, node] = [from, ROOT]; at < to; at++) {
      node = this.#next(node, text.charCodeAt(at));
      if (flags[node] === 0) continue;
      found = true;
      for (let end = node; flags[end] === ENDS_A_PART; end = this.#fallback[end] ?? ROOT) flags[end] = VISITED;
    }
    return found;
  }

  /** Whether the part at this position has been in any of the texts. */
  wasFound(at: number): boolean {
    return this.#flags[this.#ends[at] ?? ROOT] === VISITED;
  }
}
