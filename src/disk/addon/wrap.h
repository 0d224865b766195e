/*
 * What every function of the addon shares. No policy and no retries live in any of them.
 *
 * A failed call returns -errno. Wrong arguments throw a TypeError before any call is made.
 * Names arrive as strings of one byte a character and must be a single component, so nothing
 * below the root's descriptor can be handed a slash. Where a name may be null, null means the
 * descriptor itself.
 */
#define _GNU_SOURCE
#define NAPI_VERSION 8
#include <errno.h>
#include <limits.h>
#include <node_api.h>
#include <stdbool.h>
#include <string.h>

enum { MAX_ARGUMENTS = 5 };

/* Arguments are taken in order. A bad one clears `valid`, which is checked once, before the call. */
typedef struct {
  napi_env env;
  napi_value values[MAX_ARGUMENTS];
  size_t next;
  bool valid;
} Arguments;

typedef char Name[NAME_MAX + 1];
typedef char Path[PATH_MAX];

static inline Arguments begin(napi_env env, napi_callback_info info) {
  Arguments a = {.env = env};
  size_t count = MAX_ARGUMENTS;
  a.valid = napi_get_cb_info(env, info, &count, a.values, NULL, NULL) == napi_ok;
  return a;
}

static inline double take_integer(Arguments *a, double least, double most) {
  double value = 0;
  if (a->valid && napi_get_value_double(a->env, a->values[a->next++], &value) == napi_ok && value >= least &&
      value <= most && value == (double)(long long)value)
    return value;
  a->valid = false;
  return 0;
}

/* Never negative, so AT_FDCWD cannot be passed as a descriptor. */
static inline int take_int(Arguments *a) { return (int)take_integer(a, 0, INT_MAX); }

static inline void take_bytes(Arguments *a, char *out, size_t size) {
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

static inline void take_name(Arguments *a, Name out) {
  take_bytes(a, out, sizeof(Name));
  if (strchr(out, '/') || !strcmp(out, ".") || !strcmp(out, "..")) a->valid = false;
}

/* Leaves `out` empty for null. */
static inline void take_optional_name(Arguments *a, Name out) {
  napi_valuetype type = napi_undefined;
  if (a->valid && napi_typeof(a->env, a->values[a->next], &type) == napi_ok && type == napi_null) {
    a->next++;
    out[0] = '\0';
  } else {
    take_name(a, out);
  }
}

static inline void *take_array(Arguments *a, napi_typedarray_type wanted, size_t least, size_t *length) {
  napi_typedarray_type type = napi_int8_array;
  void *data = NULL;
  *length = 0;
  if (!a->valid || napi_get_typedarray_info(a->env, a->values[a->next++], &type, length, &data, NULL, NULL) != napi_ok ||
      type != wanted || *length < least)
    a->valid = false;
  return data;
}

static inline napi_value reject(Arguments *a) {
  napi_throw_type_error(a->env, NULL, "bad argument to a system call wrapper");
  return NULL;
}

static inline napi_value number(Arguments *a, long result) {
  napi_value value = NULL;
  napi_create_int64(a->env, result < 0 ? -errno : result, &value);
  return value;
}

static inline napi_value text(Arguments *a, const char *bytes, long length) {
  napi_value value = NULL;
  if (length < 0) return number(a, -1);
  napi_create_string_latin1(a->env, length ? bytes : "", (size_t)length, &value);
  return value;
}

/* Defines a function whose body has its arguments in `a`. */
#define WRAP(name)                                                                                               \
  static napi_value body_##name(Arguments a);                                                                    \
  static napi_value wrap_##name(napi_env env, napi_callback_info info) { return body_##name(begin(env, info)); } \
  static napi_value body_##name(Arguments a)
#define RETURN(call) return a.valid ? number(&a, (call)) : reject(&a)
#define FUNCTION(name) {#name, NULL, wrap_##name, NULL, NULL, NULL, napi_enumerable, NULL}
#define DEFINE(properties) (napi_define_properties(env, exports, sizeof properties / sizeof *properties, properties) == napi_ok)

/* Notes that a signal came, for `caughtSignal`. */
void remember_signal(int signal_number);

bool define_files(napi_env env, napi_value exports);
bool define_process(napi_env env, napi_value exports);
bool define_command(napi_env env, napi_value exports);
bool define_writers(napi_env env, napi_value exports);
bool define_witness(napi_env env, napi_value exports);
