//! Debug information: locations, scopes, variables and types.
//!
//! The C API has few getters for these, so most read an operand by its place in `DebugInfoMetadata.h`.

use llvm_sys::LLVMDbgRecordKind;
use llvm_sys::core::*;
use llvm_sys::debuginfo::*;
use llvm_sys::prelude::*;

use super::{Context, Module, NO_NAME, Value, borrowed_text, linked_list, owned_text};

/// A node of metadata, wrapped as a value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Node(Value);

/// Says where a variable is, or what it holds from here on.
#[derive(Clone, Copy)]
pub struct VariableRecord {
    raw: LLVMDbgRecordRef,
    pub variable: Node,
    pub location: Node,
    pub expression: Node,
    /// Whether the operand is the variable's address, and not its value.
    pub is_address: bool,
}

impl VariableRecord {
    /// Only for an expression that has exactly one operand.
    pub fn operand(self) -> Option<Value> {
        Value::present(llvm!(LLVMDbgVariableRecordGetValue(self.raw, 0)))
            .filter(|value| llvm!(LLVMIsUndef(value.0)) == 0)
    }
}

impl Value {
    /// Of a function.
    pub fn subprogram(self) -> Option<Node> {
        Node::wrap(self.context(), llvm!(LLVMGetSubprogram(self.0)))
    }

    /// Of an instruction.
    pub fn source_location(self) -> Option<Node> {
        Node::wrap(self.context(), llvm!(LLVMInstructionGetDebugLoc(self.0)))
    }

    /// Makes the DWARF of a function list its parameters even when it cannot say where they are. Front
    /// ends ask for that only when they optimise, and a host needs them for the signature.
    pub fn retain_parameters(self) {
        const RETAINED_NODES: u32 = 7;
        let Some(subprogram) = self.subprogram().filter(|_| !self.is_declaration()) else { return };
        let earlier = subprogram.part(RETAINED_NODES).into_iter();
        let earlier = earlier.flat_map(|list| (0..list.count()).filter_map(move |index| list.part(index)));
        let records = self.instructions().into_iter().flat_map(Value::variable_records);
        let outermost = records.map(|record| record.variable).filter(|it| it.scope() == subprogram);
        let mut seen = rustc_hash::FxHashSet::default();
        let mut all: Vec<_> = earlier.chain(outermost).filter(|&it| seen.insert(it)).map(Node::raw).collect();
        let list = llvm!(LLVMMDNodeInContext2(self.context().0, all.as_mut_ptr(), all.len()));
        llvm!(LLVMReplaceMDNodeOperandWith(subprogram.0.0, RETAINED_NODES, list));
    }

    /// Those just before an instruction.
    pub fn variable_records(self) -> Vec<VariableRecord> {
        let node = |raw| Node::wrap(self.context(), raw);
        let read = |raw: LLVMDbgRecordRef| {
            let is_address = match llvm!(LLVMDbgRecordGetKind(raw)) {
                LLVMDbgRecordKind::LLVMDbgRecordLabel => return None,
                kind => matches!(kind, LLVMDbgRecordKind::LLVMDbgRecordDeclare),
            };
            Some(VariableRecord {
                raw,
                variable: node(llvm!(LLVMDbgVariableRecordGetVariable(raw)))?,
                location: node(llvm!(LLVMDbgRecordGetDebugLoc(raw)))?,
                expression: node(llvm!(LLVMDbgVariableRecordGetExpression(raw)))?,
                is_address,
            })
        };
        let records =
            linked_list(llvm!(LLVMGetFirstDbgRecord(self.0)), |at| llvm!(LLVMGetNextDbgRecord(at)), read);
        records.into_iter().flatten().collect()
    }
}

impl Node {
    fn wrap(context: Context, raw: LLVMMetadataRef) -> Option<Self> {
        (!raw.is_null()).then(|| Self(Value(llvm!(LLVMMetadataAsValue(context.0, raw)))))
    }

    fn raw(self) -> LLVMMetadataRef {
        llvm!(LLVMValueAsMetadata(self.0.0))
    }

    fn count(self) -> u32 {
        llvm!(LLVMGetMDNodeNumOperands(self.0.0))
    }

