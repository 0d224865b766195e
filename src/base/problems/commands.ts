import type { AtPath } from "./disk.js";

/** The NAME or `uid:ID` that the command was given. */
type Subject = { subject: string };
type Name = { name: string };
type Named = Name & { id: string };

export type CommandProblems<Caused> = {
  /** The CLI's own finding, already in its words. */
  usage: { command: string | null; message: string };
  "limit-exceeded/targets": object;
  "bad-root/relative": AtPath;
  "internal-error": { reason: string };
  "path-in-use": AtPath & Named & Caused;
  interrupted: { id: string; name: string | null };
  "interrupted/units-down": { id: string; name: string | null };
  "unsealed/waiting": Name;
  "only-copy": AtPath & Subject & { others: number };
  "only-copy/kept": AtPath & Named;
  unsealed: Named;
  "too-recent": Named & { age: number };
  abandoned: AtPath & { id: string; readable: boolean };
  "abandoned/somewhere": { id: string };
  "abandoned/kept": Named;
  sealed: Name;
  "sealed/already": Name;
  "sealed/closed": Name & { preview: boolean };
  "sealed/retire": Name & { byHand: boolean };
  "sealed/install": { subject: string };
  "sealed/restore": Subject;
  "nothing-to-do/retire": Name;
  "nothing-to-do/restore": Subject & { similar: string; phase: string | null };
  "nothing-to-do/unpacked": Subject;
  "nothing-to-do/discard": Subject & { similar: string };
  "nothing-to-do/abandon": { id: string };
  "nothing-to-do/reclaim": Subject;
  "nothing-to-do/seal": Named & { open: string };
  "nothing-to-do/recover": object;
  "nothing-to-do/status": { subject: string | null; similar: string };
  "no-boot-recovery": Caused;
  "command-not-found": { program: string };
  "path-in-use/run": { what: "program" | "directory"; path: string };
  "command-failed": { program: string; status: number | null; signal: string | null };
  "signalled/run": object;
  "already-open/run": Name;
  "interrupted/run": Named;
  "nothing-to-do/run": { program: string };
  /** A `run` failed, and its retirement was restored. */
  "cause/restored": Caused & { to: "old" | "previous" | "nothing" };
  "target-absent/cat": AtPath & Subject;
  "unsupported-type/cat": AtPath & { type: string; target: string | undefined };
  "limit-exceeded/cat": AtPath;
  "io-error/output": object;
  "check-failed": Caused & { names: readonly string[] };
  "check/addon": object;
  "check/rename": { lacking: readonly string[] };
  "check/systemd": { version: string };
  "check/no-systemd": { reason: string };
  "check/boot-unit": { state: "enabled" | "disabled" | "masked" | "missing" | "needless" };
  "check/linger": { user: string; lingers: boolean };
  "check/space": AtPath & { free: number; enough: boolean };
  "check/transactions": { count: number };
  "check/claims": { orphans: readonly string[] };
};
