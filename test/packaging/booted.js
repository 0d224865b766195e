/** A booted container with the old notifier running in it, for real package managers to work on. */
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { Container } from "../support/container.js";
import { Target } from "./target.js";

export const ON = "enabled active";
export const OFF = "disabled inactive";
export const GONE = "not-found inactive";

export class Booted extends Container {
  /** `choice` is what the administrator did with the old timer: `enable` or `disable`. */
  async bootWith(choice) {
    this.target = new Target(this.t, this.root);
    await this.boot();
    this.sh(`systemctl ${choice} --now old.timer`);
    this.target.remember();
    return this;
  }

  /** Runs a command that must succeed or must fail, and gives its output. */
  must(succeed, command) {
    const { status, output } = this.attempt(command);
    assert.equal(status === 0, succeed, `${command}\n${output}`);
    return output;
  }

  has(path) {
    return existsSync(this.root.at(path));
  }

  /** ON, OFF, GONE, or some other pair of words. */
  stateOf(unit) {
    const shown = this.sh(`systemctl show --property=LoadState,ActiveState ${unit}`);
    // What systemd remembers of a unit's links is stale until the next reload.
    const links = /=not-found/.test(shown) ? "not-found" : this.attempt(`systemctl is-enabled ${unit}`).stdout.trim();
    return `${links} ${/ActiveState=(.*)/.exec(shown)[1]}`;
  }

  /** Which of the sample daemons have a process. */
  daemons() {
    return this.sh("ps -eo args").match(/^\w+(?=-daemon infinity$)/gm) ?? [];
  }

  /** Each step is its name, what it does, where the old files then are (see Target), and the state of each unit. */
  walk(units, steps) {
    for (const [step, action, files, ...states] of steps) {
      const output = action();
      const told = `${step}\n${output ?? ""}`;
      const seen = units.map((unit) => this.stateOf(unit));
      assert.deepEqual(seen, states, `${told}\n${units}: ${seen}`);
      if (files !== null) this.target.expect(files, told);
    }
  }
}
