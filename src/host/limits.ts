/** Several times what the search takes in a full table of 50,000 processes. */
export const PROCESS_SEARCH_DEADLINE_MS = 20_000;
/** A notifier has nothing to save, and an installer is waiting. */
export const TERM_GRACE_MS = 5000;
/** A process that outlives SIGKILL by this long is stuck in the kernel. */
export const KILL_GRACE_MS = 2000;
/** Each round stops what the one before set off. Whatever outlasts these is reported. */
export const MAX_STOP_ROUNDS = 4;
/** Each link of a chain of bound units costs a call, and a user's manager may make up any number. */
export const MAX_FOLLOWER_DEPTH = 64;
/** The states that were read for the manifest serve for the stop too, unless a lock or a slow disk came in between. */
export const FRESH_INSPECTION_MS = 1000;
/** How long one user's manager may hold up an install, for each call. */
export const USER_MANAGER_PATIENCE_MS = 10_000;
/** Long enough for a program with a missing file or a bad setting to exit. */
export const STAY_UP_MS = 1000;
