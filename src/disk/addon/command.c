/* The COMMAND of `run`: a child that has the caller's streams, terminal and environment. Node's own spawn cannot hold it back. */
#include "wrap.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

/* Shells and debconf hand down descriptors below this. */
enum { INHERITED = 256 };

/* How long, and for how many, what a signalled command leaves behind is waited for. */
enum { PAUSE_MICROSECONDS = 20000, PAUSES = 500, MAX_ORPHANS = 256 };

static volatile sig_atomic_t child, passed_on;
static int gate = -1;

/* Node marks what it inherited close-on-exec. Its own are event descriptors, and pipes that it has both ends of. Ours follow no link. */
static bool was_inherited(int fd) {
  struct stat s, other;
  int flags = fcntl(fd, F_GETFL);
  if (flags < 0 || flags & (O_NOFOLLOW | O_DIRECTORY) || fstat(fd, &s) < 0 || !(s.st_mode & S_IFMT)) return false;
  for (int peer = 3; S_ISFIFO(s.st_mode) && peer < INHERITED; peer++) {
    bool same = fstat(peer, &other) == 0 && other.st_dev == s.st_dev && other.st_ino == s.st_ino;
    if (same && (fcntl(peer, F_GETFL) & O_ACCMODE) != (flags & O_ACCMODE)) return false;
  }
  return true;
}

static _Noreturn void become_command(char **words, int held, int output_to_errors, mode_t mask) {
  char go = 0;
  sigset_t none;
  for (int one = 1; one < NSIG; one++) signal(one, SIG_DFL);
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
  /* If mothball dies or gives up first, the gate closes, and nothing is run. */
  while (read(held, &go, 1) < 0 && errno == EINTR) continue;
  if (!go) _exit(125);
  close(held);
  for (int fd = 0; fd < INHERITED; fd++)
    if (fd < 3 || was_inherited(fd)) fcntl(fd, F_SETFD, 0);
  if (output_to_errors) dup2(2, 1);
  umask(mask);
  execvp(words[0], words);
  /* The program was found a moment ago, so what is missing now is most likely its interpreter. */
  bool missing = errno == ENOENT;
  const char *why = missing ? "mothball: the command, or the interpreter in its #! line, is missing. Has it CRLF line ends?\n"
                            : "mothball: the command cannot be executed.\n";
  while (write(2, why, strlen(why)) < 0 && errno == EINTR) continue;
  _exit(missing ? 127 : 126);
}

/* The terminal sends its keys' signals to the whole job, so the child has those already. A hang-up it sends to the leader alone. */
static void pass_on(int caught, siginfo_t *origin, void *context) {
  int saved = errno;
  (void)context;
  if (child > 0 && (origin->si_code != SI_KERNEL || caught == SIGHUP)) kill(child, passed_on = caught);
  errno = saved;
}

/*
 * A shell that is signalled leaves its current step running, which could write over what is about to be restored. Such
 * orphans are our children now, so their IDs are safe to signal. A daemon has left the process group, and is spared.
 */
static void end_orphans(int with) {
  pid_t told[MAX_ORPHANS], orphan, ended;
  size_t count = 0;
  for (int pause = 0; pause < PAUSES; pause++) {
    while ((ended = waitpid(0, NULL, WNOHANG)) > 0) continue;
    if (ended < 0) return;
    FILE *children = fopen("/proc/thread-self/children", "re");
    while (children && count < MAX_ORPHANS && fscanf(children, "%d", &orphan) == 1) {
      size_t at = 0;
      while (at < count && told[at] != orphan) at++;
      if (at == count && getpgid(orphan) == getpgrp()) kill(told[count++] = orphan, with);
    }
    if (children) fclose(children);
    usleep(PAUSE_MICROSECONDS);
  }
}

/* Takes the words, each followed by a NUL. Gives the ID of a child that waits for `finishCommand`. */
WRAP(holdCommand) {
  size_t length, count = 0;
  int ends[2];
  sigset_t all, before;
  char *bytes = take_array(&a, napi_uint8_array, 2, &length);
  int output_to_errors = take_int(&a);
  mode_t mask = (mode_t)take_int(&a);
  if (!a.valid || bytes[length - 1] != '\0' || child != 0) return reject(&a);
  char **words = calloc(length + 1, sizeof *words);
  if (!words || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) {
    free(words);
    return number(&a, -1);
  }
  for (size_t at = 0; at < length; at += strlen(bytes + at) + 1) words[count++] = bytes + at;
  /* No handler of mothball's may run in the child. */
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, &before);
  pid_t pid = fork();
  if (pid == 0) {
    close(ends[1]);
    become_command(words, ends[0], output_to_errors, mask);
  }
  napi_value result = number(&a, pid);
  free(words);
  close(ends[0]);
  if (pid < 0) close(ends[1]);
  if (pid > 0) {
    const int passed[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};
    struct sigaction action = {.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO | SA_RESTART};
    child = pid;
    gate = ends[1];
    for (size_t i = 0; i < sizeof passed / sizeof *passed; i++) sigaction(passed[i], &action, NULL);
  }
  sigprocmask(SIG_SETMASK, &before, NULL);
  return result;
}

/* Lets the child run, or end without running, and waits. Gives its exit status, or 256 and the signal that ended it. */
WRAP(finishCommand) {
  siginfo_t end = {0};
  int go = take_int(&a);
  pid_t pid = child;
  if (!a.valid || pid == 0) return reject(&a);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  if (go) send(gate, "1", 1, MSG_NOSIGNAL);
  close(gate);
  /* Until it is reaped its ID cannot be another process's, so no signal is passed to the wrong one. */
  int waited;
  while ((waited = waitid(P_ALL, 0, &end, WEXITED | WNOWAIT)) < 0 ? errno == EINTR : end.si_pid != pid)
    if (waited == 0) waitpid(end.si_pid, NULL, WNOHANG);
  napi_value result = number(&a, waited < 0 ? -1 : end.si_status + (end.si_code == CLD_EXITED ? 0 : 256));
  child = 0;
  waitpid(pid, NULL, WNOHANG);
  if (passed_on && (end.si_code != CLD_EXITED || end.si_status != 0)) end_orphans(passed_on);
  prctl(PR_SET_CHILD_SUBREAPER, 0);
  return result;
}

/* One datagram to the system log. It does not wait: a log that is stuck must not hold up a restore. */
WRAP(sendToLog) {
  size_t length;
  struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = "/dev/log"};
  void *line = take_array(&a, napi_uint8_array, 1, &length);
  if (!a.valid) return reject(&a);
  int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (fd < 0) return number(&a, -1);
  napi_value result = number(&a, sendto(fd, line, length, MSG_NOSIGNAL, (struct sockaddr *)&address, sizeof address));
  close(fd);
  return result;
}

bool define_command(napi_env env, napi_value exports) {
  const napi_property_descriptor properties[] = {FUNCTION(holdCommand), FUNCTION(finishCommand), FUNCTION(sendToLog)};
  return DEFINE(properties);
}
