/** Quick hashes, for where a collision does no harm or is checked. */

let crc32: typeof import("node:zlib").crc32 | undefined;

/** Few commands need it, so its module is loaded late. Empty text leaves the seed as it is. */
export function hashOf(text: string, seed = 0): number {
  if (text === "") return seed;
  crc32 ??= process.getBuiltinModule("node:zlib").crc32;
  return crc32(text, seed >>> 0) | 0;
}

export function mix(seed: number, hash: number): number {
  const mixed = Math.imul(seed + 0x9e3779b9, 0x85ebca6b) ^ hash;
  return Math.imul(mixed ^ (mixed >>> 15), 0xc2b2ae35);
}
