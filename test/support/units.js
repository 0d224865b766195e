/** Unit files and questions for the tests that run on a booted systemd. */

import { CONTAINER, Container } from "./container.js";
import { RELEASES } from "./debian.js";
import { testWith } from "./needs.js";
import { shareOf } from "./share.js";

export const TIMER = "[Timer]\nOnCalendar=2099-01-01\n[Install]\nWantedBy=timers.target\n";
export const DAEMON = "[Service]\nExecStart=/bin/sleep infinity\n";
export const WANTED = "[Install]\nWantedBy=multi-user.target\n";
export const USER_WANTED = "[Install]\nWantedBy=default.target\n";

/** A daemon that `commandOf` tells from others by its number. */
export const daemon = (number) => `[Service]\nExecStart=/bin/sleep ${number}d\n`;
export const script = (text) => ({ mode: 0o755, text: `#!/bin/sh\n${text}\n` });

export const warningsOf = (report, code) => report.warnings.filter((warning) => warning.code === code);
export const messageOf = (report, code) => warningsOf(report, code)[0]?.message;

export const asUser = (user) => `setpriv --reuid ${user} --regid ${user} --clear-groups`;
export const systemctlOf = (user) =>
  `${asUser(user)} env HOME=/home/${user} XDG_RUNTIME_DIR=/run/user/$(id -u ${user}) systemctl --user`;

/** Gives a user, who must exist, the files in that home and a running manager. */
export function logIn(box, user) {
  box.root.plant({ [`/var/lib/systemd/linger/${user}`]: "" });
  box.sh(`chown -R ${user}: /home/${user} && systemctl start user@$(id -u ${user})`);
}

/** What a unit's main process runs. Empty if there is none. */
export function commandOf(box, unit, systemctl = "systemctl") {
  const pid = box.sh(`${systemctl} show -P MainPID ${unit}`);
  return pid === "0" ? "" : box.sh(`ps -o args= -p ${pid}`);
}

/** Such as "enabled active". */
export function standingOf(box, unit, systemctl = "systemctl") {
  const { stdout } = box.attempt(`${systemctl} is-enabled ${unit} || :; echo; ${systemctl} is-active ${unit}`);
  const [enabled, ...rest] = stdout.trimEnd().split("\n");
  return `${["", "not-found"].includes(enabled) ? "absent" : enabled} ${rest.at(-1)}`;
}

/** One container of each release serves its share of the situations, each with units of its own. With one share, each has all. */
export function onEachSystemd(name, situations, shares = RELEASES.length) {
  for (const [position, release] of RELEASES.entries()) {
    testWith(CONTAINER, `${name}, on ${release}`, async (t) => {
      const box = await new Container(t, release).boot();
      for (const [sentence, check] of shareOf(Object.entries(situations), position, shares))
        await t.test(sentence, () => check(box));
    });
  }
}
