#include "wrap.h"

NAPI_MODULE_INIT() {
  return define_files(env, exports) && define_process(env, exports) && define_command(env, exports) ? exports : NULL;
}
