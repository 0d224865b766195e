/** The limits of reading what refers to what, each with its reason. */
const MIB = 1024 * 1024;

/** The largest crontab whose jobs are read: as large as a file that lines can be taken from. */
export const MAX_CRONTAB_BYTES = 64 * MIB;
/** A scan keeps every job in memory, at about a kilobyte each. */
export const MAX_JOBS_PER_FILE = 200_000;
/** Above this many retired names, every unit and hook is parsed rather than first searched for them. */
export const MAX_NAMES_SOUGHT = 64;
/** Above this many paths, indexing the packages' file lists is faster than searching them for each. */
export const MAX_SEARCHES_WITHOUT_INDEX = 24;
/** Above this many directories, the lists are kept whole. */
export const MAX_DIRECTORIES_SOUGHT = 200;
/** The most lines of one file that a scan's reason names. */
export const MAX_REASONS_PER_PATH = 20;
/** What is read of one user's units and hooks, so that no user can hold up a retirement or fill its memory. */
export const MAX_HOME_TEXT_BYTES = 4 * MIB;
/** What a file counts for at least, which bounds their number too. */
export const MIN_CHARGE_BYTES = 4096;
/** One line of a hook or a unit. No cron runs a longer command, and the kernel passes no longer argument. */
export const MAX_COMMAND_CHARACTERS = 128 * 1024;
/** The directories above a file that a job names. Each one costs a system call for every file below it. */
export const MAX_FOLLOWED_DEPTH = 64;

/** Work is counted in steps, of which one is about what it takes to parse a character. It bounds memory too. */
export const STEPS = { byte: 1 / 4, line: 10, job: 100, variable: 100, lookUp: 4, directory: 20 } as const;
/** For one user's crontab, units and hooks: 50,000 jobs, or a few seconds. */
export const MAX_USER_STEPS = 10_000_000;
/** For all users but root together. */
export const MAX_ALL_USERS_STEPS = 100_000_000;
/** For what only root can write: enough for the largest crontab, with a job on every line. */
export const MAX_SYSTEM_STEPS = 500_000_000;
