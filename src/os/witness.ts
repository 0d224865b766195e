/**
 * Who changes the files in some directories while COMMAND runs. It takes root, outside a container, and Linux 5.9. Anywhere
 * else, or once an event has been lost, it knows nothing.
 */

import { textOf } from "../base/bytes.js";
import type { RootedPath } from "../base/path.js";
import { coveredBy, isFileName, join, ROOT } from "../base/path.js";
import type { Addon } from "../disk/addon/addon.js";
import type { Directory } from "../disk/directory.js";
import { peekText } from "./peek.js";

/** Who changed a path last, and whether the other side has changed it too. Null if nobody was seen to. */
export type Testimony = (path: RootedPath) => { readonly last: "command" | "others"; readonly isAlone: boolean } | null;

export const NO_TESTIMONY: Testimony = () => null;

/** Make it before COMMAND's process. */
export interface Witness extends Disposable {
  watch(directory: Directory): void;
  testimonyAbout(command: number): Testimony;
}

const EAGAIN = -11;

/** Offsets in a message of the process connector's. */
const [PARENT_AT, THREAD_AT, CHILD_AT] = [56, 60, 64];

/** Offsets in an event of fanotify's, and its bits for an overflow, a directory, and a name that has come. */
const [MASK_AT, PID_AT, DIRECTORY_AT, HANDLE_LENGTH_AT, HANDLE_AT] = [8, 20, 28, 36, 44];
const [OVERFLOW, OF_DIRECTORY, ARRIVAL] = [0x4000, 0x40000000, 0x180];

class KernelWitness implements Witness {
  readonly #directories = new Map<string, RootedPath>();
  /** An ID that was given out twice has no parent. */
  readonly #parents = new Map<number, number | null>();
  readonly #writers = new Map<RootedPath, number[]>();
  /** What is in a new directory is taken for the work of whoever made it. */
  readonly #made = new Set<RootedPath>();
  readonly #buffer = Buffer.alloc(1 << 16);
  #hasMissed = false;

  constructor(
    private readonly addon: Addon,
    private readonly forks: number,
    private readonly files: number,
  ) {}

  watch({ fd, path }: Directory): void {
    const name = this.addon.watchDirectory(this.files, fd);
    if (typeof name === "string") this.#directories.set(name, path);
  }

  #drain(fd: number, take: (bytes: Buffer) => void): void {
    let length = this.addon.read(fd, this.#buffer);
    for (; length > 0; length = this.addon.read(fd, this.#buffer)) take(this.#buffer.subarray(0, length));
    this.#hasMissed ||= length !== EAGAIN;
  }

  #takeFork(message: Buffer): void {
    const child = message.readInt32LE(CHILD_AT);
    if (child === message.readInt32LE(THREAD_AT))
      this.#parents.set(child, this.#parents.has(child) ? null : message.readInt32LE(PARENT_AT));
  }

  #takeChange(event: Buffer): void {
    const [mask, pid] = [event.readUInt32LE(MASK_AT), event.readInt32LE(PID_AT)];
    this.#hasMissed ||= (mask & OVERFLOW) !== 0;
    if (this.#hasMissed || pid === process.pid) return;
    const nameAt = HANDLE_AT + event.readUInt32LE(HANDLE_LENGTH_AT);
    const directory = this.#directories.get(event.toString("latin1", DIRECTORY_AT, nameAt));
    const name = textOf(event.subarray(nameAt, event.indexOf(0, nameAt)));
    if (directory === undefined || !isFileName(name)) return;
    const path = join(directory, name);
    if (mask & OF_DIRECTORY && mask & ARRIVAL) this.#made.add(path);
    this.#writers
      .set(path, this.#writers.get(path) ?? [])
      .get(path)
      ?.push(pid);
  }

  /** The changes first, so that the fork of each of their processes is there to be read. */
  #catchUp(): void {
    this.#drain(this.files, (events) => {
      for (let at = 0; at < events.length; at += events.readUInt32LE(at)) this.#takeChange(events.subarray(at));
    });
    this.#drain(this.forks, (message) => this.#takeFork(message));
  }

  testimonyAbout(command: number): Testimony {
    const isCommands = (pid: number): boolean => {
      const seen = new Set<number>();
      for (let at: number | null | undefined = pid; at != null && !seen.has(at); at = this.#parents.get(at))
        seen.add(at);
      return seen.has(command);
    };
    return (path) => {
      this.#catchUp();
      const writers = this.#writers.get(path) ?? this.#writers.get(coveredBy(this.#made, path) ?? ROOT) ?? [];
      // In another namespace the connector says nothing, or speaks of other IDs.
      if (this.#hasMissed || writers.length === 0 || this.#parents.get(command) !== process.pid) return null;
      const sides = writers.map(isCommands);
      return { last: sides.at(-1) ? "command" : "others", isAlone: new Set(sides).size === 1 };
    };
  }

  [Symbol.dispose](): void {
    for (const fd of [this.forks, this.files]) this.addon.close(fd);
  }
}

export function kernelWitness(addon: Addon): Witness | null {
  // A filter of system calls may kill for fanotify's.
  if (/^Seccomp:\s*2/m.test(peekText("/proc/self/status"))) return null;
  const forks = addon.watchForks();
  const files = forks < 0 ? forks : addon.watchFiles();
  if (forks >= 0 && files < 0) addon.close(forks);
  return files < 0 ? null : new KernelWitness(addon, forks, files);
}
