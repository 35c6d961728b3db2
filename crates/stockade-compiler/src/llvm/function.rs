//! Functions and their basic blocks.

use llvm_sys::core::*;
use llvm_sys::prelude::*;

use super::{NO_NAME, Opcode, Value, filled_array, linked_list};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Block(pub(super) LLVMBasicBlockRef);

/// Functions.
impl Value {
    pub fn parameters(self) -> Vec<Value> {
        filled_array(llvm!(LLVMCountParams(self.0)), |out| llvm!(LLVMGetParams(self.0, out)), Value)
    }

    pub fn blocks(self) -> Vec<Block> {
        linked_list(llvm!(LLVMGetFirstBasicBlock(self.0)), |at| llvm!(LLVMGetNextBasicBlock(at)), Block)
    }

    pub fn entry_block(self) -> Block {
        Block(llvm!(LLVMGetFirstBasicBlock(self.0)))
    }

    pub fn instructions(self) -> Vec<Value> {
        self.blocks().into_iter().flat_map(Block::instructions).collect()
    }

    pub fn append_block(self) -> Block {
        Block(llvm!(LLVMAppendBasicBlockInContext(self.context().0, self.0, NO_NAME)))
    }

    /// Whether raw bytes go before or at the start of its code.
    pub fn has_embedded_data(self) -> bool {
        llvm!(LLVMHasPrologueData(self.0) != 0 || LLVMHasPrefixData(self.0) != 0)
    }

    pub fn uses_collector(self) -> bool {
        !llvm!(LLVMGetGC(self.0)).is_null()
    }

    /// Takes the body, the metadata and the way of linking from `old`, but not its parameters or attributes.
    pub fn take_body(self, old: Value) {
        for block in old.blocks() {
            llvm!(LLVMRemoveBasicBlockFromParent(block.0));
            llvm!(LLVMAppendExistingBasicBlock(self.0, block.0));
        }
        if llvm!(LLVMHasPersonalityFn(old.0)) != 0 {
            llvm!(LLVMSetPersonalityFn(self.0, LLVMGetPersonalityFn(old.0)));
        }
        let mut count = 0;
        let entries = llvm!(LLVMGlobalCopyAllMetadata(old.0, &mut count));
        for index in 0..count as u32 {
            let kind = llvm!(LLVMValueMetadataEntriesGetKind(entries, index));
            llvm!(LLVMGlobalSetMetadata(self.0, kind, LLVMValueMetadataEntriesGetMetadata(entries, index)));
        }
        llvm!(LLVMDisposeValueMetadataEntries(entries));
        llvm!(LLVMGlobalClearMetadata(old.0));
        self.set_linkage(old.linkage());
        llvm!(LLVMSetVisibility(self.0, LLVMGetVisibility(old.0)));
        self.set_alignment(old.alignment()).set_section(&old.section());
    }

    /// Takes the name and the uses of `old`, and deletes it.
    pub fn supersede(self, old: Value) {
        let name = old.name();
        old.replace_uses(self);
        llvm!(LLVMDeleteFunction(old.0));
        self.set_name(&name);
    }

    /// Removes one kind of metadata from a function.
    pub fn erase_metadata(self, kind: &str) {
        let kind = llvm!(LLVMGetMDKindIDInContext(self.context().0, kind.as_ptr().cast(), kind.len() as u32));
        llvm!(LLVMGlobalEraseMetadata(self.0, kind));
    }
}

impl Block {
    pub fn as_value(self) -> Value {
        Value(llvm!(LLVMBasicBlockAsValue(self.0)))
    }

    pub fn function(self) -> Value {
        Value(llvm!(LLVMGetBasicBlockParent(self.0)))
    }

    pub fn instructions(self) -> Vec<Value> {
        linked_list(llvm!(LLVMGetFirstInstruction(self.0)), |at| llvm!(LLVMGetNextInstruction(at)), Value)
    }

    pub fn first(self) -> Value {
        Value(llvm!(LLVMGetFirstInstruction(self.0)))
    }

    pub fn terminator(self) -> Value {
        Value(llvm!(LLVMGetBasicBlockTerminator(self.0)))
    }

    pub fn phis(self) -> Vec<Value> {
        std::iter::successors(Some(self.first()), |at| at.next())
            .take_while(|at| at.has_opcode(Opcode::LLVMPHI))
            .collect()
    }

    pub fn successors(self) -> Vec<Block> {
        let terminator = self.terminator().0;
        (0..llvm!(LLVMGetNumSuccessors(terminator)))
            .map(|index| Block(llvm!(LLVMGetSuccessor(terminator, index))))
            .collect()
    }

    /// Sends every branch to this block, and its address, to `other`.
    pub fn hand_predecessors_to(self, other: Block) {
        for user in self.as_value().users() {
            if user.is_block_address() {
                user.replace_uses(other.address());
                continue;
            }
            for (index, _) in (0..).zip(user.block().successors()).filter(|&(_, successor)| successor == self)
            {
                llvm!(LLVMSetSuccessor(user.0, index, other.0));
            }
        }
    }

    pub fn address(self) -> Value {
        Value(llvm!(LLVMBlockAddress(self.function().0, self.0)))
    }

    /// A new, empty block that follows this one.
    pub fn new_after(self) -> Block {
        let block = self.function().append_block();
        llvm!(LLVMMoveBasicBlockAfter(block.0, self.0));
        block
    }

    /// A new, empty block that comes before this one.
    pub fn new_before(self) -> Block {
        Block(llvm!(LLVMInsertBasicBlockInContext(self.as_value().context().0, self.0, NO_NAME)))
    }
}
