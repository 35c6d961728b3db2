//! Types, and the constants made from them.

use llvm_sys::core::*;
use llvm_sys::prelude::*;

use super::{Context, TypeKind, Value, filled_array, owned_text};

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Type(pub(super) LLVMTypeRef);

impl Context {
    pub fn void(self) -> Type {
        Type(llvm!(LLVMVoidTypeInContext(self.0)))
    }

    pub fn integer(self, bits: u32) -> Type {
        Type(llvm!(LLVMIntTypeInContext(self.0, bits)))
    }

    pub fn pointer(self) -> Type {
        self.pointer_in(0)
    }

    pub fn pointer_in(self, address_space: u32) -> Type {
        Type(llvm!(LLVMPointerTypeInContext(self.0, address_space)))
    }

    pub fn float(self) -> Type {
        Type(llvm!(LLVMFloatTypeInContext(self.0)))
    }

    pub fn word(self, value: u64) -> Value {
        self.integer(64).constant(value)
    }
}

impl Type {
    pub fn kind(self) -> TypeKind {
        llvm!(LLVMGetTypeKind(self.0))
    }

    pub fn context(self) -> Context {
        Context(llvm!(LLVMGetTypeContext(self.0)))
    }

    pub fn is_void(self) -> bool {
        self.kind() == TypeKind::LLVMVoidTypeKind
    }

    pub fn is_long_double(self) -> bool {
        self.kind() == TypeKind::LLVMX86_FP80TypeKind
    }

    pub fn integer_bits(self) -> Option<u32> {
        (self.kind() == TypeKind::LLVMIntegerTypeKind).then(|| llvm!(LLVMGetIntTypeWidth(self.0)))
    }

    pub fn vector_length(self) -> Option<u32> {
        (self.kind() == TypeKind::LLVMVectorTypeKind).then(|| llvm!(LLVMGetVectorSize(self.0)))
    }

    /// The element of a vector, or the type itself.
    pub fn scalar(self) -> Type {
        if self.vector_length().is_some() { self.element() } else { self }
    }

    /// Of an array or a vector.
    pub fn element(self) -> Type {
        Type(llvm!(LLVMGetElementType(self.0)))
    }

    pub fn array_length(self) -> u64 {
        llvm!(LLVMGetArrayLength2(self.0))
    }

    pub fn fields(self) -> Vec<Type> {
        let count = llvm!(LLVMCountStructElementTypes(self.0));
        filled_array(count, |out| llvm!(LLVMGetStructElementTypes(self.0, out)), Type)
    }

    pub fn array(self, length: u64) -> Type {
        Type(llvm!(LLVMArrayType2(self.0, length)))
    }

    pub fn vector(self, length: u32) -> Type {
        Type(llvm!(LLVMVectorType(self.0, length)))
    }

    /// The type of a function that returns `self` and is not variadic.
    pub fn function(self, parameters: &[Type]) -> Type {
        Type(llvm!(LLVMFunctionType(
            self.0,
            parameters.as_ptr().cast_mut().cast(),
            parameters.len() as u32,
            0
        )))
    }

    pub fn result(self) -> Type {
        Type(llvm!(LLVMGetReturnType(self.0)))
    }

    pub fn parameter_count(self) -> usize {
        llvm!(LLVMCountParamTypes(self.0)) as usize
    }

    pub fn is_variadic(self) -> bool {
        llvm!(LLVMIsFunctionVarArg(self.0)) != 0
    }

    /// An integer of this type.
    pub fn constant(self, value: u64) -> Value {
        let bits = self.integer_bits().unwrap_or(64).min(64);
        Value(llvm!(LLVMConstInt(self.0, value & (u64::MAX >> (64 - bits)), 0)))
    }

    /// A pointer of this type with a fixed address.
    pub fn constant_address(self, address: u64) -> Value {
        Value(llvm!(LLVMConstIntToPtr(self.context().word(address).0, self.0)))
    }

    /// An array whose elements have this type.
    pub fn constant_array(self, items: &[Value]) -> Value {
        Value(llvm!(LLVMConstArray2(self.0, items.as_ptr().cast_mut().cast(), items.len() as u64)))
    }

    pub fn zero(self) -> Value {
        Value(llvm!(LLVMConstNull(self.0)))
    }

    pub fn poison(self) -> Value {
        Value(llvm!(LLVMGetPoison(self.0)))
    }

    /// Inline assembly with side effects, to be called with this function type.
    pub fn inline_assembly(self, text: &str, constraints: &str) -> Value {
        let dialect = llvm_sys::LLVMInlineAsmDialect::LLVMInlineAsmDialectATT;
        let (text_start, constraints_start) = (text.as_ptr().cast(), constraints.as_ptr().cast());
        Value(llvm!(LLVMGetInlineAsm(
            self.0,
            text_start,
            text.len(),
            constraints_start,
            constraints.len(),
            1,
            0,
            dialect,
            0
        )))
    }
}

impl std::fmt::Display for Type {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&owned_text(llvm!(LLVMPrintTypeToString(self.0))))
    }
}
