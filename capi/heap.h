// Without glibc these do nothing.

// Readies the calling thread's heap for the 20 MB of small allocations that loading makes.
void tfr_grow_heap(void);

// Gives the heap's free pages back to the system.
void tfr_trim_heap(void);
