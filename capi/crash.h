#include <stdbool.h>
#include <stdint.h>

typedef struct {
  int32_t signal;
  uint32_t owner;  // of the thread, which now waits for ever; 0 if the process cannot go on
} tfr_fault;

// Makes a fatal signal write a tfr_fault to the descriptor: from an owned thread, an abort or a division by
// zero, and with all set, any from C code. After one that has no owner, the reader must end the process.
void tfr_catch_faults(int descriptor, bool all);

// Marks the calling thread, and the threads that it makes, as working for an owner, or with 0 for none.
void tfr_set_owner(uint32_t owner);
