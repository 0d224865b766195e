/* What the process needs besides files, where Node's own way is missing or takes milliseconds to load. */
#include "wrap.h"

#include <fcntl.h>
#include <grp.h>
#include <linux/memfd.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* Not system calls: the OpenSSL inside Node, which exports these for addons. */
extern void *EVP_MD_fetch(void *library, const char *algorithm, const char *properties);
extern void *EVP_MD_CTX_new(void);
extern int EVP_DigestInit_ex(void *context, const void *algorithm, void *engine);
extern int EVP_DigestUpdate(void *context, const void *data, size_t size);
extern int EVP_DigestFinal_ex(void *context, unsigned char *digest, unsigned *length);

/* Of the first `used` bytes, in hexadecimal. */
WRAP(sha256) {
  static _Thread_local void *algorithm, *context;
  size_t length;
  unsigned char digest[32];
  char hex[2 * sizeof digest];
  void *data = take_array(&a, napi_uint8_array, 0, &length);
  size_t used = (size_t)take_integer(&a, 0, (double)length);
  if (!a.valid) return reject(&a);
  if (!algorithm) algorithm = EVP_MD_fetch(NULL, "SHA256", NULL);
  if (!context) context = EVP_MD_CTX_new();
  if (!algorithm || !context || !EVP_DigestInit_ex(context, algorithm, NULL) || !EVP_DigestUpdate(context, data, used) ||
      !EVP_DigestFinal_ex(context, digest, NULL)) {
    napi_throw_error(a.env, NULL, "OpenSSL has no SHA-256");
    return NULL;
  }
  for (size_t i = 0; i < sizeof digest; i++) {
    hex[2 * i] = "0123456789abcdef"[digest[i] >> 4];
    hex[2 * i + 1] = "0123456789abcdef"[digest[i] & 15];
  }
  return text(&a, hex, sizeof hex);
}

WRAP(random) {
  size_t length;
  void *data = take_array(&a, napi_uint8_array, 1, &length);
  RETURN(syscall(SYS_getrandom, data, length, GRND_NONBLOCK));
}

static volatile sig_atomic_t caught;

void remember_signal(int signal_number) {
  if (signal_number != SIGUSR1) caught = signal_number;
}

/* Replaces a signal's action with a note that it came. Node's own handlers only run between turns of its loop. */
WRAP(catchSignal) {
  struct sigaction action = {.sa_handler = remember_signal, .sa_flags = SA_RESTART};
  int signal_number = take_int(&a);
  RETURN(sigaction(signal_number, &action, NULL));
}

WRAP(caughtSignal) {
  RETURN(caught);
}

WRAP(isTerminal) {
  int fd = take_int(&a);
  RETURN(isatty(fd));
}

WRAP(exit) {
  int status = take_int(&a);
  if (a.valid) _exit(status);
  return reject(&a);
}

WRAP(memoryFile) {
  RETURN(syscall(SYS_memfd_create, "output", MFD_CLOEXEC));
}

WRAP(pipe) {
  size_t length;
  int *ends = take_array(&a, napi_int32_array, 2, &length);
  RETURN(pipe2(ends, O_CLOEXEC));
}

typedef struct {
  char **arguments, **environment;
  int stdout_fd, stderr_fd;
  rlim_t most_bytes;
  long uid, gid;
  pid_t parent;
} Launch;

/* Runs between a fork and the exec, with every signal blocked, and may share the parent's memory: system calls only. */
static _Noreturn void become(const Launch *launch) {
  struct sigaction standard = {.sa_handler = SIG_DFL};
  struct rlimit size = {launch->most_bytes, launch->most_bytes};
  sigset_t none;
  sigemptyset(&none);
  for (int signal_number = 1; signal_number < NSIG; signal_number++) sigaction(signal_number, &standard, NULL);
  /* This fails only where the caller's own limit is lower. */
  setrlimit(RLIMIT_FSIZE, &size);
  bool ready = setsid() >= 0 && chdir("/") == 0 && dup2(launch->stdout_fd, 1) >= 0 && dup2(launch->stderr_fd, 2) >= 0 &&
               dup2(launch->stderr_fd, 0) >= 0;
  if (ready && launch->uid >= 0)
    ready = setgroups(0, NULL) == 0 && setgid((gid_t)launch->gid) == 0 && setuid((uid_t)launch->uid) == 0;
  /* A request must not reach systemd after its sender was killed, when recovery may already be under way. */
  if (ready && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == launch->parent &&
      sigprocmask(SIG_SETMASK, &none, NULL) == 0)
    execve(launch->arguments[0], launch->arguments, launch->environment);
  _exit(127);
}

