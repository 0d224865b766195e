/** The five-entry notifier that the demo, the benchmark and the tests all retire. */
import { chmodSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

/**
 * Files by path. A value is a file's content, `{ text, mode }`, `{ link }`, or null for a directory.
 * @typedef {Record<string, string | Buffer | { text: string | Buffer, mode?: number } | { link: string } | null>} Tree
 */

/** @satisfies {Tree} */
export const SAMPLE = {
  "/etc/systemd/system/old.timer": "[Timer]\nOnCalendar=daily\n\n[Install]\nWantedBy=timers.target\n",
  "/etc/systemd/system/old.service": "[Service]\nType=oneshot\nExecStart=/usr/local/bin/old-notify\n",
  "/etc/systemd/system/timers.target.wants/old.timer": { link: "/etc/systemd/system/old.timer" },
  "/usr/local/bin/old-notify": { text: "#!/bin/sh\necho updates are waiting\n", mode: 0o755 },
  "/usr/bin/old-notify": { link: "../local/bin/old-notify" },
};

export const SAMPLE_TARGETS = ["old.timer", "old.service", "/usr/local/bin/old-notify", "/usr/bin/old-notify"];

/**
 * Lays out files under `root`.
 * @param {string} root
 * @param {Tree} tree
 */
export function plant(root, tree) {
  for (const [path, what] of Object.entries(tree)) {
    const full = join(root, path);
    mkdirSync(what === null ? full : dirname(full), { recursive: true });
    if (what === null) continue;
    if (typeof what === "string" || what instanceof Uint8Array) writeFileSync(full, what);
    else if ("link" in what) symlinkSync(what.link, full);
    else {
      writeFileSync(full, what.text);
      if (what.mode !== undefined) chmodSync(full, what.mode);
    }
  }
}
