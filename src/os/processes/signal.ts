import type { Addon } from "../../disk/addon/addon.js";

export const SIGKILL = 9;
export const SIGTERM = 15;

/** `isMeant` is asked once the pidfd is open, so it speaks of the process that the signal will reach. */
export function signalIf(addon: Addon, pid: number, signal: number, isMeant: () => boolean): boolean {
  const fd = addon.openProcess(pid);
  if (fd < 0) return false;
  const sent = isMeant() && addon.signalProcess(fd, signal) === 0;
  addon.close(fd);
  return sent;
}
