#include "kernel.h"

#include "_cgo_export.h"

enum { TF_FLOAT = 1, TF_INVALID_ARGUMENT = 3 };

static void* create(TF_OpKernelConstruction* construction) {
  TF_Status* status = TF_NewStatus();
  TF_Buffer* node = TF_OpKernelConstruction_GetNodeDef(construction, status);
  uintptr_t kernel = TF_GetCode(status) ? 0 : tfrNewKernel(node, status);
  if (TF_GetCode(status)) TF_OpKernelConstruction_Failure(construction, status);
  TF_DeleteStatus(status);
  return (void*)kernel;
}

static void compute(void* kernel, TF_OpKernelContext* context) {
  TF_Status* status = TF_NewStatus();
  tfr_layout inputs[TFR_MAX_KERNEL_INPUTS];
  int count = TF_NumInputs(context);
  if (count > TFR_MAX_KERNEL_INPUTS) TF_SetStatus(status, TF_INVALID_ARGUMENT, "too many inputs");
  for (int i = 0; i < count && !TF_GetCode(status); i++) {
    TF_Tensor* input;
    TF_GetInput(context, i, &input, status);
    if (TF_GetCode(status)) break;
    inputs[i] = tfr_describe(input);
    TF_DeleteTensor(input);  // the context keeps its memory
  }
  if (!TF_GetCode(status)) tfrRunKernel((uintptr_t)kernel, context, inputs, count, status);
  if (TF_GetCode(status)) TF_OpKernelContext_Failure(context, status);
  TF_DeleteStatus(status);
}

static void release(void* kernel) {
  if (kernel) tfrDeleteKernel((uintptr_t)kernel);
}

void tfr_register_op(const char* name, TF_Status* status) {
  TF_OpDefinitionBuilder* op = TF_NewOpDefinitionBuilder(name);
  TF_OpDefinitionBuilderAddAttr(op, "N: int >= 1");
  TF_OpDefinitionBuilderAddAttr(op, "formula: string");
  TF_OpDefinitionBuilderAddAttr(op, "weights: int = 0");
  TF_OpDefinitionBuilderAddInput(op, "inputs: N * float");
  TF_OpDefinitionBuilderAddOutput(op, "result: float");
  TF_RegisterOpDefinition(op, status);
  if (TF_GetCode(status)) return;
  TF_RegisterKernelBuilder(name, TF_NewKernelBuilder(name, "CPU", create, compute, release), status);
}

void* tfr_allocate_result(TF_OpKernelContext* context, const int64_t* dims, int rank, size_t size, TF_Status* status) {
  TF_Tensor* result = TF_AllocateOutput(context, 0, TF_FLOAT, dims, rank, size, status);
  if (TF_GetCode(status)) return NULL;
  void* data = TF_TensorData(result);
  TF_DeleteTensor(result);  // likewise
  return data;
}
