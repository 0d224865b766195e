/** A real systemd, booted with systemd-nspawn in a scratch Debian root that has mothball and its boot unit. */
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { at } from "../../scripts/project.js";
import { start, until } from "./concurrent.js";
import { inOwnControlGroup } from "./control-group.js";
import { DEBIAN_ROOT, debianRoot } from "./debian.js";
import { PATH } from "./needs.js";
import { attempt, defer, MOTHBALL, sh } from "./scratch.js";

export const CONTAINER = [...DEBIAN_ROOT, "systemd-nspawn", "nsenter"];

const UNIT = "mothball-recover.service";

export class Container {
  constructor(t, release = "bookworm") {
    this.t = t;
    this.root = debianRoot(t, release).plant({
      [`/usr/lib/systemd/system/${UNIT}`]: readFileSync(at("scripts", "packaging", UNIT), "utf8"),
      [`/usr/lib/systemd/system/sysinit.target.wants/${UNIT}`]: { link: `../${UNIT}` },
    });
    sh("cp", MOTHBALL[0], this.root.at("/usr/bin/mothball"));
  }

  async boot() {
    const options = [
      "--boot",
      "--register=no",
      "--keep-unit",
      "--private-network",
      "--link-journal=no",
      "--console=passive",
      "--quiet",
    ];
    const argv = ["systemd-nspawn", "--directory", this.root.path, ...options];
    const nspawn = start(this.t, inOwnControlGroup(this.t, argv), {
      env: { PATH, SYSTEMD_NSPAWN_UNIFIED_HIERARCHY: "1" },
    });
    const { pid } = nspawn.child;
    const read = (path) => attempt(["cat", path]).stdout.trim();
    const init = await until(() => {
      assert.equal(nspawn.child.exitCode, null, nspawn.output.stderr);
      return read(`/proc/${pid}/task/${pid}/children`)
        .split(" ")
        .find((child) => child && read(`/proc/${child}/comm`) === "systemd");
    });
    this.init = init;
    /** Kills every process at once, with no chance to stop anything. */
    this.cutPower = () => {
      if (nspawn.child.exitCode === null) process.kill(Number(init), "SIGKILL");
      return nspawn.ended;
    };
    defer(this.t, this.cutPower);
    await until(() => /^(?:running|degraded)/.test(this.attempt("systemctl is-system-running --wait").stdout));
    return this;
  }

  attempt(script) {
    return attempt([
      "nsenter",
      "--target",
      this.init,
      "--mount",
      "--uts",
      "--ipc",
      "--net",
      "--pid",
      "--root",
      "--wd",
      "sh",
      "-c",
      script,
    ]);
  }

  sh(script) {
    const ran = this.attempt(script);
    assert.equal(ran.status, 0, `${script}\n${ran.output}`);
    return ran.stdout.trim();
  }

  /** Few tests are about the time that a successor has to stay up, so here it is short unless one is given. */
  mothball(status, args) {
    const settle = /^(?:run|seal) /.test(args) && !args.includes("--settle") ? "--settle 0.5" : "";
    const ran = this.attempt(`mothball --json ${settle} ${args}`);
    assert.equal(ran.status, status, `${args}\n${ran.output}`);
    return JSON.parse(ran.stdout);
  }

  /** Writes system units, and reloads. */
  install(units) {
    this.root.plant(
      Object.fromEntries(
        Object.entries(units).map(([name, text]) => [
          name.startsWith("/") ? name : `/etc/systemd/system/${name}`,
          text,
        ]),
      ),
    );
    this.sh("systemctl daemon-reload");
  }

  states(units, systemctl = "systemctl") {
    return this.attempt(`${systemctl} is-active ${units}`).stdout.trim().split("\n").join(" ");
  }

  failed(systemctl = "systemctl") {
    return this.sh(`${systemctl} list-units --failed --plain --no-legend`);
  }
}
