/** A strict JSON reader that knows where each value is, and notices a repeated key. JSON.parse does neither. */
import { MAX_ENTRIES, MAX_PLAN_NESTING, MAX_PLAN_VALUES } from "../base/limits.js";
import { type Err, err, ok, type Result } from "../base/result.js";

export type Json = {
  readonly offset: number;
  readonly value: string | number | boolean | null | Json[] | Map<string, Json>;
};

export type Mistake = { readonly offset: number; readonly why: string; readonly limit?: true };

const SPACE = /[ \t\r\n]*/y;
// biome-ignore lint/suspicious/noControlCharactersInRegex: JSON forbids exactly these in a string
const ORDINARY = /[^"\\\u0000-\u001f]*/y;
const ESCAPE = /\\(?:["\\/bfnrt]|u[0-9a-fA-F]{4})/y;
const LITERAL = /true|false|null|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/y;

class JsonParser {
  #at = 0;
  #values = 0;

  constructor(private readonly text: string) {}

  #skip(pattern: RegExp): boolean {
    pattern.lastIndex = this.#at;
    if (!pattern.test(this.text)) return false;
    this.#at = pattern.lastIndex;
    return true;
  }

  #peek(): string | undefined {
    this.#skip(SPACE);
    return this.text[this.#at];
  }

  #take(character: string): boolean {
    if (this.#peek() !== character) return false;
    this.#at++;
    return true;
  }

  #expected(what: string): Err<Mistake> {
    const offset = this.#at;
    const found = this.text[offset];
    if (found === undefined) return err({ offset, why: `it ends where ${what} should be` });
    if (found === "#" || /^\/[/*]/.test(this.text.slice(offset, offset + 2))) {
      return err({ offset, why: 'JSON has no comments (use the key "description")' });
    }
    const code = `U+${found.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}`;
    return err({ offset, why: `expected ${what}, but found ${/[!-~]/.test(found) ? found : `the character ${code}`}` });
  }

  #string(): Result<string, Mistake> {
    const start = this.#at++;
    let escaped = false;
    for (this.#skip(ORDINARY); this.text[this.#at] !== '"'; this.#skip(ORDINARY)) {
      if (this.text[this.#at] !== "\\") return this.#expected("a closing quote");
      if (!this.#skip(ESCAPE)) return err({ offset: this.#at, why: "a backslash in a string is written \\\\" });
      escaped = true;
    }
    this.#at++;
    return ok(
      escaped ? (JSON.parse(this.text.slice(start, this.#at)) as string) : this.text.slice(start + 1, this.#at - 1),
    );
  }

  /** After an item: true if another follows. */
  #continues(close: string): Result<boolean, Mistake> {
    if (this.#take(close)) return ok(false);
    const offset = this.#at;
    if (!this.#take(",")) return this.#expected(`a comma or ${close}`);
    return this.#peek() === close ? err({ offset, why: `JSON allows no comma before ${close}` }) : ok(true);
  }

  #list(depth: number): Result<Json[], Mistake> {
    const items: Json[] = [];
    for (let more = !this.#take("]"); more; ) {
      if (items.length === MAX_ENTRIES)
        return err({ offset: this.#at, why: `it is past the limit of ${MAX_ENTRIES} entries`, limit: true });
      const item = this.#value(depth);
      if (!item.ok) return item;
      items.push(item.value);
      const next = this.#continues("]");
      if (!next.ok) return next;
      more = next.value;
    }
    return ok(items);
  }

  #object(depth: number): Result<Map<string, Json>, Mistake> {
    const fields = new Map<string, Json>();
    for (let more = !this.#take("}"); more; ) {
      if (this.#peek() !== '"') return this.#expected("a key in double quotes");
      const offset = this.#at;
      const key = this.#string();
      if (!key.ok) return key;
      if (fields.has(key.value)) return err({ offset, why: `the key "${key.value.slice(0, 80)}" is repeated` });
      if (!this.#take(":")) return this.#expected("a colon");
      const field = this.#value(depth);
      if (!field.ok) return field;
      fields.set(key.value, field.value);
      const next = this.#continues("}");
      if (!next.ok) return next;
      more = next.value;
    }
    return ok(fields);
  }

  #value(depth: number): Result<Json, Mistake> {
    const first = this.#peek();
    const offset = this.#at;
    if (depth > MAX_PLAN_NESTING) return err({ offset, why: "it nests deeper than any plan" });
    if (++this.#values > MAX_PLAN_VALUES)
      return err({ offset, why: `it is past the limit of ${MAX_PLAN_VALUES} values`, limit: true });
    let read: Result<Json["value"], Mistake>;
    if (first === '"') read = this.#string();
    else if (this.#take("[")) read = this.#list(depth + 1);
    else if (this.#take("{")) read = this.#object(depth + 1);
    else if (this.#skip(LITERAL)) read = ok(JSON.parse(this.text.slice(offset, this.#at)) as number | boolean | null);
    else read = this.#expected("a value");
    return read.ok ? ok({ offset, value: read.value }) : read;
  }

  document(): Result<Json, Mistake> {
    const value = this.#value(0);
    return value.ok && this.#peek() !== undefined ? this.#expected("the end of the file") : value;
  }
}

export function parseJson(text: string): Result<Json, Mistake> {
  return new JsonParser(text).document();
}

export function lineAt(text: string, offset: number): number {
  let line = 1;
  const breaks = /\r\n?|\n/g;
  while (breaks.test(text) && breaks.lastIndex <= offset) line++;
  return line;
}
