// Whole steps on tensors, each one cgo call.
#ifndef TFREPL_TENSOR_H
#define TFREPL_TENSOR_H

#include "tf.h"

enum { TFR_INLINE_RANK = 8 };

typedef struct {
  int dtype, rank;
  int64_t dims[TFR_INLINE_RANK];
  void* data;
  size_t size;
} tfr_layout;

typedef struct {
  const char* data;
  size_t size;
} tfr_span;

TF_Tensor* tfr_copy_tensor(int dtype, const int64_t* dims, int rank, const void* data, size_t size);
// Lends data to TensorFlow, which hands loan to tfrEndLoan when it is done with it.
TF_Tensor* tfr_lend_tensor(int dtype, const int64_t* dims, int rank, void* data, size_t size, uintptr_t loan);
// Copies count strings that lie end to end in text.
TF_Tensor* tfr_string_tensor(const int64_t* dims, int rank, const char* text, const size_t* sizes, size_t count);
tfr_layout tfr_describe(TF_Tensor* tensor);
void tfr_locate_strings(const TF_TString* strings, tfr_span* spans, size_t count);

#endif