    fn part(self, index: u32) -> Option<Self> {
        (index < self.count()).then(|| Value::present(llvm!(LLVMGetOperand(self.0.0, index))))?.map(Self)
    }

    fn text(self, index: u32) -> Option<String> {
        let (part, mut length) = (self.part(index)?, 0);
        let start = llvm!(LLVMGetMDString(part.0.0, &mut length));
        Some(borrowed_text(start, length as usize))
    }

    /// As in textual IR, which alone shows an expression's operations and a variable's flags.
    pub fn printed(self) -> String {
        owned_text(llvm!(LLVMPrintValueToString(self.0.0)))
    }
}

/// Locations.
impl Node {
    pub fn line(self) -> u32 {
        llvm!(LLVMDILocationGetLine(self.raw()))
    }

    pub fn column(self) -> u32 {
        llvm!(LLVMDILocationGetColumn(self.raw()))
    }

    /// Of a location or a variable.
    pub fn scope(self) -> Node {
        self.part(0).expect("valid IR gives each location and variable a scope")
    }

    pub fn inlined_at(self) -> Option<Node> {
        self.part(1)
    }
}

/// Scopes.
impl Node {
    pub fn file(self) -> Option<Node> {
        self.part(0)
    }

    /// Of a file.
    pub fn path(self) -> std::path::PathBuf {
        [1, 0].into_iter().filter_map(|index| self.text(index)).collect()
    }

    /// The scope around a block. A function has none.
    pub fn enclosing_scope(self) -> Option<Node> {
        const SUBPROGRAM: u16 = 0x2e;
        (llvm!(LLVMGetDINodeTag(self.raw())) != SUBPROGRAM).then(|| self.part(1))?
    }

    /// A function's mangled name, or else its plain one.
    pub fn function_name(self) -> Option<String> {
        self.text(3).or_else(|| self.text(2))
    }

    pub fn function_line(self) -> u32 {
        llvm!(LLVMDISubprogramGetLine(self.raw()))
    }

    pub fn result_type(self) -> Option<Node> {
        let signature = self.part(4)?;
        signature.part(signature.count().checked_sub(1)?)?.part(0)
    }

    /// Of a function.
    pub fn unit(self) -> Option<Node> {
        self.part(5)
    }
}

/// Variables and types.
impl Node {
    pub fn variable_name(self) -> Option<String> {
        self.text(1)
    }

    pub fn variable_type(self) -> Option<Node> {
        self.part(3)
    }

    /// In bytes. A typedef or a qualifier has only the size of what lies behind it.
    pub fn type_size(self) -> Option<u64> {
        const BASE_TYPE: u32 = 5;
        let chain = std::iter::successors(Some(self), |ty| ty.part(BASE_TYPE)).take(64);
        chain.map(|ty| llvm!(LLVMDITypeGetSizeInBits(ty.raw())).div_ceil(8)).find(|&size| size != 0)
    }
}

impl Module {
    /// Makes the DWARF of `unit` define each name as a pointer to its type.
    pub fn retain_pointer_types(&self, unit: Node, types: &[(String, Node)]) {
        const RETAINED_TYPES: u32 = 5;
        let builder = llvm!(LLVMCreateDIBuilderDisallowUnresolved(self.0));
        let earlier = unit.part(RETAINED_TYPES).into_iter();
        let earlier = earlier.flat_map(|list| (0..list.count()).filter_map(move |index| list.part(index)));
        let define = |(name, ty): &(String, Node)| {
            let none = std::ptr::null_mut();
            let pointer = llvm!(LLVMDIBuilderCreatePointerType(builder, ty.raw(), 64, 0, 0, NO_NAME, 0));
            llvm!(LLVMDIBuilderCreateTypedef(
                builder,
                pointer,
                name.as_ptr().cast(),
                name.len(),
                none,
                0,
                none,
                0
            ))
        };
        let mut all: Vec<_> = earlier.map(Node::raw).chain(types.iter().map(define)).collect();
        let list = llvm!(LLVMMDNodeInContext2(self.context().0, all.as_mut_ptr(), all.len()));
        llvm!(LLVMReplaceMDNodeOperandWith(unit.0.0, RETAINED_TYPES, list));
        llvm!(LLVMDisposeDIBuilder(builder));
    }
}
