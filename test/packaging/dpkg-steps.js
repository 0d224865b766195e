/** Real dpkg takes a sample package, whose scripts are the guide's, through its whole life. */
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { recipe } from "../support/guide.js";
import { attempt, codesOf, plant, SAMPLE, scratchDirectory, sh } from "../support/scratch.js";
import { FAIL_IF, Target } from "./target.js";

/** Version 1 is from before the replacement, and has no scripts. */
function buildSample(t, root, version, lines, architecture = "all", name = "sample") {
  const tree = scratchDirectory(t);
  const script = (file, before, after) => [
    `/DEBIAN/${file}`,
    { mode: 0o755, text: `#!/bin/sh\nset -e\n${before}\n${lines}${after}\n` },
  ];
  const scripts = [
    script("preinst", "", FAIL_IF("preinst")),
    script("postinst", `[ "$1" != configure ] || { ${FAIL_IF("postinst")}; }`, ""),
    script("postrm", "", ""),
  ];
  const [instances, suffix] = architecture === "all" ? ["", ""] : ["Multi-Arch: same\n", `-${architecture}`];
  const renaming = name === "sample" ? "" : "Conflicts: sample\nReplaces: sample\n";
  const control = `Package: ${name}\n${renaming}Version: ${version}\nArchitecture: ${architecture}\n${instances}Maintainer: none\nPre-Depends: mothball\nDescription: sample\n`;
  plant(tree, {
    "/DEBIAN/control": control,
    [`/usr/share/sample/v${version}`]: "new",
    "/usr/share/sample/notify": `release ${version}`,
    ...Object.fromEntries(version === 1 ? [] : scripts),
  });
  sh("dpkg-deb", "--root-owner-group", "--build", tree, root.at(`/${name}${version}${suffix}.deb`));
}

function machine(t, deb, lines = recipe("deb")) {
  const target = new Target(t);
  const { root } = target;
  sh("cp", deb, root.at("/mothball.deb"));
  for (const version of [1, 2, 3, 4]) buildSample(t, root, version, lines);
  const dpkg = (succeeds, ...args) => {
    const { status, output } = target.run("dpkg", ...args);
    assert.equal(status === 0, succeeds, `dpkg ${args.join(" ")}\n${output}`);
    return output;
  };
  const install = (version, succeeds = true) => dpkg(succeeds, "--install", `/sample${version}.deb`);
  dpkg(true, "--install", "/mothball.deb");
  assert.notEqual(target.run("sh", "-c", "command -v node").status, 0);
  return {
    target,
    dpkg,
    install,
    status: () =>
      target.run("dpkg-query", "--show", "--showformat=$" + "{db:Status-Status} $" + "{Version}", "sample").stdout,
    installFailingIn: (script, version, what) => target.failing(script, () => install(version, false), what),
    installFailingToUnpack: (version) => target.owning(`/usr/share/sample/v${version}`, () => install(version, false)),
  };
}

