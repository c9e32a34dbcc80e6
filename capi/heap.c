#define _GNU_SOURCE
#include "heap.h"

#include <stdint.h>
#include <stdlib.h>

#ifdef __GLIBC__
#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MB = 1 << 20, BLOCK_SIZE = 2 * MB, BLOCKS = 9 };

// Touches each block and hands it back to the heap that it came from.
static void* fault_in(void* list) {
  char** blocks = list;
  for (int i = 0; i < BLOCKS; i++) {
    volatile char* block = blocks[i];
    for (size_t offset = 0; block && offset < BLOCK_SIZE; offset += getpagesize()) block[offset] = 0;
    free(blocks[i]);
  }
  free(blocks);
  return NULL;
}

// Left alone, the heap would grow by a system call and a fault for each page. Here it grows in
// a few steps, and another core takes the faults while the loader is still binding symbols.
void tfr_grow_heap(void) {
  // The values that glibc itself reaches once it has seen large blocks. They keep these in the heap.
  if (!mallopt(M_MMAP_THRESHOLD, 32 * MB) || !mallopt(M_TRIM_THRESHOLD, 64 * MB)) return;
  char** blocks = malloc(BLOCKS * sizeof *blocks);
  if (!blocks) return;
  for (int i = 0; i < BLOCKS; i++) blocks[i] = malloc(BLOCK_SIZE);
  void* first_page = (void*)((uintptr_t)blocks[0] / getpagesize() * getpagesize());
  if (first_page) madvise(first_page, BLOCKS * BLOCK_SIZE, MADV_HUGEPAGE);
  pthread_t thread;
  if (pthread_create(&thread, NULL, fault_in, blocks) == 0) {
    pthread_detach(thread);
  } else {
    fault_in(blocks);
  }
}

void tfr_trim_heap(void) { malloc_trim(0); }
#else
void tfr_grow_heap(void) {}
void tfr_trim_heap(void) {}
#endif
