#include <dlfcn.h>
#include <string.h>

#include "tf.h"

struct tf_table tf_table;

char* tfr_load(const char* path) {
  void* library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
  if (!library) return strdup(dlerror());
  // dlsym also searches the library's dependencies, where some of these live.
#define TF_RESOLVE(result, name, parameters, arguments) \
  if (!(tf_table.name = dlsym(library, #name))) return strdup("it has no " #name);
  TF_FUNCTIONS(TF_RESOLVE)
  return NULL;
}
