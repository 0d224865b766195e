/** A Debian root with the old notifier in it, for real package managers to work on. */
import assert from "node:assert/strict";
import { debianRoot } from "../support/debian.js";
import { picture } from "../support/picture.js";
import { attempt, SAMPLE } from "../support/scratch.js";

/** `new-notifier --setup`, and the sample package's scripts, fail while a file of their name is in /fail. */
export const FAIL_IF = (name) => `if [ -e /fail/${name} ]; then . /fail/${name}; fi`;

export class Target {
  constructor(t, root = debianRoot(t)) {
    const setup = { mode: 0o755, text: `#!/bin/sh\n${FAIL_IF("setup")}\n` };
    this.root = root.plant({
      ...SAMPLE,
      "/usr/local/bin/new-notifier": setup,
      "/usr/bin/new-notifier": setup,
      "/fail": null,
      // No test here cuts the power, and dpkg's syncs are much of their time.
      "/etc/dpkg/dpkg.cfg.d/unsafe-io": "force-unsafe-io\n",
    });
    this.remember();
  }

  /** Takes the notifier as it is now for what `home` means. */
  remember() {
    this.original = this.#picture();
  }

  /** Of the notifier's own paths and the claims beside them. */
  #picture() {
    const around = ["/etc/systemd/system", "/usr/local/bin"].flatMap((directory) =>
      Object.entries(picture({ path: this.root.at(directory) })).map(([path, line]) => [directory + path, line]),
    );
    const link = this.run("stat", "-c", "%N %y %u", "/usr/bin/old-notify").stdout;
    return { ...Object.fromEntries(around.filter(([path]) => /old[.-]|\.mothball-/.test(path))), link };
  }

  run(...argv) {
    return attempt(["chroot", this.root.path, ...argv], { env: { PATH: "/usr/local/bin:/usr/sbin:/usr/bin" } });
  }

  /** Runs `action` while the named step does `what` instead of succeeding. */
  failing(name, action, what = "exit 1") {
    this.root.plant({ [`/fail/${name}`]: what });
    const result = action();
    this.run("rm", `/fail/${name}`);
    return result;
  }

  /** Runs `action`, an install that gives its output, while another package owns `path`. It must fail to unpack. */
  owning(path, action) {
    const dpkg = (...argv) => assert.equal(this.run(...argv).status, 0, argv.join(" "));
    this.root.plant({
      "/blocker/DEBIAN/control": "Package: blocker\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: x\n",
      [`/blocker${path}`]: "taken",
    });
    dpkg("dpkg-deb", "--build", "/blocker");
    dpkg("dpkg", "--install", "/blocker.deb");
    assert.match(action(), /trying to overwrite/);
    dpkg("dpkg", "--purge", "blocker");
    dpkg("rm", "-r", "/blocker");
  }

  /** `home`: exactly as at first. Otherwise wholly parked, in the state given, if one is. */
  expect(state, step) {
    const seen = this.#picture();
    if (state === "home") return assert.deepEqual(seen, this.original, step);
    assert.deepEqual(
      Object.keys(seen).filter((path) => seen[path] !== "" && !path.includes("/.mothball-")),
      [],
      step,
    );
    const { transactions } = this.root.ok("verify", "old-updates");
    return state === null || assert.equal(transactions.at(-1).state, state, step);
  }
}
