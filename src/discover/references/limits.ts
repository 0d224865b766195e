/** The limits of reading what refers to what, each with its reason. */
const MIB = 1024 * 1024;

/** The largest crontab whose jobs are read: as large as a file that lines can be taken from. */
export const MAX_CRONTAB_BYTES = 64 * MIB;
/** A scan keeps every job in memory, at about a kilobyte each. */
export const MAX_JOBS_PER_FILE = 200_000;
/** Launchers within launchers. Each reads its text again, and no real command has half as many. */
export const MAX_UNWRAPPING = 16;
/** What variables may add to one word, so that `A=$A$A` on every line cannot fill the memory. */
export const MAX_VARIABLE_CHARACTERS = 1024;
/** Above this many retired names, every unit and hook is parsed rather than first searched for them. */
export const MAX_NEEDLES = 64;
/** Above this many paths, indexing the packages' file lists is faster than searching them for each. */
export const MAX_SEARCHES_WITHOUT_INDEX = 24;
/** The most lines of one file that a scan's reason names. */
export const MAX_REASONS_PER_PATH = 20;
/** What is read of one user's units and hooks, so that no user can hold up a retirement or fill its memory. */
export const MAX_HOME_TEXT_BYTES = 4 * MIB;
/** What a file counts for at least, which bounds their number too. */
export const MIN_CHARGE_BYTES = 4096;
