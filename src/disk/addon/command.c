/* The COMMAND of `run`: a child that has the caller's streams, terminal and environment. Node's own spawn cannot hold it back. */
#include "wrap.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

/* Shells and debconf hand down descriptors below this. */
enum { INHERITED = 256 };

static volatile sig_atomic_t child;
static int gate = -1;

/* Not fstat, which is a symbol only from glibc 2.33 on. */
static bool describe(int fd, struct statx *s) { return statx(fd, "", AT_EMPTY_PATH, STATX_TYPE | STATX_INO, s) == 0; }

/*
 * Node marks what it inherited close-on-exec. Its own are event descriptors, and pipes that it has both ends of. Ours follow no
 * link, or are the witness's socket.
 */
static bool was_inherited(int fd) {
  struct statx s, other;
  int flags = fcntl(fd, F_GETFL);
  if (flags < 0 || flags & (O_NOFOLLOW | O_DIRECTORY) || !describe(fd, &s) || !(s.stx_mode & S_IFMT)) return false;
  int family = 0;
  socklen_t length = sizeof family;
  if (getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &family, &length) == 0 && family == AF_NETLINK) return false;
  for (int peer = 3; S_ISFIFO(s.stx_mode) && peer < INHERITED; peer++) {
    bool same = describe(peer, &other) && other.stx_dev_major == s.stx_dev_major &&
                other.stx_dev_minor == s.stx_dev_minor && other.stx_ino == s.stx_ino;
    if (same && (fcntl(peer, F_GETFL) & O_ACCMODE) != (flags & O_ACCMODE)) return false;
  }
  return true;
}

/* Puts a relay before a pipe or a socket. Once the reader is gone it throws the rest away, so that no write meets SIGPIPE. */
static void outlast_reader(int fd) {
  struct statx s;
  int ends[2];
  if (!describe(fd, &s) || !(S_ISFIFO(s.stx_mode) || S_ISSOCK(s.stx_mode)) || pipe2(ends, O_CLOEXEC) < 0) return;
  pid_t between = fork();
  if (between == 0) {
    /* A grandchild, so that COMMAND has no child that it does not know of. */
    pid_t relay = fork();
    if (relay == 0 && dup2(ends[0], 0) == 0 && dup2(fd, 1) == 1)
      execl("/bin/sh", "sh", "-c", "trap '' PIPE; cat 2>/dev/null || exec cat >/dev/null", (char *)NULL);
    _exit(relay <= 0);
  }
  int status = -1;
  while (between > 0 && waitpid(between, &status, 0) < 0 && errno == EINTR) continue;
  if (status == 0) dup2(ends[1], fd);
  close(ends[0]);
  close(ends[1]);
}

static _Noreturn void become_command(char **words, int held, int output_to_errors, int outlasts_reader, mode_t mask) {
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
  for (int fd = output_to_errors ? 2 : 1; outlasts_reader && fd <= 2; fd++) outlast_reader(fd);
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
  if (child > 0 && (origin->si_code != SI_KERNEL || caught == SIGHUP)) kill(child, caught);
  if (caught != SIGUSR2 && caught != SIGALRM) remember_signal(caught);
  errno = saved;
}

/* Takes the words, each followed by a NUL. Gives the ID of a child that waits for `finishCommand`. */
WRAP(holdCommand) {
  size_t length, count = 0;
  int ends[2];
  sigset_t all, before;
  char *bytes = take_array(&a, napi_uint8_array, 2, &length);
  int output_to_errors = take_int(&a);
  int outlasts_reader = take_int(&a);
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
    become_command(words, ends[0], output_to_errors, outlasts_reader, mask);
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

/*
 * Lets the child run, or end without running, and waits. Gives its exit status, or 256 and the signal that ended it.
 * From now on, whatever it leaves running becomes our child.
 */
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
  return result;
}

/*
 * What has become of a child: 0 if it had ended, and is now reaped; 1 if it runs in our session; 2 if it has left that.
 * With the ID 0 it only asks whether there is any child. -ECHILD if there is none.
 */
WRAP(askChild) {
  siginfo_t end = {0};
  pid_t pid = (pid_t)take_integer(&a, 0, INT_MAX);
  if (!a.valid) return reject(&a);
  if (waitid(pid ? P_PID : P_ALL, (id_t)pid, &end, WEXITED | WNOHANG | (pid ? 0 : WNOWAIT)) < 0) return number(&a, -1);
  return number(&a, end.si_pid != 0 ? 0 : getsid(pid) == getsid(0) ? 1 : 2);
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
  const napi_property_descriptor properties[] = {FUNCTION(holdCommand), FUNCTION(finishCommand), FUNCTION(askChild),
                                                 FUNCTION(sendToLog)};
  return DEFINE(properties);
}
