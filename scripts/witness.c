/* Preloaded into a program, this writes a line to descriptor 3 for each variable that it looks up and each stream that it opens, and one if it compiles code. */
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

/* Memory that is no file's, and is made executable. Libraries are mapped by the loader, which does not come here. */
enum { EXECUTABLE = 4 };

int mprotect(void *address, unsigned long size, int protection) {
  int (*next)(void *, unsigned long, int) = dlsym(RTLD_NEXT, "mprotect");
  if (protection & EXECUTABLE) dprintf(3, "PROT_EXEC\n");
  return next(address, size, protection);
}
