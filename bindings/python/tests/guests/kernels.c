// Kernels for Apache TVM's FFI, with nothing of Stockade's in them.
#include <tvm/ffi/c_api.h>
#include <tvm/ffi/extra/c_env_api.h>

static DLTensor *tensor_of(const TVMFFIAny *value) {
    if (value->type_index == kTVMFFIDLTensorPtr) return value->v_ptr;
    if (value->type_index == kTVMFFITensor) return (DLTensor *)((char *)value->v_obj + sizeof(TVMFFIObject));
    return 0;
}

TVM_FFI_DLL_EXPORT int __tvm_ffi_add_one(void *self, const TVMFFIAny *args, int32_t count, TVMFFIAny *result) {
    (void)self, (void)result;
    DLTensor *x = count == 2 ? tensor_of(&args[0]) : 0, *y = x ? tensor_of(&args[1]) : 0;
    if (!y) {
        TVMFFIErrorSetRaisedFromCStr("ValueError", "add_one takes two tensors");
        return -1;
    }
    if (TVMFFIEnvGetStream(x->device.device_type, x->device.device_id)) return -1;
    int64_t size = 1;
    for (int i = 0; i < x->ndim; i++) size *= x->shape[i];
    for (int64_t i = 0; i < size; i++) ((float *)y->data)[i] = ((float *)x->data)[i] + 1;
    return 0;
}

TVM_FFI_DLL_EXPORT int __tvm_ffi_echo(void *self, const TVMFFIAny *args, int32_t count, TVMFFIAny *result) {
    (void)self, (void)count;
    return TVMFFIAnyViewToOwnedAny(args, result);
}

// Calls the first argument, or the global function that it names, with the others.
TVM_FFI_DLL_EXPORT int __tvm_ffi_forward(void *self, TVMFFIAny *args, int32_t count, TVMFFIAny *result) {
    (void)self;
    if (args->type_index == kTVMFFIFunction) return TVMFFIFunctionCall(args->v_obj, args + 1, count - 1, result);
    TVMFFIByteArray name = {args->v_c_str, 0};
    while (name.data[name.size]) name.size++;
    TVMFFIObjectHandle function;
    if (TVMFFIFunctionGetGlobal(&name, &function)) return -1;
    if (!function) {
        TVMFFIErrorSetRaisedFromCStr("KeyError", name.data);
        return -1;
    }
    int status = TVMFFIFunctionCall(function, args + 1, count - 1, result);
    TVMFFIObjectDecRef(function);
    return status;
}

TVM_FFI_DLL_EXPORT int __tvm_ffi_overrun(void *self, const TVMFFIAny *args, int32_t count, TVMFFIAny *result) {
    (void)self, (void)count, (void)result;
    ((float *)tensor_of(args)->data)[1 << 29] = 1;
    return 0;
}
