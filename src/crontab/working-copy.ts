/**
 * An account's crontab, as a file in its state directory that is brought into line with cron's. Beside it is the text that the two
 * last had in common, so it is always known who has changed what, also after a crash.
 */

import { MAX_SHARED_FILE_BYTES } from "../base/limits.js";
import type { FileName } from "../base/path.js";
import { fileName } from "../base/path.js";
import type { Outcome } from "../base/result.js";
import { expect, fail, OK, ok, tryMap } from "../base/result.js";
import type { Directory } from "../disk/directory.js";
import type { Root } from "../disk/root.js";
import type { WriteRoot } from "../disk/write-root.js";
import type { CrontabProgram } from "../os/crontab.js";
import { isSameText, mergeCrontabs } from "./merge.js";

export const COPY_FOLDER = fileName("crontabs");

const COMMON = fileName("crontab.common");
/** The copy's text while it is on its way to cron, which may or may not have it. */
const SENT = fileName("crontab.sent");
/** Cron's text while it is on its way to the copy. */
const NEXT = fileName("crontab.next");
const DRAFT = fileName("crontab.draft");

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
    const step = isSameText(copy.value, text)
      ? writing.sync("a crontab's name", folder, state)
      : this.#put(folder, this.#name, text);
    return step.ok ? this.#makeCommon(NEXT) : step;
  }

  #makeCommon(name: FileName): Outcome<void> {
    const moved = this.writing.replace(this.state, name, this.state, COMMON);
    return moved.ok ? this.writing.sync("a crontab's text in common", this.state) : moved;
  }

  /** The program does not sync its spool. */
  #syncSpool(): Outcome<unknown> {
    const spool = expect(this.root.domain.spool, "there is a crontab");
    return this.root.withParent(spool, (parent) => this.writing.syncFileSystem("what crontab wrote", parent));
  }

  #read(): Outcome<Buffer | null> {
    const live = this.program.read();
    return live.ok ? live : fail({ is: "io-error/crontab", how: live.error });
  }

  /** Each write is made from a reading taken just before it, and is read back. */
  #install(change: (live: Buffer | null) => Buffer | null): Outcome<unknown> {
    for (let tries = 0; tries < MAX_TRIES; tries++) {
      const live = this.#read();
      if (!live.ok) return live;
      const wanted = change(live.value);
      if (isSameText(wanted, live.value)) return this.#syncSpool();
      const written = this.program.write(wanted);
      if (!written.ok) return fail({ is: "io-error/crontab", how: written.error });
    }
    return fail({ is: "io-error/crontab", how: "is being used to undo mothball's change" });
  }

  /** Gives cron what has changed in the copy. An earlier change that was cut short is completed, or taken back, in the same write. */
  push(): Outcome<unknown> {
    const { writing, state, folder } = this;
    const finished = this.#finish();
    const read = tryMap(
      [
        [state, COMMON],
        [state, SENT],
        [folder, this.#name],
      ] as const,
      ([directory, name]) => directory.readFile(name, MAX_SHARED_FILE_BYTES),
    );
    if (!finished.ok || !read.ok) return finished.ok ? read : finished;
    const [stored = null, earlier = null, copy = null] = read.value;
    const [common, sent] = [decode(stored), earlier === null ? copy : decode(earlier)];
    if (earlier === null && isSameText(common, copy)) return OK;
    // The version that has left the copy's place must be safe in its claim before cron lets go of it.
    let step: Outcome<unknown> = writing.syncFileSystem("a crontab's earlier version", folder);
    if (step.ok && earlier === null) step = this.#put(state, SENT, encode(copy));
    if (step.ok) step = this.#install((live) => mergeCrontabs(sent, copy, mergeCrontabs(common, sent, live)));
    if (!step.ok || isSameText(sent, copy)) return step.ok ? this.#makeCommon(SENT) : step;
    if (!isSameText(common, copy)) step = this.#put(state, COMMON, encode(copy));
    return step.ok ? this.#put(state, SENT, null) : step;
  }

  /** That, and then gives the copy what others have changed. */
  pull(): Outcome<unknown> {
    const pushed = this.push();
    const [live, stored] = [pushed.ok ? this.#read() : pushed, this.state.readFile(COMMON, MAX_SHARED_FILE_BYTES)];
    if (!live.ok || !stored.ok) return live.ok ? stored : live;
    if (isSameText(live.value, decode(stored.value))) return OK;
    const noted = this.#put(this.state, NEXT, encode(live.value));
    return noted.ok ? this.#finish() : noted;
  }

  [Symbol.dispose](): void {
    for (const directory of [this.folder, this.state]) directory[Symbol.dispose]();
  }
}
