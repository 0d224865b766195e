/* Other processes that write files: finding them, and holding them still. */
#include "wrap.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* A descriptor's link in /proc has the mode that it was opened with. No file system is asked, so none that hangs can hold this up. */
static void describe_if_written(FILE *out, const char *pid, int descriptors, const char *fd) {
  struct statx link, file;
  Path path;
  ssize_t length = readlinkat(descriptors, fd, path, sizeof path - 1);
  if (length <= 0 || path[0] != '/') return;
  if (statx(descriptors, fd, AT_SYMLINK_NOFOLLOW, STATX_MODE, &link) < 0 || !(link.stx_mode & S_IWUSR)) return;
  if (statx(descriptors, fd, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &file) < 0 || !S_ISREG(file.stx_mode)) return;
  fprintf(out, "%s %llu:%llu %s %.*s%c", pid, (unsigned long long)makedev(file.stx_dev_major, file.stx_dev_minor),
          (unsigned long long)file.stx_ino, link.stx_mode & S_IRUSR ? "rw" : "w", (int)length, path, '\0');
}

/* One pass over /proc. For each regular file that is open for writing: "PID DEVICE:INODE w|rw PATH" and a NUL. */
WRAP(openFiles) {
  char *all = NULL;
  size_t length = 0;
  DIR *processes = opendir("/proc");
  FILE *out = processes ? open_memstream(&all, &length) : NULL;
  for (struct dirent *process; out && (process = readdir(processes));) {
    char path[NAME_MAX + sizeof "/proc//fd"];
    snprintf(path, sizeof path, "/proc/%s/fd", process->d_name);
    DIR *descriptors = atoi(process->d_name) > 0 ? opendir(path) : NULL;
    for (struct dirent *fd; descriptors && (fd = readdir(descriptors));)
      describe_if_written(out, process->d_name, dirfd(descriptors), fd->d_name);
    if (descriptors) closedir(descriptors);
  }
  napi_value result = text(&a, all, -1);
  if (out && fclose(out) == 0) result = text(&a, all, (long)length);
  free(all);
  if (processes) closedir(processes);
  return result;
}

/*
 * Stops a process for as long as two descriptors stay open, which it puts in the array. They are the ends of a pipe, and
 * the kernel sends SIGCONT when either is closed. So the process goes on even if this one is killed.
 */
WRAP(pauseProcess) {
  size_t length;
  pid_t pid = (pid_t)take_integer(&a, 1, INT_MAX);
  int *ends = take_array(&a, napi_int32_array, 2, &length);
  if (!a.valid) return reject(&a);
  if (pipe2(ends, O_CLOEXEC) < 0) return number(&a, -1);
  bool ready = true;
  for (int at = 0; at < 2; at++)
    ready = ready && fcntl(ends[at], F_SETSIG, SIGCONT) == 0 && fcntl(ends[at], F_SETOWN, pid) == 0 &&
            fcntl(ends[at], F_SETFL, O_ASYNC) == 0;
  if (ready && kill(pid, SIGSTOP) == 0) return number(&a, 0);
  napi_value failure = number(&a, -1);
  close(ends[0]);
  close(ends[1]);
  return failure;
}

bool define_writers(napi_env env, napi_value exports) {
  const napi_property_descriptor properties[] = {FUNCTION(openFiles), FUNCTION(pauseProcess)};
  return DEFINE(properties);
}
