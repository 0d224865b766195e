/** Several times what the search takes in a full table of 50,000 processes. */
export const PROCESS_SEARCH_DEADLINE_MS = 20_000;
/** A notifier has nothing to save, and an installer is waiting. */
export const TERM_GRACE_MS = 5000;
/** A process that outlives SIGKILL by this long is stuck in the kernel. */
export const KILL_GRACE_MS = 2000;
/** A process may fork as it ends, so the search is repeated. Whatever outlasts these rounds is reported. */
export const MAX_ENDING_ROUNDS = 4;
/** What an installer left running may be a package manager, which needs a moment to stop cleanly. */
export const STEP_GRACE_MS = 10_000;
/** A script whose directory is not known is compared with this many of the retired paths. */
export const MAX_GUESSES = 100;
/** A `#!` line gives no real interpreter more options than this. */
export const MAX_WORDS_BEFORE_SCRIPT = 16;
/** The kernel reads no more of a `#!` line. */
export const SHEBANG_BYTES = 256;

/** A process that has not stopped by then is stuck in the kernel. What it writes shows in the look after the copy. */
export const PAUSE_DEADLINE_MS = 2000;
