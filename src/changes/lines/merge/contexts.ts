/**
 * What a line would mean at each place in a file. A place is the start of a line, or the file's end. Its context is a
 * hash of all that gives a line there its meaning, with two flags.
 */

import { mix } from "../../../base/hash.js";
import { firstWhere } from "../../../base/search.js";
import type { Lines } from "../text.js";

/** What is below depends on what is above, so nothing may come in between. */
export const ATTACHED = 1;
/** A line there is no command that runs: it is part of another, or cannot be reached. */
export const INERT = 2;
/** Of a file that has no settings and no nesting. */
export const PLAIN = 0;
/** From here on, the file is not understood. */
export const UNKNOWN = 4;

/** The context within `outer` that a hash stands for. */
export const within = (outer: number, hash: number): number => (mix(outer & ~ATTACHED, hash) << 3) | (outer & INERT);

export const isSame = (a: number, b: number): boolean => (a | ATTACHED) === (b | ATTACHED);

export type Stretch = { readonly first: number; readonly last: number; readonly context: number };

/** It is filled from the top. Neighbouring places mostly share their context, and are kept as one stretch. */
export class Contexts {
  /** The first place and the context of each stretch, in turn. */
  #stretches = new Int32Array(16);
  #count = 0;
  #places = 0;
  /** The stretches from this one on are still to be bound, if anything asks for that. */
  #unbound: number | null = null;

  constructor(private readonly lines: Lines) {}

  /** Gives a context to the places that have none yet, up to and including an offset in the text. */
  fill(offset: number, context: number): void {
    let end = this.#places;
    while (end <= this.lines.count && this.lines.start(end) <= offset) end++;
    this.fillLines(end, context);
  }

  /** The same, for those before a place. */
  fillLines(end: number, context: number): void {
    const first = this.#places;
    this.#places = end;
    if (end === first || (this.#contextOf(this.#count - 1) === context && this.#unbound !== this.#count)) return;
    if (2 * this.#count === this.#stretches.length) {
      const larger = new Int32Array(2 * this.#stretches.length);
      larger.set(this.#stretches);
      this.#stretches = larger;
    }
    this.#stretches[2 * this.#count] = first;
    this.#stretches[2 * this.#count++ + 1] = context;
  }

  /** Something has just begun that a later line may refer to. */
  mark(): void {
    this.#unbound = this.#count;
  }

  /** Binds every place since the mark. */
  bindSinceMark(): void {
    for (; this.#unbound !== null && this.#unbound < this.#count; this.#unbound++)
      this.#stretches[2 * this.#unbound + 1] = (this.#contextOf(this.#unbound) ?? PLAIN) | ATTACHED;
  }

  #firstOf(stretch: number): number {
    return stretch < this.#count ? (this.#stretches[2 * stretch] ?? 0) : this.#places;
  }

  #contextOf(stretch: number): number | undefined {
    return this.#stretches[2 * stretch + 1];
  }

  at(place: number): number {
    return this.#contextOf(firstWhere(this.#count, (stretch) => this.#firstOf(stretch) > place) - 1) ?? PLAIN;
  }

  *stretches(): Generator<Stretch> {
    for (let at = 0; at < this.#count; at++)
      yield { first: this.#firstOf(at), last: this.#firstOf(at + 1) - 1, context: this.#contextOf(at) ?? PLAIN };
  }
}
