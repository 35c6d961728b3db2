// Kernels that use the C++ headers of Apache TVM's FFI.
#include <tvm/ffi/extra/c_env_api.h>
#include <tvm/ffi/function.h>
#include <tvm/ffi/container/tensor.h>

namespace ffi = tvm::ffi;

static ffi::Tensor negated(ffi::TensorView x) {
    if (x.dtype() != DLDataType{kDLFloat, 32, 1}) TVM_FFI_THROW(ValueError) << "cannot negate " << x.dtype();
    ffi::Tensor y = ffi::Tensor::FromEnvAlloc(TVMFFIEnvTensorAlloc, x.shape(), x.dtype(), x.device());
    for (int64_t i = 0; i < x.numel(); i++) static_cast<float *>(y.data_ptr())[i] = -static_cast<float *>(x.data_ptr())[i];
    return y;
}

static ffi::String greet(ffi::String greeting, ffi::Function name) { return greeting + name().cast<ffi::String>(); }

TVM_FFI_DLL_EXPORT_TYPED_FUNC(negated, negated);
TVM_FFI_DLL_EXPORT_TYPED_FUNC(greet, greet);
