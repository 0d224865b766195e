import { createHash, hash } from "node:crypto";

export type Sha256 = string & { readonly brand: "Sha256" };

const HEX_DIGEST = /^[0-9a-f]{64}$/;

export function isSha256(value: unknown): value is Sha256 {
  return typeof value === "string" && HEX_DIGEST.test(value);
}

/** Reads a digest as people paste it: either letter case, padded, with or without `sha256:`. */
export function parseSha256(text: string): Sha256 | null {
  const lower = text.trim().toLowerCase();
  const bare = lower.startsWith("sha256:") ? lower.slice("sha256:".length).trim() : lower;
  return isSha256(bare) ? bare : null;
}

export function sha256(bytes: Uint8Array): Sha256 {
  return hash("sha256", bytes, "hex") as Sha256;
}

export interface Hasher {
  update(bytes: Uint8Array): void;
  finish(): Sha256;
}

export function hasher(): Hasher {
  const state = createHash("sha256");
  return { update: (bytes) => void state.update(bytes), finish: () => state.digest("hex") as Sha256 };
}
