//! What checked mode needs to read addresses and to write tests of them.

use llvm_sys::core::*;
use llvm_sys::target::LLVMOffsetOfElement;
use llvm_sys::{LLVMAtomicOrdering, LLVMCallConv};

use super::attributes::{Attribute, keyword_kind};
use super::{Block, Builder, Context, DataLayout, Module, Opcode, Predicate, Type, Value};

impl Context {
    pub fn number_attribute(self, keyword: &str, number: u64) -> Attribute {
        Attribute(llvm!(LLVMCreateEnumAttribute(self.0, keyword_kind(keyword), number)))
    }

    pub fn constant_struct(self, fields: &[Value]) -> Value {
        let (start, count) = (fields.as_ptr().cast_mut().cast(), fields.len() as u32);
        Value(llvm!(LLVMConstStructInContext(self.0, start, count, 0)))
    }

    pub fn constant_c_string(self, text: &str) -> Value {
        Value(llvm!(LLVMConstStringInContext2(self.0, text.as_ptr().cast(), text.len(), 0)))
    }
}

impl Module {
    /// The declaration of `llvm.NAME` for one type.
    pub fn intrinsic(&self, name: &str, mut overload: Type) -> Value {
        let name = format!("llvm.{name}");
        let number = llvm!(LLVMLookupIntrinsicID(name.as_ptr().cast(), name.len()));
        Value(llvm!(LLVMGetIntrinsicDeclaration(self.0, number, &raw mut overload.0, 1)))
    }
}

impl DataLayout {
    pub fn field_offset(self, of: Type, index: u64) -> u64 {
        llvm!(LLVMOffsetOfElement(self.0, of.0, index as u32))
    }

    /// The bytes that a load or a store touches.
    pub fn stored_size(self, of: Type) -> u64 {
        self.bits(of).div_ceil(8)
    }
}

impl Type {
    /// Inline assembly that hides a value from LLVM, and does nothing else.
    pub fn opaque_identity(self) -> Value {
        let dialect = llvm_sys::LLVMInlineAsmDialect::LLVMInlineAsmDialectATT;
        let (signature, constraints) = (self.function(&[self]), c"=r,0");
        let length = constraints.count_bytes();
        Value(llvm!(LLVMGetInlineAsm(
            signature.0,
            c"".as_ptr(),
            0,
            constraints.as_ptr(),
            length,
            0,
            0,
            dialect,
            0
        )))
    }
}

impl Value {
    /// Of an instruction or a constant expression.
    pub fn operation(self) -> Option<Opcode> {
        let is_expression = !llvm!(LLVMIsAConstantExpr(self.0)).is_null();
        self.opcode().or_else(|| is_expression.then(|| llvm!(LLVMGetConstOpcode(self.0))))
    }

    /// The value of an integer constant of at most 64 bits, with its sign.
    pub fn as_signed(self) -> Option<i64> {
        self.as_integer().map(|_| llvm!(LLVMConstIntGetSExtValue(self.0)))
    }

    /// Of a `getelementptr`.
    pub fn indexed_type(self) -> Type {
        Type(llvm!(LLVMGetGEPSourceElementType(self.0)))
    }

    pub fn predicate(self) -> Predicate {
        llvm!(LLVMGetICmpPredicate(self.0))
    }

    pub fn is_parameter(self) -> bool {
        !llvm!(LLVMIsAArgument(self.0)).is_null()
    }

    /// Of a parameter.
    pub fn parameter_function(self) -> Value {
        Value(llvm!(LLVMGetParamParent(self.0)))
    }

    /// Whether this instruction can learn of what another thread did.
    pub fn synchronises(self) -> bool {
        match self.opcode() {
            Some(Opcode::LLVMLoad) => {
                llvm!(LLVMGetOrdering(self.0)) != LLVMAtomicOrdering::LLVMAtomicOrderingNotAtomic
            }
            opcode => {
                matches!(opcode, Some(Opcode::LLVMFence | Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg))
            }
        }
    }

    pub fn has_metadata(self, kind: &str) -> bool {
        !llvm!(LLVMGetMetadata(self.0, self.metadata_kind(kind))).is_null()
    }

    fn metadata_kind(self, kind: &str) -> u32 {
        llvm!(LLVMGetMDKindIDInContext(self.context().0, kind.as_ptr().cast(), kind.len() as u32))
    }

    pub fn make_read_only(self) {
        llvm!(LLVMSetGlobalConstant(self.0, 1));
    }

    /// The constant pointer that is `addend` further on, which LLVM does not take for part of this global.
    pub fn constant_sum(self, addend: u64) -> Value {
        let (context, addend) = (self.context(), self.context().word(addend));
        let sum = llvm!(LLVMConstAdd(LLVMConstPtrToInt(self.0, addend.value_type().0), addend.0));
        Value(llvm!(LLVMConstIntToPtr(sum, context.pointer().0)))
    }

    /// Of a function or a call: whether the callee keeps all registers.
    pub fn keeps_registers(self) -> bool {
        let convention = if self.is_function() {
            llvm!(LLVMGetFunctionCallConv(self.0))
        } else {
            llvm!(LLVMGetInstructionCallConv(self.0))
        };
        convention == LLVMCallConv::LLVMPreserveAllCallConv as u32
    }

    pub fn keep_registers(self) {
        let convention = LLVMCallConv::LLVMPreserveAllCallConv as u32;
        if self.is_function() {
            llvm!(LLVMSetFunctionCallConv(self.0, convention))
        } else {
            llvm!(LLVMSetInstructionCallConv(self.0, convention))
        }
    }

    /// Of a function or a call.
    pub fn remove_text_key(self, key: &str) {
        if self.is_function() {
            return self.remove_text_attribute(key);
        }
        let (place, start) = (llvm_sys::LLVMAttributeFunctionIndex, key.as_ptr().cast());
        llvm!(LLVMRemoveCallSiteStringAttribute(self.0, place, start, key.len() as u32));
    }
}

impl Builder {
    /// A branch that nearly always goes to `usual`.
    pub fn branch_rarely(&self, condition: Value, rare: Block, usual: Block) {
        let branch = Value(llvm!(LLVMBuildCondBr(self.raw, condition.0, rare.0, usual.0)));
        let (context, name) = (self.context, "branch_weights");
        let weight = |weight| llvm!(LLVMValueAsMetadata(context.integer(32).constant(weight).0));
        let name = llvm!(LLVMMDStringInContext2(context.0, name.as_ptr().cast(), name.len()));
        let mut parts = [name, weight(1), weight(1 << 24)];
        let weights = llvm!(LLVMMDNodeInContext2(context.0, parts.as_mut_ptr(), parts.len()));
        let kind = branch.metadata_kind("prof");
        llvm!(LLVMSetMetadata(branch.0, kind, LLVMMetadataAsValue(context.0, weights)));
    }
}

/// Sets options of LLVM's own, each at most once in a process.
pub fn set_options(options: &[&std::ffi::CStr]) {
    let words: Vec<_> = [c"stockade-compiler"].iter().chain(options).map(|word| word.as_ptr()).collect();
    llvm!(llvm_sys::support::LLVMParseCommandLineOptions(words.len() as i32, words.as_ptr(), c"".as_ptr()));
}
