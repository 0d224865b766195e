/*
 * Preloaded into the executable, this times the C library calls of its main thread. A run begins at
 * umask, the first call of src/main.ts, and ends at _exit. It then writes four figures, in
 * milliseconds, to standard error: loading the addon, syncs, other system calls, and all the rest.
 *
 * Every call here takes only integers and pointers, so one signature passes any of them on.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <time.h>

#define PARAMETERS long a, long b, long c, long d, long e, long f, long g
#define PASS_ON(name) ((long (*)(PARAMETERS))(next ? next : (next = dlsym(RTLD_NEXT, #name))))(a, b, c, d, e, f, g)

static __thread double began, loaded, syncs, others;

static double now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return (double)t.tv_sec * 1e3 + (double)t.tv_nsec / 1e6;
}

#define WATCH(name, afterwards)                   \
  long watch_##name(PARAMETERS) __asm__(#name);   \
  long watch_##name(PARAMETERS) {                 \
    static void *next;                            \
    double before = now();                        \
    long result = PASS_ON(name);                  \
    afterwards;                                   \
    return result;                                \
  }
#define TIME(name, total) WATCH(name, if (loaded) total += now() - before)

WATCH(umask, began = before)
WATCH(dlopen, if (began && !loaded) loaded = now(); (void)before)
TIME(fsync, syncs)
TIME(close, others)
TIME(faccessat, others)
TIME(flock, others)
TIME(mkdirat, others)
TIME(open64, others)
TIME(openat64, others)
TIME(read, others)
TIME(readlinkat, others)
TIME(statx, others)
TIME(syscall, others)
TIME(unlinkat, others)
TIME(write, others)

long watch_exit(PARAMETERS) __asm__("_exit");
long watch_exit(PARAMETERS) {
  static void *next;
  fprintf(stderr, "clocked %f %f %f %f\n", loaded - began, syncs, others, now() - loaded - syncs - others);
  return PASS_ON(_exit);
}
