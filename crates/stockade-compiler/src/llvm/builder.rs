//! Writing instructions.

use llvm_sys::core::*;
use llvm_sys::debuginfo::LLVMInstructionGetDebugLoc;
use llvm_sys::prelude::*;

use super::{Block, Context, NO_NAME, Opcode, Predicate, Type, Value};

pub struct Builder {
    pub(super) raw: LLVMBuilderRef,
    pub context: Context,
}

impl Builder {
    fn new(context: Context) -> Self {
        Self { raw: llvm!(LLVMCreateBuilderInContext(context.0)), context }
    }

    /// New instructions take the source position of `instruction`.
    pub fn before(instruction: Value) -> Self {
        let builder = Self::new(instruction.context());
        llvm!(LLVMPositionBuilderBefore(builder.raw, instruction.0));
        builder
    }

    /// # Panics
    /// If `instruction` ends its block.
    pub fn after(instruction: Value) -> Self {
        Self::before(instruction.next().expect("only a terminator ends a block")).located_at(instruction)
    }

    pub fn at_end(block: Block) -> Self {
        let builder = Self::new(block.as_value().context());
        llvm!(LLVMPositionBuilderAtEnd(builder.raw, block.0));
        builder
    }

    /// Before everything else in `function`.
    pub fn at_entry(function: Value) -> Self {
        let builder = Self::new(function.context());
        llvm!(LLVMPositionBuilderBeforeInstrAndDbgRecords(builder.raw, function.entry_block().first().0));
        llvm!(LLVMSetCurrentDebugLocation2(builder.raw, std::ptr::null_mut()));
        builder
    }

    pub fn located_at(self, instruction: Value) -> Self {
        llvm!(LLVMSetCurrentDebugLocation2(self.raw, LLVMInstructionGetDebugLoc(instruction.0)));
        self
    }

    /// Moves an instruction here.
    pub fn adopt(&self, instruction: Value) {
        let name = super::c_string(&instruction.name());
        llvm!(LLVMInstructionRemoveFromParent(instruction.0));
        llvm!(LLVMInsertIntoBuilderWithName(self.raw, instruction.0, name.as_ptr()));
    }

    pub fn binary(&self, opcode: Opcode, left: Value, right: Value) -> Value {
        Value(llvm!(LLVMBuildBinOp(self.raw, opcode, left.0, right.0, NO_NAME)))
    }

    pub fn cast(&self, opcode: Opcode, value: Value, to: Type) -> Value {
        Value(llvm!(LLVMBuildCast(self.raw, opcode, value.0, to.0, NO_NAME)))
    }

    /// Cuts or extends an integer, or a vector of them.
    pub fn resize(&self, value: Value, to: Type, signed: bool) -> Value {
        Value(llvm!(LLVMBuildIntCast2(self.raw, value.0, to.0, signed.into(), NO_NAME)))
    }

    pub fn compare(&self, predicate: Predicate, left: Value, right: Value) -> Value {
        Value(llvm!(LLVMBuildICmp(self.raw, predicate, left.0, right.0, NO_NAME)))
    }

    pub fn select(&self, condition: Value, then: Value, otherwise: Value) -> Value {
        Value(llvm!(LLVMBuildSelect(self.raw, condition.0, then.0, otherwise.0, NO_NAME)))
    }

    pub fn freeze(&self, value: Value) -> Value {
        Value(llvm!(LLVMBuildFreeze(self.raw, value.0, NO_NAME)))
    }

    pub fn alloca(&self, content: Type) -> Value {
        Value(llvm!(LLVMBuildAlloca(self.raw, content.0, NO_NAME)))
    }

    pub fn load(&self, content: Type, address: Value, alignment: u64) -> Value {
        Value(llvm!(LLVMBuildLoad2(self.raw, content.0, address.0, NO_NAME))).set_alignment(alignment)
    }

    pub fn store(&self, value: Value, address: Value, alignment: u64) -> Value {
        Value(llvm!(LLVMBuildStore(self.raw, value.0, address.0))).set_alignment(alignment)
    }

    pub fn copy(&self, to: Value, from: Value, size: u64) {
        llvm!(LLVMBuildMemCpy(self.raw, to.0, 1, from.0, 1, self.context.word(size).0));
    }

    /// `&base[index]`, for an array of `element`.
    pub fn element_address(&self, element: Type, base: Value, mut index: Value) -> Value {
        Value(llvm!(LLVMBuildGEP2(self.raw, element.0, base.0, &raw mut index.0, 1, NO_NAME)))
    }

    pub fn offset(&self, base: Value, bytes: u64) -> Value {
        self.element_address(self.context.integer(8), base, self.context.word(bytes))
    }

