/**
 * An account's crontab, as a file in its state directory that is brought into line with cron's. Beside it is the text that the two
 * last had in common, so it is always known who has changed what, also after a crash.
 */

import { MAX_SHARED_FILE_BYTES } from "../base/limits.js";
import type { FileName } from "../base/path.js";
import { fileName } from "../base/path.js";
import type { Outcome } from "../base/result.js";
import { expect, fail, OK, ok } from "../base/result.js";
import type { Directory } from "../disk/directory.js";
import { unless } from "../disk/handle.js";
import type { Root } from "../disk/root.js";
import type { WriteRoot } from "../disk/write-root.js";
import type { CrontabProgram } from "../os/crontab.js";
import { isSameText, mergeCrontabs } from "./merge.js";

export const COPY_FOLDER = fileName("crontabs");

/** The text in common, the next such text while the copy is being given it, and a file that is being written. */
const [COMMON, NEXT, DRAFT] = ["crontab.common", "crontab.next", "crontab.draft"].map(fileName) as [
  FileName,
  FileName,
  FileName,
];

/** An empty file stands for no crontab. */
const encode = (text: Buffer | null): Buffer =>
  text === null ? Buffer.alloc(0) : Buffer.concat([Buffer.from("+"), text]);
const decode = (bytes: Buffer | null): Buffer | null => (bytes?.length ? bytes.subarray(1) : null);

/** A crontab that is changed back this many times in a row is not going to hold still. */
const MAX_TRIES = 5;

export class WorkingCopy implements Disposable {
  private constructor(
    private readonly writing: WriteRoot,
    private readonly program: CrontabProgram,
    private readonly root: Root,
    private readonly state: Directory,
    private readonly folder: Directory,
  ) {}

  /** `root` shows the spool as it really is. The state directory is there, and locked. */
  static open(writing: WriteRoot, program: CrontabProgram, root: Root): Outcome<WorkingCopy> {
    const { state: path } = root.domain;
    const opened = root.openDirectory(path);
    if (!opened.ok || opened.value === null) return opened.ok ? fail({ is: "entry-changed", path }) : opened;
    const state = opened.value;
    const present = state.stat(COPY_FOLDER);
    let made: Outcome<unknown> = present;
    if (present.ok && present.value === null) made = writing.makeDirectory(state, COPY_FOLDER);
    const folder = made.ok ? state.openDirectory(COPY_FOLDER) : made;
    if (folder.ok) return ok(new WorkingCopy(writing, program, root, state, folder.value));
    state[Symbol.dispose]();
    return folder;
  }

  get #name(): FileName {
    return fileName(this.root.domain.user);
  }

  #put(directory: Directory, name: FileName, bytes: Buffer | null): Outcome<void> {
    const { writing, state } = this;
    const cleared = writing.remove(state, DRAFT);
    const created = !cleared.ok ? cleared : bytes === null ? ok(null) : writing.create(state, DRAFT, bytes);
    if (!created.ok) return created;
    using file = created.value;
    let step = writing.sync("a crontab's text", file);
    if (step.ok)
      step = file === null ? writing.remove(directory, name) : writing.replace(state, DRAFT, directory, name);
    return step.ok ? writing.sync("a crontab's name", directory, directory === state ? null : state) : step;
  }

  /** Gives the copy the next text, if there is one. From then on that is the text in common. */
  #finish(): Outcome<void> {
    const { writing, state, folder } = this;
    const next = state.readFile(NEXT, MAX_SHARED_FILE_BYTES);
    if (!next.ok || next.value === null) return next.ok ? OK : next;
    const copy = folder.readFile(this.#name, MAX_SHARED_FILE_BYTES);
    if (!copy.ok) return copy;
    const text = decode(next.value);
    let step = isSameText(copy.value, text)
      ? writing.sync("a crontab's name", folder, state)
      : this.#put(folder, this.#name, text);
    if (step.ok) step = writing.replace(state, NEXT, state, COMMON);
    return step.ok ? writing.sync("a crontab's text in common", state) : step;
  }

  /** The program does not sync its spool. */
  #syncSpool(): Outcome<unknown> {
    const spool = expect(this.root.domain.spool, "there is a crontab");
    return this.root.withParent(spool, (parent) => this.writing.syncFileSystem("what crontab wrote", parent));
  }

  /** Each write is made from a reading taken just before it, and is read back. Gives the text that cron then has. */
  #install(common: Buffer | null, copy: Buffer | null): Outcome<Buffer | null> {
    for (let tries = 0; tries < MAX_TRIES; tries++) {
      const live = this.program.read();
      if (!live.ok) return fail({ is: "io-error/crontab", how: live.error });
      const wanted = mergeCrontabs(common, copy, live.value);
      if (isSameText(wanted, live.value)) return ok(wanted);
      const written = this.program.write(wanted);
      if (!written.ok) return fail({ is: "io-error/crontab", how: written.error });
    }
    return fail({ is: "io-error/crontab", how: "is being used to undo mothball's change" });
  }

  /** Installs what has changed in the copy. With `looks`, others' changes come into the copy even if it has none. */
  align(looks: boolean): Outcome<void> {
    const { writing, state, folder } = this;
    const finished = this.#finish();
    const [stored, copy] = [
      state.readFile(COMMON, MAX_SHARED_FILE_BYTES),
      folder.readFile(this.#name, MAX_SHARED_FILE_BYTES),
    ];
    if (!finished.ok || !stored.ok || !copy.ok)
      return [finished, stored, copy].find((one) => !one.ok) as Outcome<never>;
    const common = decode(stored.value);
    const isChanged = !isSameText(common, copy.value);
    if (!isChanged && !looks) return OK;
    // The version that has left the copy's place must be safe in its claim before cron lets go of it.
    const durable = isChanged ? writing.syncFileSystem("a crontab's earlier version", folder) : OK;
    const text = durable.ok ? this.#install(common, copy.value) : durable;
    if (!text.ok || (!isChanged && isSameText(text.value, common))) return text.ok ? OK : text;
    const synced = isChanged ? this.#syncSpool() : OK;
    const noted = synced.ok ? this.#put(state, NEXT, encode(text.value)) : synced;
    // Cron has it, and the next look finds that out again.
    if (!noted.ok) return isChanged ? unless(noted, ["ENOSPC", "EDQUOT"], undefined) : noted;
    return this.#finish();
  }

  [Symbol.dispose](): void {
    for (const directory of [this.folder, this.state]) directory[Symbol.dispose]();
  }
}
