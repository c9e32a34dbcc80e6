#include <dlfcn.h>
#include <string.h>

#include "heap.h"
#include "tf.h"

struct tf_table tf_table;

char* tfr_load(const char* path, int tunes_heap) {
  if (tunes_heap) tfr_grow_heap();
  void* library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
  if (!library) return strdup(dlerror());
  // dlsym also searches the library's dependencies, where some of these live.
#define TF_RESOLVE(result, name, parameters, arguments) \
  if (!(tf_table.name = dlsym(library, #name))) return strdup("it has no " #name);
  TF_FUNCTIONS(TF_RESOLVE)
  // The first graph fills the op registry, which belongs on this thread's heap too.
  TF_DeleteGraph(TF_NewGraph());
  return NULL;
}
