import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { DEBIAN_ROOT, debianRoot } from "../support/debian.js";
import { testWith } from "../support/needs.js";
import { pathsOf, sh } from "../support/scratch.js";

const UNITS = "/usr/lib/systemd/system";

testWith(
  [...DEBIAN_ROOT, "systemctl"],
  "for every installable unit of a Debian system, the links taken and made are those of systemctl disable and enable",
  (t) => {
    const root = debianRoot(t);
    const links = () =>
      sh("find", root.at("/etc/systemd/system"), "-type", "l")
        .split("\n")
        .map((path) => path.slice(root.path.length));
    const linksWithTargets = () =>
      sh("find", root.at("/etc/systemd/system"), "-type", "l", "-printf", "%P %l\\n")
        .replaceAll(" /lib/", " /usr/lib/")
        .trim()
        .split("\n")
        .sort();
    const textOf = (name) => readFileSync(root.at(`${UNITS}/${name}`), "utf8");
    const valuesOf = (name, key) =>
      [...textOf(name).matchAll(new RegExp(`^${key}=(.+)$`, "gm"))].flatMap((match) => match[1].split(" "));
    const files = readdirSync(root.at(UNITS), { withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map(({ name }) => name);
    const installable = files.filter((name) => valuesOf(name, "(?:WantedBy|RequiredBy|Alias)").length > 0);
    for (const name of installable) {
      // systemctl also disables what Also= names. That is scan's part, so here those units are named.
      const together = new Set([name]);
      for (const unit of together) for (const also of valuesOf(unit, "Also")) together.add(also);
      sh("systemctl", "--root", root.path, "enable", "--force", name.replace("@.", "@one."));
      const enabled = linksWithTargets();
      const taken = pathsOf(
        root.ok("retire-notifier", "old", "--dry-run", ...[...together].map((unit) => `/lib/systemd/system/${unit}`)),
      );
      const before = links();
      sh("systemctl", "--root", root.path, "disable", name);
      const after = links();
      const removed = before.filter((path) => !after.includes(path)).sort();
      assert.deepEqual([taken.filter((path) => path.startsWith("/etc/")), removed.length > 0], [removed, true], name);

      const isOtherInstance = (link) =>
        link.includes(name.replace(/@.*/, "@")) && name.includes("@") && !link.includes("@one.");
      root.plant({ "/etc/cron.d/old": "@daily root true\n" });
      root.ok("run", "new", "--again", "--successor", `/etc/cron.d/old=${name.replace("@.", "@one.")}`, "--", "true");
      assert.deepEqual(
        linksWithTargets(),
        enabled.filter((link) => !isOtherInstance(link)),
        name,
      );
      root.ok("restore", "new", "--sealed");
      assert.deepEqual(links().sort(), after.sort(), name);
    }
    assert.ok(installable.length > 20);
    t.diagnostic(`${installable.length} units`);
  },
);
