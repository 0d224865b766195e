/** Quick hashes, for where a collision does no harm or is checked. */

export function extend(hash: number, code: number): number {
  return Math.imul(hash ^ (code + 0x011c9dc5), 0x01000193);
}

export function hashOf(text: string, seed = 0): number {
  let hash = seed;
  for (let at = 0; at < text.length; at++) hash = extend(hash, text.charCodeAt(at));
  return hash;
}

export function mix(seed: number, hash: number): number {
  const mixed = Math.imul(seed + 0x9e3779b9, 0x85ebca6b) ^ hash;
  return Math.imul(mixed ^ (mixed >>> 15), 0xc2b2ae35);
}
