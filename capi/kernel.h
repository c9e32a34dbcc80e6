// Ops whose kernels are written in Go.
#ifndef TFREPL_KERNEL_H
#define TFREPL_KERNEL_H

#include "tensor.h"

enum { TFR_MAX_KERNEL_INPUTS = 16 };

void tfr_register_op(const char* name, TF_Status* status);
// Gives the memory of a kernel's result, unless it sets the status.
void* tfr_allocate_result(TF_OpKernelContext* context, const int64_t* dims, int rank, size_t size, TF_Status* status);

#endif