export const DPKG_STEPS = {
  "a package that replaces another keeps what is parked, through dpkg and through apt, until it goes itself"(t, deb) {
    const lines = recipe("deb").replace("--plan -", "--restore-on-remove --discard-on-purge --plan -");
    for (const installer of [
      ["dpkg", "--install"],
      ["apt-get", "--yes", "install"],
    ]) {
      const { target, dpkg, install } = machine(t, deb, lines);
      buildSample(t, target.root, 3, lines, "all", "sample-ng");
      install(2);
      const replaced = target.run(...installer, "/sample-ng3.deb");
      assert.equal(replaced.status, 0, replaced.output);
      target.expect("sealed", installer[0]);
      dpkg(true, "--purge", "sample");
      target.expect("sealed", "the old package's purge");
      dpkg(true, "--remove", "sample-ng");
      target.expect("home", "the new package's removal");
    }
  },

  "a first install that fails is undone; one that succeeds outlasts failing upgrades and reinstalls, remove, purge and mothball's own removal"(
    t,
    deb,
  ) {
    const { target, dpkg, install, installFailingIn, installFailingToUnpack } = machine(t, deb);
    const steps = [
      ["a failing preinst", () => installFailingIn("preinst", 2), "home"],
      ["a failing unpack", () => installFailingToUnpack(2), "home"],
      ["a fresh install", () => install(2), "sealed"],
      ["a later failing upgrade", () => installFailingIn("preinst", 3), "sealed"],
      ["a failing reinstall", () => installFailingIn("preinst", 2), "sealed"],
      ["an upgrade", () => install(3), "sealed"],
      ["remove", () => dpkg(true, "--remove", "sample"), "sealed"],
      ["purge", () => dpkg(true, "--purge", "sample"), "sealed"],
      ["a failing install after the purge", () => installFailingIn("preinst", 3), "sealed"],
      ["purging mothball", () => dpkg(true, "--purge", "mothball"), "sealed"],
    ];
    for (const [step, action, state] of steps) {
      action();
      target.expect(state, step);
    }
    assert.equal(existsSync(target.root.at("/usr/bin/mothball")), false);
  },

  "an upgrade is undone when preinst or unpacking fails, or dpkg is killed and its retry fails; a failing postinst is sealed by its retry"(
    t,
    deb,
  ) {
    const { target, dpkg, install, status, installFailingIn, installFailingToUnpack } = machine(t, deb);
    install(1);
    const steps = [
      ["a failing preinst", () => installFailingIn("preinst", 2), "home", "installed 1"],
      ["a failing unpack", () => installFailingToUnpack(2), "home", "installed 1"],
      ["dpkg killed", () => installFailingIn("preinst", 2, "kill -KILL $PPID"), "retired", "half-installed 1"],
      ["a failing retry", () => installFailingIn("preinst", 2), "home", null],
      ["dpkg killed again", () => installFailingIn("preinst", 2, "kill -KILL $PPID"), "retired", "half-installed 1"],
      ["a retry whose postinst fails", () => installFailingIn("postinst", 2), "retired", "half-configured 2"],
      ["the retry of postinst", () => dpkg(true, "--configure", "sample"), "sealed", "installed 2"],
    ];
    for (const [step, action, state, packageStatus] of steps) {
      action();
      target.expect(state, step);
      if (packageStatus !== null) assert.equal(status(), packageStatus, step);
    }
  },

  "after a failing postinst, a failing upgrade does not revive the old notifier"(t, deb) {
    const { target, install, installFailingIn } = machine(t, deb);
    install(1);
    installFailingIn("postinst", 2);
    installFailingIn("preinst", 3);
    target.expect("sealed");
  },

  "--restore-on-remove hands the notifier back, a new install takes it again, and an abort that cannot restore lets dpkg unwind"(
    t,
    deb,
  ) {
    const { target, dpkg, install, status, installFailingIn } = machine(
      t,
      deb,
      recipe("deb").replace("--plan", "--restore-on-remove --plan"),
    );
    install(2);
    dpkg(true, "--remove", "sample");
    target.expect("home");
    const output = installFailingIn("preinst", 3, "echo new >/usr/local/bin/old-notify; exit 1");
    assert.match(output, /not restored[\s\S]*Next: mothball restore old-updates --replace/);
    assert.match(status(), /^config-files/);
    target.run("rm", "/usr/local/bin/old-notify");
    install(3);
    target.expect("sealed");
  },

  "of two instances of a Multi-Arch: same package, only the last to go restores or discards"(t, deb) {
    const lines = (flag) => recipe("deb").replace("--plan", `${flag} --plan`);
    const { target, dpkg } = machine(t, deb);
    const [one, other] = [dpkg(true, "--print-architecture").trim(), "mips"];
    dpkg(true, "--add-architecture", other);
    for (const architecture of [one, other]) {
      buildSample(t, target.root, 2, lines("--restore-on-remove"), architecture);
      buildSample(t, target.root, 3, lines("--discard-on-purge"), architecture);
    }
    const both = (version) => [one, other].map((architecture) => `/sample${version}-${architecture}.deb`);
    const steps = [
      ["unpacking one", () => dpkg(true, "--unpack", both(2)[0]), "retired"],
      [
        "failing to install the other",
        () => target.failing("preinst", () => dpkg(false, "--install", both(2)[1])),
        "retired",
      ],
      ["installing both", () => dpkg(true, "--install", ...both(2)), "sealed"],
      ["removing one", () => dpkg(true, "--remove", `sample:${one}`), "sealed"],
      ["removing the other, while the first is not purged", () => dpkg(true, "--remove", `sample:${other}`), "home"],
      ["installing both again", () => dpkg(true, "--install", ...both(3)), "sealed"],
      ["purging one", () => dpkg(true, "--purge", `sample:${other}`), "sealed"],
      ["purging the other", () => dpkg(true, "--purge", `sample:${one}`), "discarded"],
    ];
    for (const [step, action, state] of steps) {
      action();
      target.expect(state, step);
    }
  },

  "a downgrade says how to restore, and the second upgrade takes what came back, but a later one leaves it"(t, deb) {
    const { target, install } = machine(t, deb);
    install(2);
    assert.match(install(1), /Next: .*mothball restore old-updates --sealed/);
    target.expect("sealed");
    target.root.plant(SAMPLE);
    install(3);
    target.expect("sealed");
    target.root.ok("restore", "old-updates", "--sealed");
    target.remember();
    install(4);
    target.expect("home");
  },

  "a newer version that drops the line is no downgrade, and restores nothing"(t, deb) {
    const { target, install } = machine(t, deb, recipe("deb").replace("--plan", "--restore-on-remove --plan"));
    buildSample(t, target.root, 10, "");
    install(2);
    assert.doesNotMatch(install(10), /mothball/);
    target.expect("sealed");
    install(2);
    install(1);
    target.expect("home");
  },

  "apt fails over a retired script that its hook calls, after a warning; retiring only the hook is clean"(t, deb) {
    const hook = "/etc/apt/apt.conf.d/99old";
    const apt = (targets) => {
      const { target, status } = machine(t, deb, `mothball maintscript old-updates ${targets} -- "$@"\n`);
      target.root.plant({ [hook]: 'DPkg::Post-Invoke { "/usr/local/bin/old-notify"; };\n' });
      const ran = target.run("apt-get", "install", "--yes", "/sample2.deb");
      assert.deepEqual([status(), existsSync(target.root.at(hook))], ["installed 2", false], ran.output);
      return [ran.status, /mothball: warning: .*\bapt\b/.test(ran.output)];
    };
    assert.deepEqual(apt(`${hook} /usr/local/bin/old-notify`), [100, true]);
    assert.deepEqual(apt(hook), [0, false]);
  },

  "restoring a package's file warns once the package has been upgraded or purged"(t, deb) {
    const { target, dpkg, install } = machine(t, deb, "");
    const shipped = "/usr/share/sample/notify";
    const warnings = (change) => {
      install(2);
      target.root.ok("retire-notifier", "own", shipped, "--again");
      target.root.ok("seal", "own");
      change();
      return codesOf(target.root.ok("restore", "own", "--sealed", "--replace")).filter((code) =>
        /^package-/.test(code),
      );
    };
    const changes = [() => {}, () => install(3), () => dpkg(true, "--purge", "sample")];
    assert.deepEqual(
      changes.map((change) => warnings(change).length),
      [0, 1, 1],
    );
  },

  "with dpkg --root and chrootless scripts, DPKG_ROOT is honoured"(t, deb) {
    const { target } = machine(t, deb);
    const { root } = target;
    // Outside a chroot, dpkg would look the root's groups up on this machine.
    root.plant({ "/var/lib/dpkg/statoverride": "" });
    const tools = scratchDirectory(t);
    // The wrapper refuses to run without DPKG_ROOT, so this test cannot reach the machine's own files.
    plant(tools, {
      "/mothball": {
        mode: 0o755,
        text: `#!/bin/sh\n[ "$DPKG_ROOT" = '${root.path}' ] && exec '${root.at("/usr/bin/mothball")}' "$@"\n`,
      },
    });
    const ran = attempt(
      [
        "dpkg",
        `--root=${root.path}`,
        `--log=${tools}/log`,
        "--force-script-chrootless",
        "--install",
        root.at("/sample2.deb"),
      ],
      { env: { PATH: `${tools}:/usr/sbin:/usr/bin:/sbin:/bin` } },
    );
    assert.equal(ran.status, 0, ran.output);
    target.expect("sealed");
  },
};
