//! Values in general, globals and instructions.

use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::{LLVMAtomicRMWBinOp, LLVMThreadLocalMode, LLVMValueKind, LLVMVisibility};

use super::{
    Block, Context, Linkage, Opcode, TailCall, Type, borrowed_c_text, borrowed_text, c_string, linked_list,
};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Value(pub(super) LLVMValueRef);

impl Value {
    pub(super) fn present(raw: LLVMValueRef) -> Option<Value> {
        (!raw.is_null()).then_some(Value(raw))
    }

    fn is(self, kind: LLVMValueKind) -> bool {
        llvm!(LLVMGetValueKind(self.0)) == kind
    }

    pub fn value_type(self) -> Type {
        Type(llvm!(LLVMTypeOf(self.0)))
    }

    pub fn context(self) -> Context {
        self.value_type().context()
    }

    pub fn name(self) -> String {
        let mut length = 0;
        let start = llvm!(LLVMGetValueName2(self.0, &mut length));
        borrowed_text(start, length)
    }

    pub fn set_name(self, name: &str) {
        llvm!(LLVMSetValueName2(self.0, name.as_ptr().cast(), name.len()));
    }

    pub fn users(self) -> Vec<Value> {
        linked_list(
            llvm!(LLVMGetFirstUse(self.0)),
            |at| llvm!(LLVMGetNextUse(at)),
            |at| Value(llvm!(LLVMGetUser(at))),
        )
    }

    pub fn is_used(self) -> bool {
        !llvm!(LLVMGetFirstUse(self.0)).is_null()
    }

    pub fn replace_uses(self, replacement: Value) {
        llvm!(LLVMReplaceAllUsesWith(self.0, replacement.0));
    }

    pub fn operand(self, index: u32) -> Value {
        Value(llvm!(LLVMGetOperand(self.0, index)))
    }

    pub fn set_operand(self, index: u32, value: Value) {
        llvm!(LLVMSetOperand(self.0, index, value.0));
    }

    pub fn operands(self) -> Vec<Value> {
        (0..llvm!(LLVMGetNumOperands(self.0)) as u32).map(|index| self.operand(index)).collect()
    }

    pub fn replace_operand(self, old: Value, new: Value) {
        for (index, _) in (0..).zip(self.operands()).filter(|&(_, operand)| operand == old) {
            self.set_operand(index, new);
        }
    }

    pub fn is_constant(self) -> bool {
        llvm!(LLVMIsConstant(self.0)) != 0
    }

    pub fn is_zero_or_undefined(self) -> bool {
        llvm!(LLVMIsNull(self.0) != 0 || LLVMIsUndef(self.0) != 0)
    }

    /// The value of an integer constant of at most 64 bits.
    pub fn as_integer(self) -> Option<u64> {
        let fits =
            self.is(LLVMValueKind::LLVMConstantIntValueKind) && self.value_type().integer_bits()? <= 64;
        fits.then(|| llvm!(LLVMConstIntGetZExtValue(self.0)))
    }

    pub fn is_function(self) -> bool {
        self.is(LLVMValueKind::LLVMFunctionValueKind)
    }

    pub fn is_variable(self) -> bool {
        self.is(LLVMValueKind::LLVMGlobalVariableValueKind)
    }

    pub fn is_alias(self) -> bool {
        self.is(LLVMValueKind::LLVMGlobalAliasValueKind)
    }

    pub fn is_block_address(self) -> bool {
        self.is(LLVMValueKind::LLVMBlockAddressValueKind)
    }

    /// The text and the constraints, if this is inline assembly.
    pub fn as_inline_assembly(self) -> Option<(String, String)> {
        self.is(LLVMValueKind::LLVMInlineAsmValueKind).then(|| {
            let (mut text_length, mut constraints_length) = (0, 0);
            let text = llvm!(LLVMGetInlineAsmAsmString(self.0, &mut text_length));
            let constraints = llvm!(LLVMGetInlineAsmConstraintString(self.0, &mut constraints_length));
            (borrowed_text(text, text_length), borrowed_text(constraints, constraints_length))
        })
    }

