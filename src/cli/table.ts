/** The one table of commands. The parser, the help, the man page and the completions are all made from it. */
import {
  DEFAULT_CHECK_SECONDS,
  DEFAULT_KEPT_VERSIONS,
  DEFAULT_SETTLE_SECONDS,
  DEFAULT_WAIT_SECONDS,
} from "../base/limits.js";

export type Flag = {
  readonly help: string;
  /** The letter that stands for it. */
  readonly short?: string;
  /** The placeholder of its value, if it takes one. */
  readonly value?: string;
  readonly choices?: readonly string[];
  /** It may be given more than once. */
  readonly repeats?: true;
};

export const FLAGS = {
  root: { value: "DIR", help: "work inside DIR (default: $DPKG_ROOT, else /)" },
  json: { help: "print one JSON object on standard output, on failure too" },
  "dry-run": { short: "n", help: "show what would happen, and write nothing" },
  quiet: { short: "q", help: "print only warnings and errors" },
  verbose: { short: "v", help: "print every entry and every note" },
  wait: { value: "SECONDS", help: `wait this long for the lock (default: ${DEFAULT_WAIT_SECONDS})` },
  help: { short: "h", help: "show help" },
  version: { short: "V", help: "show the version" },
  plan: { value: "FILE", help: "take targets and pins from a plan; - is standard input" },
  "if-modified": {
    value: "CHOICE",
    choices: ["refuse", "keep", "retire"],
    help: "if the notifier has been edited: refuse, keep or retire",
  },
  "if-running": {
    value: "CHOICE",
    choices: ["warn", "refuse", "stop"],
    help: "warn, refuse or stop, instead of ending what runs or failing",
  },
  "cron-lines": { help: "also take its jobs out of the crontabs that stay" },
  mask: { value: "UNIT", repeats: true, help: "stop and mask a unit whose package stays" },
  successor: { value: "OLD=NEW", repeats: true, help: "give the unit NEW, a name or a path, the state that OLD had" },
  "keep-schedule": { help: "give a timer that succeeds OLD the times that OLD ran at" },
  guard: { value: "PATH", repeats: true, help: "put this file or tree back too if the install fails" },
  data: { value: "PATH", repeats: true, help: "this file or tree is the service's data, and belongs to no version" },
  settle: { value: "SECONDS", help: `a successor must stay up this long (default: ${DEFAULT_SETTLE_SECONDS})` },
  check: { value: "LINE", help: "sh must get this line to succeed once the successors are up" },
  "check-timeout": { value: "SECONDS", help: `try the check for this long (default: ${DEFAULT_CHECK_SECONDS})` },
  keep: { value: "N", help: `keep this many earlier versions (default: ${DEFAULT_KEPT_VERSIONS})` },
  "stop-first": { help: "stop the service before COMMAND, and not only at the handover" },
  to: { value: "N", help: "the version to put in service (default: the one before)" },
  "with-data": { help: "also put the data back as that version left it" },
  again: { help: "retire even though NAME is sealed" },
  sealed: { help: "restore the newest retirement even if it is sealed" },
  replace: { help: "move aside, and keep, whatever is in the way" },
  partial: { help: "restore what is intact when something parked is lost or altered" },
  abandon: { value: "ID", help: "give a transaction up, deleting nothing" },
  watch: { value: "ID", help: "first wait until that run and its command have ended" },
  stopped: { value: "ID", help: "only copy that run's data again; a service calls this as it stops" },
  all: { help: "show the whole history, with every entry" },
  strict: { help: "also exit 3 if something retired is back or running" },
  merge: { value: "FILE", help: "add the digests to this plan; - is standard input" },
  force: { help: "delete only copies too, or put back what was altered too" },
  reclaim: { help: "first take back claims that were moved or given to others" },
  "older-than": { value: "AGE", help: "only what was sealed longer ago than this: 30d, 12h, 2w" },
  apply: { help: "delete, rather than preview" },
  "restore-on-remove": { help: "hand the old notifier back at postrm remove" },
  "discard-on-purge": { help: "delete what NAME has parked at postrm purge, only copies too" },
} as const satisfies Record<string, Flag>;

export type FlagName = keyof typeof FLAGS;

