/** A file's owner, mode, time and extended attributes. */

import { type Sha256, sha256 } from "../base/digest.js";
import { type Outcome, tryEach } from "../base/result.js";
import { compareText } from "../base/text.js";
import type { Mtime } from "./disk.js";
import type { Handle } from "./handle.js";
import type { Permissions, WriteRoot } from "./write-root.js";

export type Attributes = ReadonlyMap<string, Uint8Array>;
export type Metadata = Permissions & { readonly mtime: Mtime };

/** These sign the content, so the kernel makes them anew. */
const SIGNATURES = ["security.ima", "security.evm"];

/** Those that a copy can have. */
export function attributesOf(file: Handle): Outcome<Attributes> {
  const attributes = file.attributes();
  for (const name of SIGNATURES) if (attributes.ok) attributes.value.delete(name);
  return attributes;
}

/** Empty for none. */
export function textOfAttributes(attributes: Attributes): string {
  const sorted = [...attributes].sort(([a], [b]) => compareText(a, b));
  return sorted.map(([name, value]) => `${name}\0${Buffer.from(value).toString("hex")}\0`).join("");
}

export function attributesIn(text: string): Attributes {
  return new Map(
    [...text.matchAll(/([^\0]*)\0([^\0]*)\0/g)].map(([, name = "", hex = ""]) => [name, Buffer.from(hex, "hex")]),
  );
}

/** Null for none. */
export function digestOfAttributes(attributes: Attributes): Sha256 | null {
  return attributes.size === 0 ? null : sha256(Buffer.from(textOfAttributes(attributes)));
}

/** An ACL sets the mode, which may then forbid setting the rest. */
const aclsLast = ([a]: [string, unknown], [b]: [string, unknown]): number =>
  Number(a.startsWith("system.")) - Number(b.startsWith("system."));

/** The owner comes first, since changing it clears setuid bits and capabilities. Any other attribute goes, labels aside. */
export function setMetadata(root: WriteRoot, file: Handle, metadata: Metadata, attributes: Attributes): Outcome<void> {
  const owned = root.setOwner(file, null, metadata);
  const present = owned.ok ? file.attributes() : owned;
  if (!present.ok) return present;
  const unwanted = [...present.value.keys()].filter((name) => !attributes.has(name) && !name.startsWith("security."));
  let step = tryEach(unwanted, (name) => root.removeAttribute(file, name));
  // Where the mount gives every file its label, even that one cannot be set.
  const lacking = [...attributes].filter(
    ([name, value]) => !present.value.has(name) || Buffer.compare(value, present.value.get(name) ?? value) !== 0,
  );
  if (step.ok) step = tryEach(lacking.sort(aclsLast), ([name, value]) => root.setAttribute(file, name, value));
  if (step.ok) step = root.setMode(file, metadata.mode);
  return step.ok ? root.setMtime(file, null, metadata.mtime) : step;
}