    /// Of a global, an `alloca`, a load or a store.
    pub fn alignment(self) -> u64 {
        llvm!(LLVMGetAlignment(self.0)).into()
    }

    pub fn set_alignment(self, bytes: u64) -> Value {
        llvm!(LLVMSetAlignment(self.0, bytes as u32));
        self
    }
}

/// Functions, variables and aliases.
impl Value {
    /// The type of what the global holds; for a function, its signature.
    pub fn content_type(self) -> Type {
        Type(llvm!(LLVMGlobalGetValueType(self.0)))
    }

    pub fn is_declaration(self) -> bool {
        llvm!(LLVMIsDeclaration(self.0)) != 0
    }

    pub fn linkage(self) -> Linkage {
        llvm!(LLVMGetLinkage(self.0))
    }

    pub fn set_linkage(self, linkage: Linkage) {
        llvm!(LLVMSetLinkage(self.0, linkage));
    }

    pub fn is_local(self) -> bool {
        matches!(self.linkage(), Linkage::LLVMInternalLinkage | Linkage::LLVMPrivateLinkage)
    }

    /// Whether another module can link against this definition.
    pub fn is_offered(self) -> bool {
        let private =
            matches!(self.linkage(), Linkage::LLVMAvailableExternallyLinkage | Linkage::LLVMAppendingLinkage);
        !(self.is_declaration() || self.is_local() || private)
    }

    pub fn is_hidden(self) -> bool {
        llvm!(LLVMGetVisibility(self.0)) == LLVMVisibility::LLVMHiddenVisibility
    }

    /// This also tells LLVM that the symbol is in the same image, so that no access goes through a table.
    pub fn hide(self) {
        llvm!(LLVMSetVisibility(self.0, LLVMVisibility::LLVMHiddenVisibility));
    }

    pub fn leave_comdat(self) {
        llvm!(llvm_sys::comdat::LLVMSetComdat(self.0, std::ptr::null_mut()));
    }

    pub fn section(self) -> String {
        borrowed_c_text(llvm!(LLVMGetSection(self.0)))
    }

    pub fn set_section(self, name: &str) {
        llvm!(LLVMSetSection(self.0, c_string(name).as_ptr()));
    }

    pub fn initialiser(self) -> Option<Value> {
        Value::present(llvm!(LLVMGetInitializer(self.0)))
    }

    pub fn set_initialiser(self, value: Value) {
        llvm!(LLVMSetInitializer(self.0, value.0));
    }

    pub fn is_read_only(self) -> bool {
        llvm!(LLVMIsGlobalConstant(self.0)) != 0
    }

    pub fn is_thread_local(self) -> bool {
        llvm!(LLVMIsThreadLocal(self.0)) != 0
    }

    /// Makes it a thread-local at a fixed offset from the thread pointer.
    pub fn make_static_thread_local(self) {
        llvm!(LLVMSetThreadLocalMode(self.0, LLVMThreadLocalMode::LLVMLocalExecTLSModel));
    }

    pub fn delete_variable(self) {
        llvm!(LLVMDeleteGlobal(self.0));
    }

    /// The function or variable at the end of a chain of aliases and offsets.
    pub fn aliased_object(self) -> Value {
        let mut target = self;
        while target.is_alias() || target.is(LLVMValueKind::LLVMConstantExprValueKind) {
            target = target.operand(0);
        }
        target
    }

    pub fn ifunc_resolver(self) -> Value {
        Value(llvm!(LLVMGetGlobalIFuncResolver(self.0)))
    }

    pub fn delete_ifunc(self) {
        llvm!(LLVMEraseGlobalIFunc(self.0));
    }
}

/// Instructions.
impl Value {
    pub fn opcode(self) -> Option<Opcode> {
        self.is(LLVMValueKind::LLVMInstructionValueKind).then(|| llvm!(LLVMGetInstructionOpcode(self.0)))
    }

    pub fn has_opcode(self, opcode: Opcode) -> bool {
        self.opcode() == Some(opcode)
    }

    pub fn block(self) -> Block {
        Block(llvm!(LLVMGetInstructionParent(self.0)))
    }

