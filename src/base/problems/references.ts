import type { AtPath } from "./disk.js";

/** A unit or a hook that is not retired. `kind` is what such a hook is called: "a cron entry". */
export type Staying = { readonly unit: string } | { readonly hook: string; readonly kind: string };

/** What can be done about it: retire it whole, take one line with `--cron-lines` or a plan's `lines`, or edit it. */
export type Remedy = "retire" | "cron-lines" | "lines" | "edit";

/** `own` is for the package whose maintainer script is the caller, and `none` for one that is meant to stay. */
export type PackageAdvice = "remove" | "purge" | "mask" | "own" | "none";

export type ReferenceProblems<Caused> = {
  /** `path` is what the job would miss: a file that it uses, or the file of the `unit` that it names. `why` says why its line cannot go. */
  "still-needed/job": AtPath & {
    unit: string | null;
    who: Staying;
    file: string;
    line: number;
    remedy: Remedy;
    why: string | null;
  };
  "still-needed/link": AtPath & { unit: string };
  "still-needed/unit": AtPath & { unit: string; file: string; needed: string; remedy: Remedy };
  "still-needed/runlevels": AtPath & { links: readonly string[] };
  "still-needed/running": AtPath & { installer: "apt" | "dpkg"; file: string; line: number };
  "unit-takes-over/init-script": AtPath & { unit: string; atBoot: boolean };
  "package-owned": AtPath & { manager: string; name: string; advice: PackageAdvice };
  "package-conffile": AtPath & { name: string; advice: PackageAdvice };
  "limit-exceeded/unread": AtPath & { limit: number };
  "limit-exceeded/home-text": AtPath & { limit: number };
  "limit-exceeded/jobs": AtPath & { limit: number };
  "limit-exceeded/command": AtPath & { line: number; limit: number };
  "limit-exceeded/work": AtPath & { ofUser: boolean };
  "signalled/reading": object;
  "check-failed/references": Caused;
  "check-failed/scan": Caused & { closed: boolean };
  "check-failed/rpm": object;
  "target-absent/scan": object;
};
