#define _GNU_SOURCE
#include "startup.h"

#include <stdint.h>
#include <stdlib.h>

#ifdef __GLIBC__
#include <dlfcn.h>
#include <link.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MB = 1 << 20, HEAP_SIZE = 18 * MB, STEP = 2 * MB };

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

// Advice changes no byte, so it is safe on memory that is malloc's again.
static void* fault_in(void* heap) {
  for (size_t offset = 0; offset < HEAP_SIZE; offset += STEP) madvise((char*)heap + offset, STEP, MADV_POPULATE_WRITE);
  return NULL;
}

// Left alone, the heap would grow by a system call and a fault for each page. Here it grows
// once, and another core takes the faults while the loader is still binding symbols.
void tfr_grow_heap(void) {
  // The values that glibc itself reaches once it has seen large blocks. They keep this one in the heap.
  if (!mallopt(M_MMAP_THRESHOLD, 32 * MB) || !mallopt(M_TRIM_THRESHOLD, 64 * MB)) return;
  void* block = malloc(HEAP_SIZE);
  if (!block) return;
  void* heap = (void*)((uintptr_t)block / getpagesize() * getpagesize());
  madvise(heap, HEAP_SIZE, MADV_HUGEPAGE);
  free(block);
  pthread_t thread;
  if (pthread_create(&thread, NULL, fault_in, heap) == 0) pthread_detach(thread);
}

static void release_relocations(struct link_map* map) {
  uintptr_t start = 0, size = 0, page = getpagesize();
  for (ElfW(Dyn)* entry = map->l_ld; entry->d_tag != DT_NULL; entry++) {
    if (entry->d_tag == DT_RELA) start = entry->d_un.d_ptr;
    if (entry->d_tag == DT_RELASZ) size = entry->d_un.d_val;
  }
  if (start < map->l_addr || size < 2 * page) return;
  uintptr_t first = (start + page - 1) / page * page, end = (start + size) / page * page;
  madvise((void*)first, end - first, MADV_DONTNEED);
}

void tfr_release_relocations(void* library) {
  struct link_map* map;
  if (dlinfo(library, RTLD_DI_LINKMAP, &map)) return;
  for (; map; map = map->l_next) release_relocations(map);  // its dependencies follow it
}
#else
void tfr_grow_heap(void) {}
void tfr_release_relocations(void* library) {}
#endif
