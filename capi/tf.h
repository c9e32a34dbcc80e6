// The part of TensorFlow's C ABI that this package uses, reached through dlopen.
#ifndef TFREPL_TF_H
#define TFREPL_TF_H

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

typedef struct TF_DeprecatedSession TF_DeprecatedSession;
typedef struct TF_DeviceList TF_DeviceList;
typedef struct TF_Function TF_Function;
typedef struct TF_Graph TF_Graph;
typedef struct TF_ImportGraphDefOptions TF_ImportGraphDefOptions;
typedef struct TF_Operation TF_Operation;
typedef struct TF_OperationDescription TF_OperationDescription;
typedef struct TF_Server TF_Server;
typedef struct TF_SessionOptions TF_SessionOptions;
typedef struct TF_Status TF_Status;
typedef struct TF_Tensor TF_Tensor;

typedef void (*TF_Deallocator)(void* data, size_t length, void* arg);
typedef struct { TF_Operation* oper; int index; } TF_Output;
typedef struct { const void* data; size_t length; void* deallocator; } TF_Buffer;
typedef struct { uint64_t opaque[3]; } TF_TString;

// X(result, name, parameters, arguments)
#define TF_FUNCTIONS(X) \
  X(const char*, TF_Version, (void), ()) \
  X(TF_Status*, TF_NewStatus, (void), ()) \
  X(void, TF_DeleteStatus, (TF_Status* s), (s)) \
  X(int, TF_GetCode, (TF_Status* s), (s)) \
  X(const char*, TF_Message, (TF_Status* s), (s)) \
  X(TF_Buffer*, TF_NewBuffer, (void), ()) \
  X(TF_Buffer*, TF_NewBufferFromString, (const void* p, size_t n), (p, n)) \
  X(void, TF_DeleteBuffer, (TF_Buffer* b), (b)) \
  X(TF_Buffer*, TF_GetAllOpList, (void), ()) \
  X(TF_Buffer*, TF_GetRegisteredKernelsForOp, (const char* op, TF_Status* s), (op, s)) \
  X(TF_Tensor*, TF_AllocateTensor, (int type, const int64_t* dims, int rank, size_t n), (type, dims, rank, n)) \
  X(TF_Tensor*, TF_NewTensor, (int type, const int64_t* dims, int rank, void* p, size_t n, TF_Deallocator release, void* arg), (type, dims, rank, p, n, release, arg)) \
  X(void, TF_DeleteTensor, (TF_Tensor* t), (t)) \
  X(int, TF_TensorType, (TF_Tensor* t), (t)) \
  X(int, TF_NumDims, (TF_Tensor* t), (t)) \
  X(int64_t, TF_Dim, (TF_Tensor* t, int axis), (t, axis)) \
  X(size_t, TF_TensorByteSize, (TF_Tensor* t), (t)) \
  X(void*, TF_TensorData, (TF_Tensor* t), (t)) \
  X(void, TF_StringInit, (TF_TString* t), (t)) \
  X(void, TF_StringCopy, (TF_TString* t, const char* p, size_t n), (t, p, n)) \
  X(const char*, TF_StringGetDataPointer, (const TF_TString* t), (t)) \
  X(size_t, TF_StringGetSize, (const TF_TString* t), (t)) \
  X(void, TF_StringDealloc, (TF_TString* t), (t)) \
  X(TF_Graph*, TF_NewGraph, (void), ()) \
  X(void, TF_DeleteGraph, (TF_Graph* g), (g)) \
  X(void, TF_GraphGetOpDef, (TF_Graph* g, const char* op, TF_Buffer* out, TF_Status* s), (g, op, out, s)) \
  X(void, TF_GraphToGraphDef, (TF_Graph* g, TF_Buffer* out, TF_Status* s), (g, out, s)) \
  X(TF_ImportGraphDefOptions*, TF_NewImportGraphDefOptions, (void), ()) \
  X(void, TF_DeleteImportGraphDefOptions, (TF_ImportGraphDefOptions* o), (o)) \
  X(void, TF_ImportGraphDefOptionsSetPrefix, (TF_ImportGraphDefOptions* o, const char* prefix), (o, prefix)) \
  X(void, TF_GraphImportGraphDef, (TF_Graph* g, const TF_Buffer* def, TF_ImportGraphDefOptions* o, TF_Status* s), (g, def, o, s)) \
  X(TF_Operation*, TF_GraphOperationByName, (TF_Graph* g, const char* name), (g, name)) \
  X(int, TF_GraphGetTensorNumDims, (TF_Graph* g, TF_Output o, TF_Status* s), (g, o, s)) \
  X(void, TF_GraphGetTensorShape, (TF_Graph* g, TF_Output o, int64_t* dims, int rank, TF_Status* s), (g, o, dims, rank, s)) \
  X(TF_Buffer*, TF_GetHandleShapeAndType, (TF_Graph* g, TF_Output o), (g, o)) \
  X(void, TF_SetHandleShapeAndType, (TF_Graph* g, TF_Output o, const void* p, size_t n, TF_Status* s), (g, o, p, n, s)) \
  X(TF_Function*, TF_FunctionImportFunctionDef, (const void* p, size_t n, TF_Status* s), (p, n, s)) \
  X(void, TF_GraphCopyFunction, (TF_Graph* g, TF_Function* f, TF_Function* gradient, TF_Status* s), (g, f, gradient, s)) \
  X(void, TF_DeleteFunction, (TF_Function* f), (f)) \
  X(TF_OperationDescription*, TF_NewOperation, (TF_Graph* g, const char* type, const char* name), (g, type, name)) \
  X(void, TF_SetDevice, (TF_OperationDescription* d, const char* device), (d, device)) \
  X(void, TF_AddInput, (TF_OperationDescription* d, TF_Output input), (d, input)) \
  X(void, TF_AddInputList, (TF_OperationDescription* d, const TF_Output* inputs, int n), (d, inputs, n)) \
  X(void, TF_AddControlInput, (TF_OperationDescription* d, TF_Operation* op), (d, op)) \
  X(void, TF_SetAttrValueProto, (TF_OperationDescription* d, const char* name, const void* p, size_t n, TF_Status* s), (d, name, p, n, s)) \
  X(TF_Operation*, TF_FinishOperation, (TF_OperationDescription* d, TF_Status* s), (d, s)) \
  X(const char*, TF_OperationName, (TF_Operation* op), (op)) \
  X(const char*, TF_OperationOpType, (TF_Operation* op), (op)) \
  X(int, TF_OperationNumOutputs, (TF_Operation* op), (op)) \
  X(int, TF_OperationOutputType, (TF_Output o), (o)) \
  X(TF_SessionOptions*, TF_NewSessionOptions, (void), ()) \
  X(void, TF_SetTarget, (TF_SessionOptions* o, const char* target), (o, target)) \
  X(void, TF_SetConfig, (TF_SessionOptions* o, const void* p, size_t n, TF_Status* s), (o, p, n, s)) \
  X(void, TF_DeleteSessionOptions, (TF_SessionOptions* o), (o)) \
  X(TF_DeprecatedSession*, TF_NewDeprecatedSession, (TF_SessionOptions* o, TF_Status* s), (o, s)) \
  X(void, TF_ExtendGraph, (TF_DeprecatedSession* x, const void* p, size_t n, TF_Status* s), (x, p, n, s)) \
  X(void, TF_Run, (TF_DeprecatedSession* x, const TF_Buffer* options, const char** feed_names, TF_Tensor** feeds, int nfeeds, const char** fetch_names, TF_Tensor** results, int nfetches, const char** targets, int ntargets, TF_Buffer* metadata, TF_Status* s), (x, options, feed_names, feeds, nfeeds, fetch_names, results, nfetches, targets, ntargets, metadata, s)) \
  X(void, TF_CloseDeprecatedSession, (TF_DeprecatedSession* x, TF_Status* s), (x, s)) \
  X(void, TF_DeleteDeprecatedSession, (TF_DeprecatedSession* x, TF_Status* s), (x, s)) \
  X(TF_DeviceList*, TF_DeprecatedSessionListDevices, (TF_DeprecatedSession* x, TF_Status* s), (x, s)) \
  X(void, TF_DeleteDeviceList, (TF_DeviceList* l), (l)) \
  X(int, TF_DeviceListCount, (TF_DeviceList* l), (l)) \
  X(const char*, TF_DeviceListName, (TF_DeviceList* l, int i, TF_Status* s), (l, i, s)) \
  X(const char*, TF_DeviceListType, (TF_DeviceList* l, int i, TF_Status* s), (l, i, s)) \
  X(int64_t, TF_DeviceListMemoryBytes, (TF_DeviceList* l, int i, TF_Status* s), (l, i, s)) \
  X(uint64_t, TF_DeviceListIncarnation, (TF_DeviceList* l, int i, TF_Status* s), (l, i, s)) \
  X(TF_Server*, TF_NewServer, (const void* p, size_t n, TF_Status* s), (p, n, s)) \
  X(void, TF_ServerStart, (TF_Server* x, TF_Status* s), (x, s)) \
  X(const char*, TF_ServerTarget, (TF_Server* x), (x))

#define TF_POINTER(result, name, parameters, arguments) result (*name) parameters;
extern struct tf_table { TF_FUNCTIONS(TF_POINTER) } tf_table;

// cgo cannot call a pointer, so each function also gets a wrapper under its own name.
#define TF_WRAPPER(result, name, parameters, arguments) \
  static inline result name parameters { return tf_table.name arguments; }
TF_FUNCTIONS(TF_WRAPPER)

// Fills tf_table. Returns NULL, or a message for the caller to free.
char* tfr_load(const char* path, int tunes_heap);

#endif
