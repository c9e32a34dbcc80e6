#define _GNU_SOURCE
#include <dlfcn.h>
#include <string.h>

#include "tf.h"

#ifdef __GLIBC__
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

// The loader has read the library's 11 MB of relocations, and nothing will read them again.
static void release_relocations(void* library) {
  struct link_map* map;
  if (dlinfo(library, RTLD_DI_LINKMAP, &map)) return;
  uintptr_t start = 0, size = 0, page = getpagesize();
  for (ElfW(Dyn)* entry = map->l_ld; entry->d_tag != DT_NULL; entry++) {
    if (entry->d_tag == DT_RELA) start = entry->d_un.d_ptr;
    if (entry->d_tag == DT_RELASZ) size = entry->d_un.d_val;
  }
  if (start < map->l_addr || size < 2 * page) return;
  uintptr_t first = (start + page - 1) / page * page, end = (start + size) / page * page;
  madvise((void*)first, end - first, MADV_DONTNEED);
}
#else
static void release_relocations(void* library) {}
#endif

struct tf_table tf_table;

char* tfr_load(const char* path) {
  void* library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
  if (!library) return strdup(dlerror());
  release_relocations(library);
  // dlsym also searches the library's dependencies, where some of these live.
#define TF_RESOLVE(result, name, parameters, arguments) \
  if (!(tf_table.name = dlsym(library, #name))) return strdup("it has no " #name);
  TF_FUNCTIONS(TF_RESOLVE)
  return NULL;
}
