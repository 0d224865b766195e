/* Preloaded into a program, this writes a line to descriptor 3 for each variable that it looks up and each stream that it opens. */
#define _GNU_SOURCE
#include <dlfcn.h>

extern int dprintf(int fd, const char *format, ...);

/* Each of these takes a name and at most one more pointer, so one signature passes any of them on. */
#define WATCH(function)                                                           \
  void *watch_##function(const char *name, const char *mode) __asm__(#function);  \
  void *watch_##function(const char *name, const char *mode) {                    \
    void *(*next)(const char *, const char *) = dlsym(RTLD_NEXT, #function);      \
    dprintf(3, "%s\n", name);                                                     \
    return next(name, mode);                                                      \
  }

WATCH(getenv)
WATCH(secure_getenv)
WATCH(fopen)
WATCH(fopen64)
