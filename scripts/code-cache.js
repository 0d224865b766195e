/**
 * Run by the Node that will be embedded: wraps the bundle as a function, and saves V8's bytecode of it for src/boot.ts.
 * Every function is compiled and none is run, so the bytes depend on the bundle alone.
 */
import { readFileSync, writeFileSync } from "node:fs";
import { setFlagsFromString } from "node:v8";
import { Script } from "node:vm";

/** @param {string} character */
const escaped = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
const source = `(function (require) {${readFileSync("build/mothball.cjs", "utf8").replace(/[\u0080-\uffff]/g, escaped)}\n})`;

setFlagsFromString("--no-lazy");
const script = new Script(source, { filename: "mothball" });
// V8 accepts a cache only under the flags that it was saved with.
setFlagsFromString("--lazy");
writeFileSync("build/bundle.js", source);
writeFileSync("build/bundle.cache", script.createCachedData());
