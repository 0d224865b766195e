/** The packages on the oldest system that they are for. */
import assert from "node:assert/strict";
import { glibcOf, NODES_GLIBC } from "../../scripts/addon.js";
import { at } from "../../scripts/project.js";
import { OLDEST } from "../support/debian.js";
import { recipe } from "../support/guide.js";
import { scratchDirectory, sh } from "../support/scratch.js";
import { Booted, GONE, OFF, ON } from "./booted.js";
import { SYSTEMD_MACROS } from "./rpm-steps.js";
import { FAIL_IF } from "./target.js";
import { timerAndService } from "./units.js";

export function checkDependencies(t, { deb, rpm }) {
  assert.equal(glibcOf(at("build", "addon.node")), NODES_GLIBC);
  assert.ok(sh("dpkg-deb", "--field", deb, "Pre-Depends").includes(`libc6 (>= 2.${NODES_GLIBC})`));
  assert.ok(
    sh("rpm", "--dbpath", scratchDirectory(t), "-qp", "--requires", rpm).includes(`libc.so.6(GLIBC_2.${NODES_GLIBC})`),
  );
}

export async function onOldest(t, { deb, macros }) {
  const box = new Booted(t, OLDEST);
  const [needs, ...scriptlets] = recipe("rpm-macros")
    .replace("\n\n%preun", `\n${FAIL_IF("post")}\n\n%preun`)
    .split("\n\n");
  const head = `Name: sample\nVersion: 2\nRelease: 1\nSummary: x\nLicense: MIT\nBuildArch: noarch\n${needs}\n%description\nx\n`;
  const files =
    "%install\nmkdir -p %{buildroot}/usr/lib/systemd/system\ncp /srv/new.* %{buildroot}/usr/lib/systemd/system\n%files\n/usr/lib/systemd/system/*\n";
  box.root.plant({
    ...Object.fromEntries(Object.entries(timerAndService("new")).map(([name, text]) => [`/srv/${name}`, text])),
    "/srv/sample.spec": `${SYSTEMD_MACROS}${head}${files}${scriptlets.join("\n\n")}\n`,
    "/srv/bad.spec": `${head}%files\n%post\n%mothball_post a 'cron:b | c'\n`,
  });
  sh("cp", deb, macros, box.root.at("/srv"));
  await box.bootWith("enable");
  box.sh("dpkg --install /srv/mothball_*.deb && mothball doctor");
  assert.match(box.sh("rpm --version"), / 4\.16\./);
  const build = "rpmbuild --quiet --nodeps --load /srv/macros.mothball --define '_topdir /srv/rpm' -bb";
  assert.match(box.must(false, `${build} /srv/bad.spec`), /no pipe/);
  box.must(true, `${build} /srv/sample.spec`);
  const rpm = (words) =>
    box.attempt(`rpm --dbpath /var/lib/rpm --nodeps --force-debian ${words}; systemctl daemon-reload`).output;
  const install = () => rpm("--upgrade --replacepkgs /srv/rpm/RPMS/noarch/*.rpm");
  const run = (then) =>
    box.attempt(
      `mothball run by-run old.service /usr/local/bin/old-notify /usr/bin/old-notify --successor old.timer=new.timer -- sh -c 'cp /srv/new.* /etc/systemd/system; ${then}'`,
    ).output;
  box.walk(
    ["old.timer", "new.timer"],
    [
      ["a failing %post", () => box.target.failing("post", install), "home", ON, OFF],
      ["an install", install, "sealed", GONE, ON],
      ["an erase", () => rpm("--erase sample"), "home", ON, GONE],
      ["a run that fails", () => run("false"), null, ON, GONE],
      ["a run", () => run("true"), null, GONE, ON],
      ["a restore", () => box.must(true, "mothball restore by-run --sealed"), null, ON, OFF],
    ],
  );
}