    pub fn next(self) -> Option<Value> {
        Value::present(llvm!(LLVMGetNextInstruction(self.0)))
    }

    pub fn previous(self) -> Option<Value> {
        Value::present(llvm!(LLVMGetPreviousInstruction(self.0)))
    }

    pub fn erase(self) {
        llvm!(LLVMInstructionEraseFromParent(self.0));
    }

    /// Hands its uses, if any, to `replacement`, and erases it.
    pub fn replace_with(self, replacement: Value) {
        if !self.value_type().is_void() {
            self.replace_uses(replacement);
        }
        self.erase();
    }

    /// What a `ret` returns.
    pub fn returned_value(self) -> Option<Value> {
        self.operands().first().copied()
    }

    pub fn allocated_type(self) -> Type {
        Type(llvm!(LLVMGetAllocatedType(self.0)))
    }

    pub fn is_bitwise_atomic(self) -> bool {
        use LLVMAtomicRMWBinOp::*;
        self.has_opcode(Opcode::LLVMAtomicRMW)
            && matches!(
                llvm!(LLVMGetAtomicRMWBinOp(self.0)),
                LLVMAtomicRMWBinOpAnd | LLVMAtomicRMWBinOpOr | LLVMAtomicRMWBinOpXor
            )
    }

    /// Whether this is a landing pad that can stop an exception.
    pub fn is_catching_pad(self) -> bool {
        self.has_opcode(Opcode::LLVMLandingPad) && llvm!(LLVMGetNumClauses(self.0)) > 0
    }

    pub fn incoming(self) -> Vec<(Value, Block)> {
        let pair = |index| {
            llvm!((Value(LLVMGetIncomingValue(self.0, index)), Block(LLVMGetIncomingBlock(self.0, index))))
        };
        (0..llvm!(LLVMCountIncoming(self.0))).map(pair).collect()
    }

    pub fn is_call(self) -> bool {
        matches!(self.opcode(), Some(Opcode::LLVMCall | Opcode::LLVMInvoke | Opcode::LLVMCallBr))
    }

    pub fn callee(self) -> Value {
        Value(llvm!(LLVMGetCalledValue(self.0)))
    }

    /// The name after `llvm.`, if this calls an intrinsic.
    pub fn intrinsic(self) -> Option<String> {
        let callee = self.is_call().then(|| self.callee()).filter(|callee| callee.is_function())?;
        (llvm!(LLVMGetIntrinsicID(callee.0)) != 0).then(|| callee.name().split_off("llvm.".len()))
    }

    /// Whether this calls a function, and not an intrinsic or inline assembly.
    pub fn is_function_call(self) -> bool {
        self.is_call()
            && !self.callee().is(LLVMValueKind::LLVMInlineAsmValueKind)
            && self.intrinsic().is_none()
    }

    pub fn call_signature(self) -> Type {
        Type(llvm!(LLVMGetCalledFunctionType(self.0)))
    }

    pub fn arguments(self) -> Vec<Value> {
        (0..llvm!(LLVMGetNumArgOperands(self.0))).map(|index| self.operand(index)).collect()
    }

    pub fn tail_call(self) -> TailCall {
        if self.has_opcode(Opcode::LLVMCall) {
            llvm!(LLVMGetTailCallKind(self.0))
        } else {
            TailCall::LLVMTailCallKindNone
        }
    }

    pub fn set_tail_call(self, kind: TailCall) {
        if self.has_opcode(Opcode::LLVMCall) {
            llvm!(LLVMSetTailCallKind(self.0, kind));
        }
    }

    /// Of a function or a call.
    pub fn uses_windows_convention(self) -> bool {
        let convention = if self.is_function() {
            llvm!(LLVMGetFunctionCallConv(self.0))
        } else {
            llvm!(LLVMGetInstructionCallConv(self.0))
        };
        convention == llvm_sys::LLVMCallConv::LLVMWin64CallConv as u32
    }

    /// Of a function or a call.
    pub fn use_c_convention(self) {
        if self.is_function() {
            llvm!(LLVMSetFunctionCallConv(self.0, 0))
        } else {
            llvm!(LLVMSetInstructionCallConv(self.0, 0))
        }
    }
}