    pub fn extract_element(&self, vector: Value, index: u32) -> Value {
        Value(llvm!(LLVMBuildExtractElement(self.raw, vector.0, self.context.word(index.into()).0, NO_NAME)))
    }

    pub fn insert_element(&self, vector: Value, element: Value, index: u32) -> Value {
        Value(llvm!(LLVMBuildInsertElement(
            self.raw,
            vector.0,
            element.0,
            self.context.word(index.into()).0,
            NO_NAME
        )))
    }

    pub fn insert_field(&self, aggregate: Value, field: Value, index: u32) -> Value {
        Value(llvm!(LLVMBuildInsertValue(self.raw, aggregate.0, field.0, index, NO_NAME)))
    }

    /// Calls `callee` with the signature that `result` and the arguments spell.
    pub fn call(&self, result: Type, callee: Value, arguments: &[Value]) -> Value {
        self.call_as(signature(result, arguments), callee, arguments)
    }

    pub fn call_as(&self, signature: Type, callee: Value, arguments: &[Value]) -> Value {
        let (start, count) = (arguments.as_ptr().cast_mut().cast(), arguments.len() as u32);
        Value(llvm!(LLVMBuildCall2(self.raw, signature.0, callee.0, start, count, NO_NAME)))
    }

    pub fn invoke(
        &self,
        result: Type,
        callee: Value,
        arguments: &[Value],
        normal: Block,
        unwind: Block,
    ) -> Value {
        let (start, count) = (arguments.as_ptr().cast_mut().cast(), arguments.len() as u32);
        let signature = signature(result, arguments).0;
        Value(llvm!(LLVMBuildInvoke2(
            self.raw, signature, callee.0, start, count, normal.0, unwind.0, NO_NAME
        )))
    }

    pub fn phi(&self, content: Type, incoming: &[(Value, Block)]) -> Value {
        let phi = llvm!(LLVMBuildPhi(self.raw, content.0, NO_NAME));
        for (mut value, mut block) in incoming.iter().copied() {
            llvm!(LLVMAddIncoming(phi, &raw mut value.0, &raw mut block.0, 1));
        }
        Value(phi)
    }

    pub fn jump(&self, target: Block) -> Value {
        Value(llvm!(LLVMBuildBr(self.raw, target.0)))
    }

    pub fn branch(&self, condition: Value, then: Block, otherwise: Block) {
        llvm!(LLVMBuildCondBr(self.raw, condition.0, then.0, otherwise.0));
    }

    pub fn finish(&self, result: Option<Value>) -> Value {
        Value(llvm!(LLVMBuildRet(self.raw, result.map_or(std::ptr::null_mut(), |value| value.0))))
    }

    pub fn unreachable(&self) {
        llvm!(LLVMBuildUnreachable(self.raw));
    }
}

impl Drop for Builder {
    fn drop(&mut self) {
        llvm!(LLVMDisposeBuilder(self.raw));
    }
}

impl Value {
    /// Moves all that precedes this instruction in its block to a new block, which takes over the
    /// predecessors and has no terminator yet.
    pub fn split_block(self) -> Block {
        let block = self.block();
        let head = block.new_before();
        block.hand_predecessors_to(head);
        let builder = Builder::at_end(head);
        while block.first() != self {
            builder.adopt(block.first());
        }
        head
    }

    /// This instruction or the next before which others can go.
    pub fn first_after_phis(self) -> Value {
        let leads = |at: &Value| matches!(at.opcode(), Some(Opcode::LLVMPHI | Opcode::LLVMLandingPad));
        std::iter::successors(Some(self), |at| at.next()).find(|at| !leads(at)).unwrap_or(self)
    }

    /// Of a load or a store.
    pub fn make_volatile(self) {
        llvm!(LLVMSetVolatile(self.0, 1));
    }
}

impl Block {
    pub fn set_successor(self, index: u32, target: Block) {
        llvm!(LLVMSetSuccessor(self.terminator().0, index, target.0));
    }

    /// Tells this block's phis that what came from `old` now comes from `new`, or not at all.
    pub fn redirect_phis(self, old: Block, new: Option<Block>) {
        // The C API cannot edit a phi's blocks, so each is written anew.
        for phi in self.phis() {
            let redirect =
                |(value, block)| if block == old { Some((value, new?)) } else { Some((value, block)) };
            let incoming: Vec<_> = phi.incoming().into_iter().filter_map(redirect).collect();
            phi.replace_with(Builder::before(phi).phi(phi.value_type(), &incoming));
        }
    }
}

fn signature(result: Type, arguments: &[Value]) -> Type {
    result.function(&arguments.iter().map(|argument| argument.value_type()).collect::<Vec<_>>())
}