static pid_t start(const Launch *launch) {
  sigset_t all, before;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, &before);
  /* vfork copies no page tables. But a child of another user must neither share root's memory nor suspend its parent. */
  pid_t pid = launch->uid >= 0 ? fork() : vfork();
  if (pid == 0) become(launch);
  sigprocmask(SIG_SETMASK, &before, NULL);
  return pid;
}

/*
 * `strings` holds the arguments and then the environment, each ended by a NUL. `settings` holds the number
 * of arguments, the descriptors for standard output and error, and the most bytes that either may take.
 * The IDs are -1 to stay the same user.
 */
WRAP(spawn) {
  size_t length, fields, count = 0;
  char *strings = take_array(&a, napi_uint8_array, 1, &length);
  int32_t *settings = take_array(&a, napi_int32_array, 4, &fields);
  long uid = (long)take_integer(&a, -1, UINT_MAX - 1), gid = (long)take_integer(&a, -1, UINT_MAX - 1);
  if (!a.valid || strings[length - 1] != '\0') return reject(&a);
  for (size_t at = 0; at < length; at++) count += strings[at] == '\0';
  if (settings[0] < 1 || (size_t)settings[0] > count) return reject(&a);
  size_t arguments = (size_t)settings[0];
  char **list = calloc(count + 2, sizeof *list);
  if (!list) return number(&a, -1);
  for (size_t i = 0; i < count; strings += strlen(strings) + 1, i++) list[i + (i >= arguments)] = strings;
  Launch launch = {list, list + arguments + 1, settings[1], settings[2], (rlim_t)settings[3], uid, gid, getpid()};
  napi_value pid = number(&a, start(&launch));
  free(list);
  return pid;
}

/* The wait status, or -EAGAIN if the child still runs. It waits for at most that long, and may return sooner. */
WRAP(awaitChild) {
  pid_t pid = (pid_t)take_integer(&a, 1, INT_MAX);
  int milliseconds = take_int(&a), status = 0;
  if (!a.valid) return reject(&a);
  struct pollfd child = {.fd = (int)syscall(SYS_pidfd_open, pid, 0), .events = POLLIN};
  /* Without a pidfd, this is a short sleep. */
  poll(&child, 1, child.fd < 0 ? 1 : milliseconds);
  if (child.fd >= 0) close(child.fd);
  pid_t ended = waitpid(pid, &status, WNOHANG);
  if (ended == 0) errno = EAGAIN;
  return number(&a, ended > 0 ? status : -1);
}

/* A pidfd: it goes on naming this very process when its ID is reused. */
WRAP(openProcess) {
  int pid = take_int(&a);
  RETURN(syscall(SYS_pidfd_open, pid, 0));
}

WRAP(signalProcess) {
  int fd = take_int(&a), signal_number = take_int(&a);
  RETURN(syscall(SYS_pidfd_send_signal, fd, signal_number, NULL, 0));
}

bool define_process(napi_env env, napi_value exports) {
  const napi_property_descriptor properties[] = {
      FUNCTION(sha256),       FUNCTION(random),     FUNCTION(catchSignal),
      FUNCTION(caughtSignal), FUNCTION(isTerminal), FUNCTION(exit),
      FUNCTION(memoryFile), FUNCTION(pipe),   FUNCTION(spawn),      FUNCTION(awaitChild),
      FUNCTION(openProcess),  FUNCTION(signalProcess),
  };
  return DEFINE(properties);
}
