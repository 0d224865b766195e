/** The guide's recipes for a renamed package and for cron jobs, through real apt and rpm under a real systemd. */
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { recipe } from "../support/guide.js";
import { sh } from "../support/scratch.js";
import { Booted, GONE, OFF, ON } from "./booted.js";
import { buildRpm, lendRpm } from "./rpm-steps.js";
import { daemon } from "./units.js";

const CHOICES = { enable: ON, disable: OFF, mask: OFF };

async function withApt(t, { deb, samples }, release) {
  const box = new Booted(t, release);
  sh("cp", "-r", samples, box.root.at("/debs"));
  sh("cp", deb, box.root.at("/debs/mothball.deb"));
  await box.bootWith("disable");
  box.sh(
    "dpkg --install /debs/mothball.deb; rm -rf /var/lib/apt/lists/* /etc/apt/sources.list /etc/apt/sources.list.d/*",
  );
  const apt = (...names) =>
    box.must(
      true,
      `apt-get install --yes --no-install-recommends ${names.map((name) => `/debs/${name}_all.deb`).join(" ")}`,
    );
  return { box, apt };
}

/** `rename` gives its output, and `forget` removes both packages. */
function fromEachChoice(box, name, { install, rename, forget }) {
  for (const [choice, expected] of Object.entries(CHOICES)) {
    install();
    box.sh(`systemctl enable --now ${name}.service && systemctl ${choice} --now ${name}.service`);
    const output = rename();
    assert.deepEqual(
      [box.stateOf(`${name}-ng.service`), box.daemons()],
      [expected, expected === ON ? ["new"] : []],
      `${choice}\n${output}`,
    );
    forget();
    box.sh(
      `rm -rf /var/lib/mothball /etc/systemd/system/${name}.service /etc/systemd/system/*/.mothball-* /etc/cron.d/.mothball-*; systemctl daemon-reload`,
    );
  }
}

export const APT_RENAMES = {
  async "a package that conflicts with and replaces another takes over from an enabled, a disabled and a masked service"(
    t,
    packages,
  ) {
    const { box, apt } = await withApt(t, packages, "bookworm");
    fromEachChoice(box, "app", {
      install: () => apt("app_1"),
      rename: () => apt("app-ng_2"),
      forget: () => box.sh("dpkg --purge app app-ng"),
    });

    apt("app_1");
    apt("app-ng_2");
    assert.deepEqual([box.has("/etc/cron.d/app"), box.stateOf("app-job.timer")], [false, ON]);
    const output = apt("app_1");
    assert.deepEqual(
      [box.has("/etc/cron.d/app"), box.stateOf("app.service"), box.daemons()],
      [true, ON, ["old"]],
      output,
    );
  },

  async "so does one that a transitional package brings"(t, packages) {
    const { box, apt } = await withApt(t, packages, "trixie");
    fromEachChoice(box, "tool", {
      install: () => apt("tool_1"),
      rename: () => apt("tool_2", "tool-ng_2"),
      forget: () => box.sh("dpkg --purge tool tool-ng"),
    });
  },

  async "a renamed unit's drop-in that replaces the command cannot keep it, so the rest is carried"(t, packages) {
    const { box, apt } = await withApt(t, packages, "bookworm");
    apt("renamed_1");
    box.install({
      "old-daemon.service.d/own.conf": "[Service]\nExecStart=\nExecStart=@/bin/sleep old-daemon infinity\n",
      "old-daemon.service.d/proxy.conf": "[Service]\nEnvironment=A=1\n",
    });
    assert.match(apt("renamed_2"), /The drop-in .*own\.conf replaces the command.*cannot stay/);
    assert.deepEqual([box.daemons(), box.sh("systemctl show -P Environment new-daemon")], [["new"], "A=1"]);

    apt("poller_1");
    box.sh("sed -i '/clean/s/^/#/; s,^\\*/5,*/10,' /etc/cron.d/poller");
    apt("poller_2");
    assert.deepEqual([box.stateOf("app-poll.timer"), box.stateOf("app-clean.timer")], [ON, OFF]);
    assert.match(
      box.sh("systemctl show -P TimersCalendar app-poll.timer"),
      /^\{ OnCalendar=\*-\*-\* \*:00,10,20,30,40,50:00 ;[^\n]*$/,
    );
    assert.doesNotMatch(readFileSync(box.root.at("/etc/cron.d/poller"), "utf8"), /^[^#].*task/m);

    apt("report_1");
    box.sh("rm /etc/cron.d/report");
    apt("report_2");
    assert.equal(box.stateOf("report.timer"), OFF);
  },
};

export async function renameWithRpm(t, { macros }) {
  const box = new Booted(t);
  const plain = "Summary: x\n\n%post\n%systemd_post app.service\n\n%preun\n%systemd_preun app.service";
  for (const [name, version, lines, age] of [
    ["app", 1, plain, "old"],
    ["app-ng", 2, recipe("rpm-rename"), "new"],
  ]) {
    const built = buildRpm(t, macros, version, lines, {}, name, {
      [`${name}.service`]: daemon(age) + (age === "new" ? "[Install]\nAlias=app.service\n" : ""),
    });
    assert.equal(built.status, 0, built.output);
    sh("cp", built.file, box.root.at(`/${name}.rpm`));
  }
  const rpm = lendRpm(box.root);
  await box.bootWith("disable");
  const transact = (words) => box.must(true, `${rpm} --nodeps ${words} && systemctl daemon-reload`);
  fromEachChoice(box, "app", {
    install: () => transact("--install /app.rpm"),
    rename: () => transact("--upgrade /app-ng.rpm"),
    forget: () => transact("--erase app-ng"),
  });
  assert.equal(box.stateOf("app.service"), GONE);

  transact("--install /app.rpm");
  box.install({ "app-ng.service.d/needs.conf": "[Service]\nExecStartPre=/bin/test -e /srv/mended\n" });
  box.sh("systemctl enable --now app.service");
  assert.match(transact("--upgrade /app-ng.rpm"), /rpm erases the old package all the same/);
  assert.deepEqual([box.stateOf("app-ng.service"), box.daemons()], ["enabled failed", []]);
  box.sh("touch /srv/mended && systemctl start multi-user.target");
  assert.deepEqual([box.stateOf("app-ng.service"), box.daemons()], [ON, ["new"]]);
}