export const GLOBAL_FLAGS: readonly FlagName[] = [
  "root",
  "json",
  "dry-run",
  "quiet",
  "verbose",
  "wait",
  "help",
  "version",
];

const RETIRING = [
  "plan",
  "cron-lines",
  "mask",
  "successor",
  "keep-schedule",
  "settle",
  "if-modified",
  "if-running",
] as const;

export type CommandSpec = {
  readonly operands: string;
  /** The fewest and the most operands. */
  readonly count: readonly [number, number];
  readonly flags: readonly FlagName[];
  readonly summary: string;
  readonly description: string;
  readonly example: string;
};

export const COMMANDS = {
  run: {
    operands: "NAME [TARGET...] -- COMMAND [ARGUMENT...]",
    count: [1, Infinity],
    flags: [...RETIRING, "guard", "data", "check", "check-timeout", "keep", "stop-first", "again"],
    summary: "run an installer or an upgrade, and undo it if it fails",
    description:
      "Copies the product, runs COMMAND, and starts and verifies the successors. A version that was set up by hand is retired first. If any of that fails, is killed or loses power, the version before comes back. The targets, the successors' files and the places where things are started are guarded by themselves; users, packages and other files are not. Data stays at its path, and is rewound only if a failed install wrote it. From then on the same line is an upgrade: a successor whose files have changed is restarted, and an edited unit stays unless --if-modified is retire.",
    example:
      "mothball run acme acme.service /opt/acme --guard /etc/acme --successor acme.service=acme.service -- ./install",
  },
  rollback: {
    operands: "NAME",
    count: [1, 1],
    flags: ["to", "with-data", "settle", "check", "check-timeout", "keep", "stop-first"],
    summary: "put an earlier version of a product back in service",
    description:
      "Goes back to the version that was in service before, or with --to to any that is kept. It is verified with that version's own check, and undone if it fails, as a run is. Data stays as it is now; --with-data puts back its copy, and keeps the present state aside. A second rollback undoes the first.",
    example: "mothball rollback acme",
  },
  history: {
    operands: "NAME",
    count: [1, 1],
    flags: [],
    summary: "list a product's versions and failed attempts",
    description: "Says which version is in service, which are kept for a rollback, and how much room each takes.",
    example: "mothball history acme",
  },
  diff: {
    operands: "NAME [A [B]]",
    count: [1, 3],
    flags: [],
    summary: "show what changed between two versions",
    description:
      "Lists the paths, modes and units that differ from version A to B, with a unified diff for text. B is by default the version in service, and A the one before it.",
    example: "mothball diff acme 2 3",
  },
  uninstall: {
    operands: "NAME",
    count: [1, 1],
    flags: [],
    summary: "stop a product and park what its versions installed",
    description:
      "Data, edited settings and files that no install wrote stay, and are named. Nothing is deleted: restore undoes it, and discard frees the room.",
    example: "mothball uninstall acme",
  },
  "retire-notifier": {
    operands: "NAME [TARGET...]",
    count: [1, Infinity],
    flags: [...RETIRING, "again"],
    summary: "take a notifier out of service, all of it or none",
    description:
      "Stops the units, then parks every target and the links that enable it. A TARGET is a unit name, an absolute path, or cron:COMMAND for the cron jobs that run a command. With no TARGET and no --plan, the plan is NAME.json in /etc/mothball/notifiers.d, else in /usr/share/mothball/notifiers.d. The default for --if-modified is refuse.",
    example: "mothball retire-notifier old-updates old.timer old.service /usr/local/bin/old-notify",
  },
  restore: {
    operands: "NAME",
    count: [1, 1],
    flags: ["sealed", "replace", "partial", "force", "reclaim"],
    summary: "put an open retirement or an uninstall back exactly",
    description:
      "Verifies what is parked, moves it back and starts what was running. It never overwrites, and it leaves a sealed retirement alone. After a partial restore, it puts back what is still parked.",
    example: "mothball restore old-updates",
  },
  seal: {
    operands: "NAME",
    count: [1, 1],
    flags: ["settle", "check", "check-timeout"],
    summary: "make a retirement final, so that later rollbacks leave it",
    description:
      "Hands over to the successors, then closes NAME for good, even if nothing was retired. What is parked stays until discard or gc.",
    example: "mothball seal old-updates",
  },
  recover: {
    operands: "",
    count: [0, 0],
    flags: ["replace", "abandon", "watch", "stopped"],
    summary: "finish or undo what a crash interrupted",
    description:
      "A retirement that was not committed goes back; everything else goes forward. When the evidence is ambiguous it touches nothing and exits 3.",
    example: "mothball recover",
  },
  reclaim: {
    operands: "NAME",
    count: [1, 1],
    flags: [],
    summary: "take back claims that were moved or given to others",
    description:
      "After a chown -R or a chmod -R, makes each claim mothball's alone again. After a directory was moved, brings its claim back to the old path. What is parked stays parked.",
    example: "mothball reclaim old-updates",
  },
  status: {
    operands: "[NAME]",
    count: [0, 1],
    flags: ["all"],
    summary: "show what is retired, interrupted or damaged",
    description:
      "Says who retired each notifier, and when. Exits 3, and names the command to run, if anything needs attention.",
    example: "mothball status old-updates",
  },
  verify: {
    operands: "[NAME]",
    count: [0, 1],
    flags: ["strict"],
    summary: "hash what is parked, and report originals that came back",
    description:
      "Exits 3 if anything parked is altered or missing. With --strict, which is meant for monitoring, also if an original, a line or a unit is back. A replacement at the same path is not.",
    example: "mothball verify",
  },
  cat: {
    operands: "NAME PATH",
    count: [2, 2],
    flags: [],
    summary: "print a parked file, or the copy of a guarded one",
    description: "Checks the file's digest first. PATH is where it was before it was retired, or a unit's name.",
    example: "mothball cat old-updates /etc/old-notify.conf",
  },
  scan: {
    operands: "[TARGET...]",
    count: [0, Infinity],
    flags: ["merge"],
    summary: "print a plan, with digests, for a notifier's whole footprint",
    description:
      "Follows timers to services, services to scripts, and scripts to the cron entries, hooks and links that refer to them. The plan goes to standard output, and the reason for each entry to standard error. With --merge and no TARGET, it scans that plan's own entries. With neither, it lists the notifiers that no installed package owns.",
    example: "mothball scan old.timer > old-updates.json",
  },
  discard: {
    operands: "NAME",
    count: [1, 1],
    flags: ["force"],
    summary: "delete what is parked, for good",
    description:
      "Deletes only what the manifest lists, and seals an open retirement. A file that matched no pin is an only copy, and needs --force.",
    example: "mothball discard old-updates --force",
  },
  gc: {
    operands: "--older-than AGE",
    count: [0, 0],
    flags: ["older-than", "apply"],
    summary: "discard old versions and retirements that hold no only copy",
    description: "Only previews unless given --apply. It does not wait for the lock.",
    example: "mothball gc --older-than 30d --apply",
  },
  maintscript: {
    operands: 'NAME [TARGET...] -- "$@"',
    count: [1, Infinity],
    flags: [...RETIRING, "restore-on-remove", "discard-on-purge"],
    summary: "retire, seal or restore, as a dpkg maintainer script requires",
    description:
      "Put the same line in preinst, postinst and postrm, or let dh_mothball write it. Preinst retires, postinst configure hands over and seals, and postrm restores a retirement that was never sealed. The default for --if-modified is keep.",
    example: 'mothball maintscript old-updates old.timer old.service -- "$@"',
  },
  doctor: {
    operands: "",
    count: [0, 0],
    flags: [],
    summary: "check what works on this machine",
    description: "Exits 3, with a remedy for each fault, if any check fails.",
    example: "mothball doctor",
  },
} as const satisfies Record<string, CommandSpec>;

export type CommandName = keyof typeof COMMANDS;

export const EXIT_CODES = [
  [0, "Done, or nothing to do."],
  [1, "Failed; everything is as it was."],
  [2, "Refused; nothing was written."],
  [3, "Needs attention; nothing is lost, and the message names the next command."],
  [75, "Another mothball holds the lock."],
] as const;

export const TAGLINE = "make any install script safe to fail, and take an old notifier out of service";

export function flagOf(name: FlagName): Flag {
  return FLAGS[name];
}
