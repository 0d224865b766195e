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

/** Loading node:crypto takes longer than a small retirement spends on anything but syncs, so it waits until it is needed. */
const crypto = (): typeof import("node:crypto") => process.getBuiltinModule("node:crypto");

let hashAtOnce = (bytes: Uint8Array, used: number): string => crypto().hash("sha256", bytes.subarray(0, used), "hex");

/** The addon reaches the same OpenSSL without that module. */
export function hashWith(hexDigestOf: typeof hashAtOnce): void {
  hashAtOnce = hexDigestOf;
}

export function sha256(bytes: Uint8Array, used = bytes.length): Sha256 {
  return hashAtOnce(bytes, used) as Sha256;
}

export interface Hasher {
  update(bytes: Uint8Array): void;
  finish(): Sha256;
}

export function hasher(): Hasher {
  const state = crypto().createHash("sha256");
  return { update: (bytes) => void state.update(bytes), finish: () => state.digest("hex") as Sha256 };
}

/** Only to compare with what dpkg and ucf have recorded. */
export function md5(bytes: Uint8Array): string {
  return crypto().hash("md5", bytes, "hex");
}
