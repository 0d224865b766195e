/** An ordinary account in a booted container, and a product that it installs for itself. */

import assert from "node:assert/strict";
import { asUser, script } from "./units.js";

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** `install VERSION [HOW]`, which takes NAME and the UNIT's name from the environment. The daemon shows its version and its token. */
const INSTALL = `set -e
name=\${NAME:-acme}; top="$HOME/.local/share/$name"; units="$HOME/.config/systemd/user"
mkdir -p "$top" "$units"
case "$2" in broken) trouble='exit 1' ;; *) trouble=: ;; esac
printf '#!/bin/sh\\n%s\\nexec /bin/sleep %sd \${TOKEN:-0}d\\n' "$trouble" "$1" >"$top/new"
chmod 755 "$top/new"; mv "$top/new" "$top/daemon"
printf '[Service]\\nExecStart="%%h/.local/share/%s/daemon"\\n[Install]\\nWantedBy=default.target\\n' "$name" >"$units/\${UNIT:-$name}.service"
case "$2" in fail|kill|hang) { crontab -l 2>/dev/null || :; echo "@daily '$top/daemon'"; } | crontab - ;; esac
case "$2" in fail) exit 1 ;; kill) kill -KILL $PPID ;; hang) : >"$HOME/hanging"; sleep 1000 ;; esac`;

export class Account {
  /** It has no sudo, and no XDG_RUNTIME_DIR. With `lingers` it has a manager. */
  constructor(box, name, { home = `/home/${name}`, lingers = true } = {}) {
    Object.assign(this, { box, name, home });
    box.root.plant({ "/srv/install": script(INSTALL) });
    box.sh(`useradd -m -d ${quoted(home)} ${name}`);
    this.uid = Number(box.sh(`id -u ${name}`));
    if (!lingers) return;
    box.root.plant({ [`/var/lib/systemd/linger/${name}`]: "" });
    this.awaitManager();
  }

  awaitManager() {
    this.box.sh(`systemctl start user@${this.uid}`);
  }

  /** A line for root's shell. `ctl` is the account's `systemctl`. */
  line(text) {
    const ctl = `ctl() { XDG_RUNTIME_DIR=/run/user/${this.uid} systemctl --user "$@"; }; cd; `;
    return `${asUser(this.name)} env -i HOME=${quoted(this.home)} PATH=${quoted(`${this.home}/.local/bin:/usr/bin`)} sh -c ${quoted(ctl + text)}`;
  }

  attempt(text) {
    return this.box.attempt(this.line(text));
  }

  sh(text) {
    return this.box.sh(this.line(text));
  }

  mothball(status, args, variables = "") {
    const settle = /^(?:run|seal|rollback) /.test(args) ? "--settle 0.3" : "";
    const ran = this.attempt(`${variables} mothball --json ${settle} ${args}`);
    assert.equal(ran.status, status, `${args}\n${ran.output}`);
    return JSON.parse(ran.stdout);
  }

  /** Whether a unit is enabled, and what its main process runs. */
  service(unit) {
    return this.sh(
      `ctl is-enabled ${unit} 2>/dev/null | grep -v not-found; pid=$(ctl show -P MainPID ${unit}); [ $pid = 0 ] || ps -o args= -p $pid`,
    ).replace("\n", " ");
  }

  /** Every path in the home but the records, with its digest or target. */
  picture() {
    return this.sh(
      "find . -path ./.local/state -prune -o -type f -exec sha256sum {} + -o -printf '%p %m %l\\n' | sort",
    ).split("\n");
  }
}

export const lineFor = (name) =>
  `run ${name} ${name}.service ~/.local/share/${name} --successor ${name}.service=${name}.service`;
