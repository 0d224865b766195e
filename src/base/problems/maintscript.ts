export type MaintscriptProblems<Caused> = {
  "usage/maintscript-arguments": object;
  "usage/maintscript-name": object;
  "usage/maintscript-action": { action: string };
  "usage/maintscript-version": { call: string };
  "nothing-to-do/held": { name: string; holder: string };
  "restore-skipped": Caused & { name: string; sealed: boolean };
  "restore-skipped/downgrade": { name: string; version: string };
  "left-in-claim/purge": { name: string; claims: readonly string[] };
  "left-in-claim/failed": Caused & { name: string };
  "unsealed/purge": { name: string; claims: readonly string[] };
  "unsealed/failed": Caused & { name: string };
  "systemd-failed/helper": { action: "update-state" | "purge"; unit: string; reason: string };
};
