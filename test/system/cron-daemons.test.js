/** What mothball says of a crontab, beside what Debian's cron and cronie do with it. They run their jobs once a minute. */
import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { CONTAINER, Container } from "../support/container.js";
import { unpackedFromTrixie } from "../support/debian.js";
import { testWith } from "../support/needs.js";
import { sh } from "../support/scratch.js";

/** JOB notes that it has run. Each is a file's text, and perhaps what is then done to the file. */
const FILES = {
  plain: ["JOB\n"],
  "with.dot": ["JOB\n"],
  "backup~": ["JOB\n"],
  "saved.rpmsave": ["JOB\n"],
  "no-newline": ["JOB"],
  "last-without-newline": ["JOB\n@daily root true"],
  "comment-without-newline": ["JOB\n# the end"],
  "bad-line": ["JOB\nnonsense\n"],
  "bad-minute": ["JOB\n60 * * * * root true\n"],
  "bad-step": ["JOB\n1/2 * * * * root true\n"],
  "bad-word": ["JOB\n@Daily root true\n"],
  "long-name": ["JOB\n0 0 * * monday root true\n"],
  "backward-range": ["JOB\n9-1 * * * * root true\n"],
  "empty-variable": ["MAILTO=\nJOB\n"],
  "quoted-variable": ['MAILTO=""\nA = b c\nJOB\n'],
  "unknown-user": ["JOB\n@daily nobody-at-all true\n"],
  "long-command": [`JOB\n@daily root : ${"x".repeat(997)}\n`],
  "longest-command": [`JOB\n@daily root : ${"x".repeat(996)}\n`],
  "many-lines": [`${"#\n".repeat(10_010)}JOB\n`],
  "carriage-return": ["\r\nJOB\n"],
  bom: ["\ufeff# mine\nJOB\n"],
  "star-and-more": ["*x * * * * root touch /ran/star-and-more\n"],
  "no-log": ["-JOB\n"],
  "other-owner": ["JOB\n", "chown nobody"],
  "group-writable": ["JOB\n", "chmod 664"],
  executable: ["JOB\n", "chmod 755"],
  "read-only": ["JOB\n", "chmod 400"],
  "hard-linked": ["JOB\n", "ln -t /srv"],
};

/** A user's own crontab, and what is done to it. */
const USERS = { ann: "true", bob: "chmod 644", cy: "chown root", dee: "chown ann", gone: "userdel gone; true" };

async function compare(t, release, daemon) {
  const box = new Container(t, release);
  const isCronie = daemon === "cronie";
  if (isCronie) sh("cp", `${unpackedFromTrixie("cronie")}/usr/sbin/crond`, box.root.at("/usr/sbin"));
  const job = (name) => `* * * * * root touch /ran/${name}`;
  box.root.plant({
    ...Object.fromEntries(
      Object.entries(FILES).map(([name, [text]]) => [`/etc/cron.d/${name}`, text.replace("JOB", job(name))]),
    ),
    "/etc/systemd/system/cron.service": { link: "/dev/null" },
    "/etc/pam.d/crond": "account required pam_permit.so\nauth required pam_permit.so\nsession required pam_permit.so\n",
  });
  await box.boot();
  const spool = "/var/spool/cron/crontabs";
  box.sh("mkdir -m 1777 /ran");
  for (const [name, [, change]] of Object.entries(FILES)) if (change) box.sh(`${change} /etc/cron.d/${name}`);
  for (const [user, change] of Object.entries(USERS))
    box.sh(
      `useradd -d / ${user}; cd ${spool}; echo '* * * * * touch /ran/${user}' >${user}; chown ${user} ${user}; chmod 600 ${user}; ${change} ${user}`,
    );
  box.sh(`systemd-run --unit real-cron ${isCronie ? "/usr/sbin/crond -n" : "/usr/sbin/cron -f"}`);

  const olds = [
    ...Object.keys(FILES).map((name) => [name, `/etc/cron.d/${name}`]),
    ...Object.keys(USERS).map((name) => [name, `cron:touch /ran/${name}`]),
  ];
  const words = olds.map(([, old], at) => `--successor '${old}=s${at}.timer'`).join(" ");
  const { successors } = box.mothball(0, `retire-notifier n --dry-run ${words}`).transactions[0];
  const said = olds
    .filter((_, at) => successors.find(({ name }) => name === `s${at}.timer`).enabled)
    .map(([name]) => name);
  for (const deadline = Date.now() + 150_000; !existsSync(box.root.at("/ran/plain")); await setTimeout(500))
    assert.ok(Date.now() < deadline, box.attempt("journalctl -n 40").output);
  await setTimeout(3000);
  box.sh("while [ $(pgrep -c '^crond?$') -gt 1 ]; do sleep 0.2; done");
  assert.deepEqual(said.sort(), readdirSync(box.root.at("/ran")).sort(), `${daemon} on ${release}`);
  t.diagnostic(`${daemon} on ${release} runs ${said.length} of ${olds.length} crontabs`);
}

testWith(CONTAINER, "a crontab counts as in force exactly if the real daemon runs it", async (t) => {
  const all = [compare(t, "bookworm", "cron"), compare(t, "trixie", "cron"), compare(t, "trixie", "cronie")];
  const failures = (await Promise.allSettled(all)).filter(({ reason }) => reason);
  assert.deepEqual(
    failures.map(({ reason }) => reason.message),
    [],
  );
});
