// What makes loading TensorFlow cheaper. Without glibc these do nothing.

// Readies the calling thread's heap for the 20 MB of small allocations that loading makes.
void tfr_grow_heap(void);

// Lets go of the 13 MB of relocations in the library and its dependencies, which the loader reads only once.
void tfr_release_relocations(void* library);
