/*
 * The system calls that Node lacks, one function each. No policy and no retries live here.
 *
 * A failed call returns -errno. Wrong arguments throw a TypeError before any call is made.
 * Names arrive as strings of one byte a character and must be a single component, so nothing
 * below the root's descriptor can be handed a slash. Where a name may be null, null means the
 * descriptor itself. Every descriptor is opened close-on-exec.
 */
#define _GNU_SOURCE
#define NAPI_VERSION 8
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <node_api.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { MAX_ARGUMENTS = 5, STAT_FIELDS = 10 };
/* Absent from the headers of older C libraries; the kernel's layout is fixed. */
enum { WANT_MOUNT_ID = 0x1000, MOUNT_ID_OFFSET = 0x90 };

/* Arguments are taken in order. A bad one clears `valid`, which is checked once, before the call. */
typedef struct {
  napi_env env;
  napi_value values[MAX_ARGUMENTS];
  size_t next;
  bool valid;
} Arguments;

typedef char Name[NAME_MAX + 1];
typedef char Path[PATH_MAX];

static Arguments begin(napi_env env, napi_callback_info info) {
  Arguments a = {.env = env};
  size_t count = MAX_ARGUMENTS;
  a.valid = napi_get_cb_info(env, info, &count, a.values, NULL, NULL) == napi_ok;
  return a;
}

static double take_integer(Arguments *a, double least, double most) {
  double value = 0;
  if (a->valid && napi_get_value_double(a->env, a->values[a->next++], &value) == napi_ok && value >= least &&
      value <= most && value == (double)(long long)value)
    return value;
  a->valid = false;
  return 0;
}

/* Never negative, so AT_FDCWD cannot be passed as a descriptor. */
static int take_int(Arguments *a) { return (int)take_integer(a, 0, INT_MAX); }

static void take_bytes(Arguments *a, char *out, size_t size) {
  char16_t wide[PATH_MAX + 1];
  size_t length = 0;
  out[0] = '\0';
  if (!a->valid || napi_get_value_string_utf16(a->env, a->values[a->next++], wide, size + 1, &length) != napi_ok ||
      length == 0 || length >= size) {
    a->valid = false;
    return;
  }
  for (size_t i = 0; i < length; i++) {
    if (wide[i] == 0 || wide[i] > 0xff) a->valid = false;
    out[i] = (char)wide[i];
  }
  out[length] = '\0';
}

static void take_name(Arguments *a, Name out) {
  take_bytes(a, out, sizeof(Name));
  if (strchr(out, '/') || !strcmp(out, ".") || !strcmp(out, "..")) a->valid = false;
}

/* Leaves `out` empty for null. */
static void take_optional_name(Arguments *a, Name out) {
  napi_valuetype type = napi_undefined;
  if (a->valid && napi_typeof(a->env, a->values[a->next], &type) == napi_ok && type == napi_null) {
    a->next++;
    out[0] = '\0';
  } else {
    take_name(a, out);
  }
}

static void *take_array(Arguments *a, napi_typedarray_type wanted, size_t least, size_t *length) {
  napi_typedarray_type type = napi_int8_array;
  void *data = NULL;
  *length = 0;
  if (!a->valid || napi_get_typedarray_info(a->env, a->values[a->next++], &type, length, &data, NULL, NULL) != napi_ok ||
      type != wanted || *length < least)
    a->valid = false;
  return data;
}

static napi_value reject(Arguments *a) {
  napi_throw_type_error(a->env, NULL, "bad argument to a system call wrapper");
  return NULL;
}

static napi_value number(Arguments *a, long result) {
  napi_value value = NULL;
  napi_create_int64(a->env, result < 0 ? -errno : result, &value);
  return value;
}

static napi_value text(Arguments *a, const char *bytes, long length) {
  napi_value value = NULL;
  if (length < 0) return number(a, -1);
  napi_create_string_latin1(a->env, length ? bytes : "", (size_t)length, &value);
  return value;
}

