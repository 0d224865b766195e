/** Which file names each reader of a directory takes. The others are there, and never run. */
import { rooted } from "../../base/path.js";
import type { Reader } from "../reader.js";

export type Naming = "any" | "cron.d" | "run-parts" | "apt" | "dpkg" | `.${string}`;

/** Copies that package managers and editors leave. */
const BACKUP = /(?:~|\.(?:dpkg|ucf)-\w+|\.rpm(?:new|save|orig)|\.pac(?:new|save)|\.(?:bak|disabled|orig|save))$/;
const PLAIN = /^[\w-]+$/;
const SKIPPED_BY_CRONIE = /^#|(?:~|\.rpm(?:new|save|orig))$/;
const SKIPPED_BY_RED_HAT = /(?:[~,]|,v|\.rpm(?:new|save|orig)|\.cfsaved|\.swp)$/;

/** Where a root does not show whose program reads a directory, every name counts but a backup's. */
export function takesName(reader: Reader, naming: Naming, name: string): boolean {
  const has = (...paths: string[]): boolean => paths.some((path) => reader.has(rooted(path)));
  const hasCronie = (): boolean => has("/usr/sbin/crond", "/usr/bin/crond", "/usr/bin/cronnext");
  if (name.startsWith(".")) return false;
  if (naming.startsWith(".")) return name.endsWith(naming);
  if (PLAIN.test(name)) return true;
  if (naming === "dpkg") return false;
  if (naming === "apt") return /^[\w:.-]+$/.test(name) && (name.endsWith(".conf") || !name.includes("."));
  if (naming === "cron.d" && hasCronie()) return !SKIPPED_BY_CRONIE.test(name);
  if (naming === "run-parts" && hasCronie() && !has("/etc/debian_version")) return !SKIPPED_BY_RED_HAT.test(name);
  if (naming !== "any" && has("/usr/sbin/cron", "/etc/debian_version")) return false;
  return !BACKUP.test(name);
}
