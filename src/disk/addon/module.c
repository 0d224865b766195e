#include "wrap.h"

NAPI_MODULE_INIT() {
  bool defined = define_files(env, exports) && define_process(env, exports) && define_command(env, exports) &&
                 define_writers(env, exports) && define_witness(env, exports);
  return defined ? exports : NULL;
}
