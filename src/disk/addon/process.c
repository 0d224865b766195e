/* What the process needs besides files, where Node's own way is missing or takes milliseconds to load. */
#include "wrap.h"

#include <signal.h>
#include <sys/random.h>
#include <sys/syscall.h>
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

static void remember(int signal_number) {
  if (signal_number != SIGUSR1) caught = signal_number;
}

/* Replaces a signal's action with a note that it came. Node's own handlers only run between turns of its loop. */
WRAP(catchSignal) {
  struct sigaction action = {.sa_handler = remember, .sa_flags = SA_RESTART};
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

bool define_process(napi_env env, napi_value exports) {
  const napi_property_descriptor properties[] = {
      FUNCTION(sha256),       FUNCTION(random),     FUNCTION(catchSignal),
      FUNCTION(caughtSignal), FUNCTION(isTerminal), FUNCTION(exit),
  };
  return DEFINE(properties);
}
