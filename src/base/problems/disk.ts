export type AtPath = { path: string };

export type DiskProblems = {
  /** `action` completes "Cannot … PATH". */
  "io-error": AtPath & { errno: string; action: string };
  /** After this, the process cannot know what is durable. */
  "io-error/sync": AtPath & { errno: string };
  "io-error/addon": { tried: readonly string[]; reason: string };
  /** `how` completes "crontab …". */
  "io-error/crontab": { how: string };
  "bad-root": AtPath & { errno: string };
  "bad-root/home": { user: string };
  "entry-changed": AtPath;
  "unsupported-type/mount": AtPath;
  "limit-exceeded/tree": AtPath & { of: "levels" | "files" | "bytes a path"; limit: number };
  "limit-exceeded/file": AtPath & { limit: number };
  "unsafe-path/loop": AtPath;
  "unsafe-path/owner": AtPath & { uid: number; leadsTo: string };
};
