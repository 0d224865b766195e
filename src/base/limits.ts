const MIB = 1024 * 1024;

/** A plan is read whole before it is parsed. */
export const MAX_PLAN_BYTES = 32 * MIB;
/** Keeps a manifest small enough to load on the machine that must recover from it. */
export const MAX_ENTRIES = 100_000;
/** Ten JSON values an entry: room for pins, and a bound on what a hostile plan can make the parser allocate. */
export const MAX_PLAN_VALUES = 10 * MAX_ENTRIES;
/** A valid plan nests four deep; the parser recurses. */
export const MAX_PLAN_NESTING = 16;
/** Every file inside a retired directory is listed in the manifest too. */
export const MAX_TREE_MEMBERS = 250_000;
/** Half of the longest string V8 can hold, so whatever was written can be read back. */
export const MAX_RECORD_BYTES = 256 * MIB;
/** The kernel's PATH_MAX. */
export const MAX_PATH_BYTES = 4096;
/** The kernel's NAME_MAX. */
export const MAX_FILE_NAME_BYTES = 255;
/** Bounds the walk of a directory that someone keeps deepening. */
export const MAX_TREE_DEPTH = 256;
/** A NAME is part of a file name in the state directory, beside an ID and a sequence number. */
export const MAX_NAME_BYTES = 128;
/** The kernel's own limit on links in one lookup. */
export const MAX_LINK_HOPS = 40;
/** Each open claim costs two descriptors; this fits well under `ulimit -n 256`. */
export const MAX_OPEN_CLAIMS = 48;
/** Large enough to amortise the system call, small enough to stay in the processor's cache. */
export const READ_CHUNK_BYTES = 256 * 1024;
/** Unit files, crontabs and hooks are read whole; nothing real comes near this. */
export const MAX_CONFIG_BYTES = 4 * MIB;
/** dpkg's status file and its largest file lists run to a few MiB. */
export const MAX_PACKAGE_DATABASE_BYTES = 64 * MIB;
/** Warnings with one code beyond this many are counted rather than listed. */
export const MAX_WARNINGS_PER_CODE = 100;
/** The most transactions that `gc` lists, and the most entries it lists of each. */
export const MAX_LISTED = 100;
/** The most entries of one transaction shown to a person: a screenful. */
export const MAX_ROWS_SHOWN = 20;
/** Long enough for another installer's transaction, short enough not to look hung. */
export const DEFAULT_WAIT_SECONDS = 30;
/** `flock` has no timeout, so a waiter polls. */
export const LOCK_POLL_MS = 10;
/** A systemd that has not answered a query by now is not going to. */
export const QUERY_DEADLINE_MS = 15_000;
/** systemd's default start and stop timeout, used for a unit whose own is `infinity`. */
export const DEFAULT_JOB_DEADLINE_MS = 90_000;
/** A child that prints more than this is broken. */
export const MAX_CHILD_OUTPUT_BYTES = 16 * MIB;
/** Names passed to one child: at the longest path, still within the kernel's limit on arguments. */
export const MAX_NAMES_PER_CALL = 400;
/** One match under `~/`, or one user's unit directories. Far above any notifier; it bounds what a user can cost an install. */
export const MAX_HOME_FILES = 10_000;
/** Hashed in a few seconds, where a sparse file could take years. */
export const MAX_HOME_BYTES = 1024 * MIB;
/** The paths and link targets in one such match, which all go into the manifest. */
export const MAX_HOME_NAME_BYTES = 2 * MIB;
/** Room for half a million accounts. */
export const MAX_PASSWD_BYTES = 64 * MIB;
/** A file that lines are taken from is held in memory, with its edited copy. */
export const MAX_SHARED_FILE_BYTES = 64 * MIB;
/** How far a claim whose directory has moved is looked for: a few tenths of a second. A whole disk would take minutes. */
export const MAX_SEARCHED_DIRECTORIES = 5_000;
/** Brackets, quotations and compound commands within each other, in shell text. Real scripts stay below 20. */
export const MAX_SHELL_NESTING = 100;
/** One statement of a shell file, such as a function, is held in memory as a tree. */
export const MAX_STATEMENT_CHARACTERS = MIB;
/** Launchers within launchers. Each reads its text again, and no real command has half as many. */
export const MAX_UNWRAPPING = 16;
/** What variables may add to one word, so that `A=$A$A` on every line cannot fill the memory. */
export const MAX_VARIABLE_CHARACTERS = 1024;

/** Each round stops what the one before set off. Whatever outlasts these is reported. */
export const MAX_STOP_ROUNDS = 6;
/** Each link of a chain of bound units costs a call, and a user's manager may make up any number. */
export const MAX_FOLLOWER_DEPTH = 64;
/** How long one user's manager may hold up an install, for each call. */
export const USER_MANAGER_PATIENCE_MS = 10_000;
/** Long enough for a new program with a missing file or a bad setting to exit. */
export const DEFAULT_SETTLE_SECONDS = 5;

/** The lock is held meanwhile. */
export const MAX_SETTLE_SECONDS = 3600;

/** A successor that has died is noticed this soon, whatever the settling time. */
export const SETTLE_LOOK_MS = 250;

/** `--check` is tried this often, and without `--check-timeout` for this long. */
export const [CHECK_PAUSE_MS, DEFAULT_CHECK_SECONDS] = [1000, 60];

/** A restored program has worked before, so only a failure at its very start is waited for. */
export const RESTORED_STAYS_UP_MS = 200;
/** The units that one unit's `Also=` leads to. A user's files may name any number. */
export const MAX_FAMILY_UNITS = 256;

/** What is left of the copies must be a tree that `discard` can list, with room for the directories above them. */
export const MAX_GUARDED_FILES = 200_000;

/** Up to this many files are synced one by one, which does not wait for what other programs have written. */
export const MAX_SINGLE_SYNCS = 256;

/** The most paths that one message lists. */
export const MAX_PATHS_SHOWN = 8;

/** How often a watcher looks whether its `run` has ended. */
export const WATCH_POLL_MS = 200;

/** A file system stamps its files from a clock that may be this far behind. */
export const CLOCK_TICK_MS = 15;

/** The same for one that keeps only whole seconds, or as FAT does every second one. */
export const COARSE_TICK_MS = 3000;

/** More than this is first copied while the service runs, so that it is paused or down only for what has changed since. */
export const COPY_AHEAD_BYTES = 8 * MIB;

/** Each try pauses the writers that the one before it missed. */
export const MAX_COPY_TRIES = 6;

/** Before data is rewound it is watched for this long, for a writer that opens it only for a moment at a time. */
export const QUIET_MS = 250;

/** An install by hand has written its last file this long after its last program. */
export const INSTALL_BY_HAND_MS = 5000;

/** Well within the marks that fanotify allows on the smallest machine. */
export const MAX_WATCHED_DIRECTORIES = 2000;

/** A machine that has been on an unsettled install for this long may have come to rely on it. */
export const RUNS_ON_AFTER_MS = 10 * 60_000;

/** How often a watcher that waits for a file system asks whether there is still a point in that. */
export const MOUNT_LOOK_MS = 30_000;

/** Enough to go back past a bad release and the one that was meant to mend it. */
export const DEFAULT_KEPT_VERSIONS = 2;

/** Every upgrade reads the record of each. */
export const MAX_KEPT_VERSIONS = 100;

/** The lines of a NAME's history that outlive their transactions. */
export const MAX_PAST_RUNS = 200;

/** A larger file is only said to differ, and so is one with more changed lines. Both bound the time of a comparison. */
export const [MAX_DIFF_BYTES, MAX_DIFF_EDITS] = [MIB, 2000];
