import type { RootedPath } from "../base/path.js";
import type { Outcome } from "../base/problem.js";
import { err, OK } from "../base/result.js";
import type { Call, Disk, Fd, Stat } from "./disk.js";
import { ioFailure } from "./io-failure.js";

export function isInterrupted<T>(result: Call<T>): boolean {
  return !result.ok && result.error === "EINTR";
}

export function retrying<T>(call: () => Call<T>): Call<T> {
  for (;;) {
    const result = call();
    if (!isInterrupted(result)) return result;
  }
}

/** Makes one call, repeating it if a signal cut it short, and words its failure. */
export function attempt<T>(action: string, path: string, call: () => Call<T>): Outcome<T> {
  const result = retrying(call);
  return result.ok ? result : err(ioFailure(result.error, action, path));
}

/** Owns one descriptor. Declare it with `using`. */
export class Handle implements Disposable {
  #open = true;

  constructor(
    readonly disk: Disk,
    readonly fd: Fd,
    readonly path: RootedPath,
  ) {}

  describe(): Outcome<Stat> {
    return attempt("examine", this.path, () => this.disk.stat(this.fd, null));
  }

  sync(): Outcome<void> {
    const synced = attempt("sync", this.path, () => this.disk.sync(this.fd));
    return synced.ok ? synced : err({ ...synced.error, syncFailed: true });
  }

  read(into: Uint8Array): Outcome<number> {
    return attempt("read", this.path, () => this.disk.read(this.fd, into));
  }

  writeAll(bytes: Uint8Array): Outcome<void> {
    for (let rest = bytes; rest.length > 0; ) {
      const written = attempt("write", this.path, () => this.disk.write(this.fd, rest));
      if (!written.ok) return written;
      if (written.value === 0) return err(ioFailure("ENOSPC", "write", this.path));
      rest = rest.subarray(written.value);
    }
    return OK;
  }

  /** Whatever must be durable has been synced by now, so an error from `close` carries no news. */
  [Symbol.dispose](): void {
    if (this.#open) this.disk.close(this.fd);
    this.#open = false;
  }
}
