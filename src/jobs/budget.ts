/** Reading other people's files costs work. Each user pays for their own, so that none can hold up a command or hide root's. */

import type { RootedPath } from "../base/path.js";
import type { Problem } from "../base/result.js";
import { MAX_ALL_USERS_STEPS, MAX_COMMAND_CHARACTERS, MAX_SYSTEM_STEPS, MAX_USER_STEPS, STEPS } from "./limits.js";

/** A user's ID, or the name of one who has none here. */
export type Payer = number | string;

export const ROOT_PAYS: Payer = 0;

/** What was not read. With `payer`, it is that user's own doing. */
export type Gap = { readonly is: "limit" | "closed" | "error"; readonly problem: Problem; readonly payer?: Payer };

export class Budget {
  readonly #spent = new Map<Payer, number>();
  #spentByUsers = 0;
  readonly #told = new Set<Payer>();
  #payer = ROOT_PAYS;
  #path = "/";
  #stopped = false;

  constructor(
    private readonly gaps: Gap[],
    private readonly signalled: () => boolean,
  ) {}

  /** From now on, the work is for this file. */
  chargeTo(payer: Payer, path: RootedPath): void {
    [this.#payer, this.#path] = [payer, path];
  }

  /** A limit has been reached. Saying so costs too, which bounds how often it is said. */
  report(problem: Problem): void {
    if (this.affords(STEPS.job)) this.#record(problem);
  }

  #record(problem: Problem): void {
    this.gaps.push({ is: "limit", problem, payer: this.#payer });
  }

  /** False once the payer has nothing left, or a signal has come. Then the work is not to be done, and that is reported. */
  affords(steps: number): boolean {
    if (!this.#stopped && this.signalled()) {
      this.#stopped = true;
      this.gaps.push({ is: "error", problem: { is: "signalled/reading" } });
    }
    const payer = this.#payer;
    if (this.#stopped || this.#told.has(payer)) return false;
    const spent = (this.#spent.get(payer) ?? 0) + steps;
    const isRoot = payer === ROOT_PAYS;
    if (spent > (isRoot ? MAX_SYSTEM_STEPS : MAX_USER_STEPS) || (!isRoot && this.#spentByUsers > MAX_ALL_USERS_STEPS)) {
      this.#told.add(payer);
      this.#record({ is: "limit-exceeded/work", path: this.#path, ofUser: !isRoot });
      return false;
    }
    this.#spent.set(payer, spent);
    if (!isRoot) this.#spentByUsers += steps;
    return true;
  }

  /** Whether a line is to be parsed. */
  admits(path: RootedPath, line: number, text: string): boolean {
    if (text.length <= MAX_COMMAND_CHARACTERS)
      return this.affords(STEPS.job + text.length + STEPS.variable * (text.split("$").length - 1));
    this.report({ is: "limit-exceeded/command", path, line, limit: MAX_COMMAND_CHARACTERS });
    return false;
  }
}