#define WRAP(name) static napi_value wrap_##name(napi_env env, napi_callback_info info)
#define RETURN(call) return a.valid ? number(&a, (call)) : reject(&a)

WRAP(openRoot) {
  Arguments a = begin(env, info);
  Path path;
  take_bytes(&a, path, sizeof path);
  RETURN(open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

WRAP(open) {
  Arguments a = begin(env, info);
  Name name;
  int directory = take_int(&a);
  take_optional_name(&a, name);
  int flags = take_int(&a);
  RETURN(openat(directory, name[0] ? name : ".", flags | O_NOFOLLOW | O_CLOEXEC | O_NOCTTY, 0600));
}

WRAP(close) {
  Arguments a = begin(env, info);
  int fd = take_int(&a);
  RETURN(close(fd));
}

WRAP(stat) {
  Arguments a = begin(env, info);
  Name name;
  size_t length;
  struct statx s;
  int directory = take_int(&a);
  take_optional_name(&a, name);
  double *out = take_array(&a, napi_float64_array, STAT_FIELDS, &length);
  if (!a.valid) return reject(&a);
  int flags = AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | (name[0] ? 0 : AT_EMPTY_PATH);
  if (statx(directory, name, flags, STATX_BASIC_STATS | WANT_MOUNT_ID, &s) < 0) return number(&a, -1);
  unsigned long long mount = 0;
  memcpy(&mount, (const char *)&s + MOUNT_ID_OFFSET, sizeof mount);
  out[0] = s.stx_mode;
  out[1] = s.stx_uid;
  out[2] = s.stx_gid;
  out[3] = (double)s.stx_size;
  out[4] = (double)s.stx_mtime.tv_sec;
  out[5] = s.stx_mtime.tv_nsec;
  out[6] = (double)makedev(s.stx_dev_major, s.stx_dev_minor);
  out[7] = (double)s.stx_ino;
  out[8] = s.stx_mask & WANT_MOUNT_ID ? (double)mount : -1;
  out[9] = (s.stx_attributes & (STATX_ATTR_IMMUTABLE | STATX_ATTR_APPEND)) != 0;
  return number(&a, 0);
}

/* The names in a directory, each followed by a slash. It opens its own descriptor, so no offset is shared. */
WRAP(list) {
  Arguments a = begin(env, info);
  Name name;
  int directory = take_int(&a);
  take_optional_name(&a, name);
  if (!a.valid) return reject(&a);
  int fd = openat(directory, name[0] ? name : ".", O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  if (fd < 0) return number(&a, -1);
  _Alignas(struct dirent64) char records[32768];
  char *names = NULL;
  size_t used = 0;
  long got;
  while ((got = syscall(SYS_getdents64, fd, records, sizeof records)) > 0) {
    /* A record is longer than its name and a slash. */
    char *grown = realloc(names, used + (size_t)got);
    if (!grown) {
      got = -1;
      break;
    }
    names = grown;
    for (long at = 0; at < got;) {
      unsigned short size;
      const char *entry = records + at + offsetof(struct dirent64, d_name);
      memcpy(&size, records + at + offsetof(struct dirent64, d_reclen), sizeof size);
      at += size;
      if (!strcmp(entry, ".") || !strcmp(entry, "..")) continue;
      size_t length = strlen(entry);
      memcpy(names + used, entry, length);
      used += length;
      names[used++] = '/';
    }
  }
  napi_value result = text(&a, names, got < 0 ? -1 : (long)used);
  free(names);
  close(fd);
  return result;
}

WRAP(readLink) {
  Arguments a = begin(env, info);
  Name name;
  Path target;
  int directory = take_int(&a);
  take_optional_name(&a, name);
  return a.valid ? text(&a, target, readlinkat(directory, name, target, sizeof target)) : reject(&a);
}

WRAP(read) {
  Arguments a = begin(env, info);
  size_t length;
  int fd = take_int(&a);
  void *data = take_array(&a, napi_uint8_array, 0, &length);
  RETURN(read(fd, data, length));
}

WRAP(write) {
  Arguments a = begin(env, info);
  size_t length;
  int fd = take_int(&a);
  void *data = take_array(&a, napi_uint8_array, 1, &length);
  RETURN(write(fd, data, length));
}

WRAP(sync) {
  Arguments a = begin(env, info);
  int fd = take_int(&a);
  RETURN(fsync(fd));
}

WRAP(makeDirectory) {
  Arguments a = begin(env, info);
  Name name;
  int directory = take_int(&a);
  take_name(&a, name);
  int mode = take_int(&a);
  RETURN(mkdirat(directory, name, (mode_t)mode));
}

WRAP(makeSymlink) {
  Arguments a = begin(env, info);
  Name name;
  Path target;
  int directory = take_int(&a);
  take_name(&a, name);
  take_bytes(&a, target, sizeof target);
  RETURN(symlinkat(target, directory, name));
}

typedef struct {
  int from, to;
  Name from_name, to_name;
} Move;

static void take_move(Arguments *a, Move *m) {
  m->from = take_int(a);
  take_name(a, m->from_name);
  m->to = take_int(a);
  take_name(a, m->to_name);
}

WRAP(link) {
  Arguments a = begin(env, info);
  Move m;
  take_move(&a, &m);
  RETURN(linkat(m.from, m.from_name, m.to, m.to_name, 0));
}

WRAP(rename) {
  Arguments a = begin(env, info);
  Move m;
  take_move(&a, &m);
  RETURN(syscall(SYS_renameat2, m.from, m.from_name, m.to, m.to_name, RENAME_NOREPLACE));
}

WRAP(renameOver) {
  Arguments a = begin(env, info);
  Move m;
  take_move(&a, &m);
  RETURN(renameat(m.from, m.from_name, m.to, m.to_name));
}

WRAP(remove) {
  Arguments a = begin(env, info);
  Name name;
  int directory = take_int(&a);
  take_name(&a, name);
  int is_directory = take_int(&a);
  RETURN(unlinkat(directory, name, is_directory ? AT_REMOVEDIR : 0));
}

WRAP(setOwner) {
  Arguments a = begin(env, info);
  Name name;
  int directory = take_int(&a);
  take_optional_name(&a, name);
  uid_t uid = (uid_t)take_integer(&a, 0, UINT_MAX);
  gid_t gid = (gid_t)take_integer(&a, 0, UINT_MAX);
  RETURN(name[0] ? fchownat(directory, name, uid, gid, AT_SYMLINK_NOFOLLOW) : fchown(directory, uid, gid));
}

WRAP(setMode) {
  Arguments a = begin(env, info);
  int fd = take_int(&a);
  int mode = take_int(&a);
  RETURN(fchmod(fd, (mode_t)mode));
}

WRAP(setMtime) {
  Arguments a = begin(env, info);
  Name name;
  struct timespec times[2] = {{.tv_nsec = UTIME_OMIT}, {0}};
  int directory = take_int(&a);
  take_optional_name(&a, name);
  times[1].tv_sec = (time_t)take_integer(&a, -0x1p53, 0x1p53);
  times[1].tv_nsec = (long)take_integer(&a, 0, 999999999);
  RETURN(name[0] ? utimensat(directory, name, times, AT_SYMLINK_NOFOLLOW) : futimens(directory, times));
}

/* The names of a file's extended attributes, each followed by a NUL. */
WRAP(listAttributes) {
  Arguments a = begin(env, info);
  char names[XATTR_LIST_MAX];
  int fd = take_int(&a);
  return a.valid ? text(&a, names, flistxattr(fd, names, sizeof names)) : reject(&a);
}

WRAP(getAttribute) {
  Arguments a = begin(env, info);
  Name name;
  char value[XATTR_SIZE_MAX];
  int fd = take_int(&a);
  take_bytes(&a, name, sizeof name);
  return a.valid ? text(&a, value, fgetxattr(fd, name, value, sizeof value)) : reject(&a);
}

WRAP(setAttribute) {
  Arguments a = begin(env, info);
  Name name;
  size_t length;
  int fd = take_int(&a);
  take_bytes(&a, name, sizeof name);
  void *value = take_array(&a, napi_uint8_array, 0, &length);
  RETURN(fsetxattr(fd, name, value, length, 0));
}

WRAP(lock) {
  Arguments a = begin(env, info);
  int fd = take_int(&a);
  int exclusive = take_int(&a);
  RETURN(flock(fd, (exclusive ? LOCK_EX : LOCK_SH) | LOCK_NB));
}

WRAP(checkWritable) {
  Arguments a = begin(env, info);
  int directory = take_int(&a);
  RETURN(faccessat(directory, ".", W_OK | X_OK, 0));
}

WRAP(freeBytes) {
  Arguments a = begin(env, info);
  struct statvfs s;
  int fd = take_int(&a);
  RETURN(fstatvfs(fd, &s) < 0 ? -1 : (long)(s.f_bavail * s.f_frsize));
}

/* Not a system call: the OpenSSL inside Node, which exports these for addons. See src/base/digest.ts. */
extern void *EVP_MD_fetch(void *library, const char *algorithm, const char *properties);
extern int EVP_Digest(const void *data, size_t size, unsigned char *digest, unsigned *length, const void *type, void *engine);

WRAP(sha256) {
  static _Thread_local const void *algorithm;
  Arguments a = begin(env, info);
  size_t length;
  unsigned char digest[32];
  char hex[2 * sizeof digest];
  void *data = take_array(&a, napi_uint8_array, 0, &length);
  if (!a.valid) return reject(&a);
  if (!algorithm) algorithm = EVP_MD_fetch(NULL, "SHA256", NULL);
  if (!algorithm || !EVP_Digest(data, length, digest, NULL, algorithm, NULL)) {
    napi_throw_error(env, NULL, "OpenSSL has no SHA-256");
    return NULL;
  }
  for (size_t i = 0; i < sizeof hex; i++) hex[i] = "0123456789abcdef"[digest[i / 2] >> (i % 2 ? 0 : 4) & 15];
  return text(&a, hex, sizeof hex);
}

WRAP(random) {
  Arguments a = begin(env, info);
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
  Arguments a = begin(env, info);
  struct sigaction action = {.sa_handler = remember, .sa_flags = SA_RESTART};
  int signal_number = take_int(&a);
  RETURN(sigaction(signal_number, &action, NULL));
}

WRAP(caughtSignal) {
  Arguments a = begin(env, info);
  RETURN(caught);
}

static napi_value constant(napi_env env, int value) {
  napi_value result = NULL;
  napi_create_int32(env, value, &result);
  return result;
}

#define FUNCTION(name) {#name, NULL, wrap_##name, NULL, NULL, NULL, napi_enumerable, NULL}
#define CONSTANT(name) {#name, NULL, NULL, NULL, NULL, constant(env, name), napi_enumerable, NULL}

NAPI_MODULE_INIT() {
  const napi_property_descriptor properties[] = {
      FUNCTION(openRoot),      FUNCTION(open),         FUNCTION(close),         FUNCTION(stat),
      FUNCTION(list),          FUNCTION(readLink),     FUNCTION(read),          FUNCTION(write),
      FUNCTION(sync),          FUNCTION(makeDirectory), FUNCTION(makeSymlink),  FUNCTION(link),
      FUNCTION(rename),        FUNCTION(renameOver),   FUNCTION(remove),        FUNCTION(setOwner),
      FUNCTION(setMode),       FUNCTION(setMtime),     FUNCTION(listAttributes), FUNCTION(getAttribute),
      FUNCTION(setAttribute),  FUNCTION(lock),         FUNCTION(checkWritable), FUNCTION(freeBytes),
      FUNCTION(catchSignal),   FUNCTION(caughtSignal), FUNCTION(sha256),        FUNCTION(random),
      CONSTANT(O_PATH),
  };
  return napi_define_properties(env, exports, sizeof properties / sizeof *properties, properties) == napi_ok ? exports
                                                                                                             : NULL;
}
