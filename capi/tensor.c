#include "tensor.h"

#include <string.h>

#include "_cgo_export.h"

enum { TF_STRING = 7, ALIGNMENT = 64 };

TF_Tensor* tfr_copy_tensor(int dtype, const int64_t* dims, int rank, const void* data, size_t size) {
  TF_Tensor* tensor = TF_AllocateTensor(dtype, dims, rank, size);
  if (tensor && size) memcpy(TF_TensorData(tensor), data, size);
  return tensor;
}

static void end_loan(void* data, size_t size, void* loan) { tfrEndLoan((uintptr_t)loan); }

TF_Tensor* tfr_lend_tensor(int dtype, const int64_t* dims, int rank, void* data, size_t size, uintptr_t loan) {
  return TF_NewTensor(dtype, dims, rank, data, size, end_loan, (void*)loan);
}

// TF_AllocateTensor would free the headers and leak every string too long to fit in one.
static void free_strings(void* data, size_t size, void* unused) {
  TF_TString* strings = data;
  for (size_t i = 0; i < size / sizeof *strings; i++) TF_StringDealloc(&strings[i]);
  free(strings);
}

TF_Tensor* tfr_string_tensor(const int64_t* dims, int rank, const char* text, const size_t* sizes, size_t count) {
  TF_TString* strings;
  if (posix_memalign((void**)&strings, ALIGNMENT, (count + 1) * sizeof *strings)) return NULL;
  for (size_t i = 0; i < count; text += sizes[i++]) {
    TF_StringInit(&strings[i]);
    TF_StringCopy(&strings[i], text, sizes[i]);
  }
  return TF_NewTensor(TF_STRING, dims, rank, strings, count * sizeof *strings, free_strings, NULL);
}

tfr_layout tfr_describe(TF_Tensor* tensor) {
  tfr_layout layout = {.dtype = TF_TensorType(tensor), .rank = TF_NumDims(tensor), .size = TF_TensorByteSize(tensor)};
  if (layout.size) layout.data = TF_TensorData(tensor);
  for (int i = 0; i < layout.rank && i < TFR_INLINE_RANK; i++) layout.dims[i] = TF_Dim(tensor, i);
  return layout;
}

void tfr_locate_strings(const TF_TString* strings, tfr_span* spans, size_t count) {
  for (size_t i = 0; i < count; i++) {
    spans[i] = (tfr_span){TF_StringGetDataPointer(&strings[i]), TF_StringGetSize(&strings[i])};
  }
}
