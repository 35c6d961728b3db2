//! Contexts and modules: reading, linking, checking and writing them.

use std::cell::RefCell;
use std::ffi::c_void;
use std::ptr::null_mut;

use anyhow::{Result, anyhow, bail};
use llvm_sys::analysis::{LLVMVerifierFailureAction, LLVMVerifyModule};
use llvm_sys::core::*;
use llvm_sys::prelude::*;

use super::{
    DataLayout, Type, Value, borrowed_c_text, borrowed_text, c_string, filled_array, linked_list, owned_text,
};

thread_local! {
    /// What LLVM has reported on this thread, and no one has looked at yet.
    static ERRORS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

/// Owns types and modules. It stays on the thread that made it.
#[derive(Clone, Copy)]
pub struct Context(pub(super) LLVMContextRef);

pub struct Module(pub(super) LLVMModuleRef);

impl Context {
    pub fn new() -> Self {
        extern "C" fn record(diagnostic: LLVMDiagnosticInfoRef, _: *mut c_void) {
            if llvm!(LLVMGetDiagInfoSeverity(diagnostic)) == llvm_sys::LLVMDiagnosticSeverity::LLVMDSError {
                ERRORS.with_borrow_mut(|errors| {
                    errors.push(owned_text(llvm!(LLVMGetDiagInfoDescription(diagnostic))))
                });
            }
        }
        let context = llvm!(LLVMContextCreate());
        llvm!(LLVMContextSetDiagnosticHandler(context, Some(record), null_mut()));
        Self(context)
    }

    pub fn empty_module(self) -> Module {
        Module(llvm!(LLVMModuleCreateWithNameInContext(c"guest".as_ptr(), self.0)))
    }

    /// Reads bitcode or textual IR.
    pub fn parse(self, bytes: &[u8], name: &str) -> Result<Module> {
        let buffer = llvm!(LLVMCreateMemoryBufferWithMemoryRangeCopy(
            bytes.as_ptr().cast(),
            bytes.len(),
            c_string(name).as_ptr()
        ));
        let (mut module, mut message) = (null_mut(), null_mut());
        let failed =
            llvm!(llvm_sys::ir_reader::LLVMParseIRInContext2(self.0, buffer, &mut module, &mut message));
        llvm!(LLVMDisposeMemoryBuffer(buffer));
        if failed != 0 {
            bail!("{}", owned_text(message).trim_end());
        }
        Ok(Module(module))
    }
}

pub(super) fn take_errors() -> Result<()> {
    ERRORS.take().into_iter().next().map_or(Ok(()), |error| Err(anyhow!("{}", error.trim_end())))
}

pub(super) fn take_buffer(buffer: LLVMMemoryBufferRef) -> Vec<u8> {
    let bytes =
        llvm!(std::slice::from_raw_parts(LLVMGetBufferStart(buffer).cast(), LLVMGetBufferSize(buffer)))
            .to_vec();
    llvm!(LLVMDisposeMemoryBuffer(buffer));
    bytes
}

impl Module {
    pub fn context(&self) -> Context {
        Context(llvm!(LLVMGetModuleContext(self.0)))
    }

    pub fn triple(&self) -> String {
        borrowed_c_text(llvm!(LLVMGetTarget(self.0)))
    }

    pub fn data_layout(&self) -> DataLayout {
        DataLayout(llvm!(llvm_sys::target::LLVMGetModuleDataLayout(self.0)))
    }

    pub fn functions(&self) -> Vec<Value> {
        linked_list(llvm!(LLVMGetFirstFunction(self.0)), |at| llvm!(LLVMGetNextFunction(at)), Value)
    }

    pub fn defined_functions(&self) -> Vec<Value> {
        self.functions().into_iter().filter(|function| !function.is_declaration()).collect()
    }

    pub fn variables(&self) -> Vec<Value> {
        linked_list(llvm!(LLVMGetFirstGlobal(self.0)), |at| llvm!(LLVMGetNextGlobal(at)), Value)
    }

    pub fn aliases(&self) -> Vec<Value> {
        linked_list(llvm!(LLVMGetFirstGlobalAlias(self.0)), |at| llvm!(LLVMGetNextGlobalAlias(at)), Value)
    }

    pub fn ifuncs(&self) -> Vec<Value> {
        linked_list(llvm!(LLVMGetFirstGlobalIFunc(self.0)), |at| llvm!(LLVMGetNextGlobalIFunc(at)), Value)
    }

    /// All that has a name, apart from LLVM's own intrinsics and lists.
    pub fn symbols(&self) -> Vec<Value> {
        let mut all = [self.functions(), self.variables(), self.aliases(), self.ifuncs()].concat();
        all.retain(|symbol| !symbol.name().starts_with("llvm."));
        all
    }

    pub fn add_function(&self, name: &str, signature: Type) -> Value {
        Value(llvm!(LLVMAddFunction(self.0, c_string(name).as_ptr(), signature.0)))
    }

    pub fn add_alias(&self, name: &str, target: Value) {
        llvm!(LLVMAddAlias2(self.0, target.content_type().0, 0, target.0, c_string(name).as_ptr()));
    }

    pub fn symbol_named(&self, name: &str) -> Option<Value> {
        let name = c_string(name);
        let found = [
            llvm!(LLVMGetNamedFunction(self.0, name.as_ptr())),
            llvm!(LLVMGetNamedGlobal(self.0, name.as_ptr())),
            llvm!(LLVMGetNamedGlobalAlias(self.0, name.as_ptr(), name.count_bytes())),
        ];
        found.into_iter().find(|symbol| !symbol.is_null()).map(Value)
    }

    pub fn add_variable(&self, name: &str, content: Type) -> Value {
        Value(llvm!(LLVMAddGlobal(self.0, content.0, c_string(name).as_ptr())))
    }

    /// The function or alias called `name`, or else a new declaration.
    pub fn function_named(&self, name: &str, signature: Type) -> Value {
        let start = name.as_ptr().cast();
        Value::present(llvm!(LLVMGetNamedFunctionWithLength(self.0, start, name.len())))
            .or_else(|| Value::present(llvm!(LLVMGetNamedGlobalAlias(self.0, start, name.len()))))
            .unwrap_or_else(|| self.add_function(name, signature))
    }

    pub fn assembly(&self) -> String {
        let mut length = 0;
        let start = llvm!(LLVMGetModuleInlineAsm(self.0, &mut length));
        borrowed_text(start, length)
    }

    pub fn set_assembly(&self, text: &str) {
        llvm!(LLVMSetModuleInlineAsm2(self.0, text.as_ptr().cast(), text.len()));
    }

    pub fn set_source_name(&self, name: &str) {
        llvm!(LLVMSetSourceFileName(self.0, name.as_ptr().cast(), name.len()));
    }

    /// Switches off each module flag that `keep` refuses, and returns the keys of all.
    pub fn retain_flags(&self, keep: impl Fn(&str) -> bool) -> Vec<String> {
        const TAKE_MAXIMUM: u64 = 7;
        let (list, context) = (c"llvm.module.flags".as_ptr(), self.context());
        let count = llvm!(LLVMGetNamedMetadataNumOperands(self.0, list));
        let flags = filled_array(count, |out| llvm!(LLVMGetNamedMetadataOperands(self.0, list, out)), Value);
        let visit = |(index, flag): (usize, Value)| {
            let mut length = 0;
            let key = borrowed_text(llvm!(LLVMGetMDString(flag.operand(1).0, &mut length)), length as usize);
            if !keep(&key) {
                // The C API cannot remove a flag, so it becomes one that means nothing.
                let name = format!("unused.{index}");
                let number = |value| llvm!(LLVMValueAsMetadata(context.integer(32).constant(value).0));
                let name = llvm!(LLVMMDStringInContext2(context.0, name.as_ptr().cast(), name.len()));
                for (position, part) in (0..).zip([number(TAKE_MAXIMUM), name, number(0)]) {
                    llvm!(LLVMReplaceMDNodeOperandWith(flag.0, position, part));
                }
            }
            key
        };
        flags.into_iter().enumerate().map(visit).collect()
    }

    pub fn link(&self, other: Module) -> Result<()> {
        llvm!(llvm_sys::linker::LLVMLinkModules2(self.0, other.0));
        take_errors()
    }

    pub fn check(&self) -> Result<()> {
        let mut message = null_mut();
        let failed =
            llvm!(LLVMVerifyModule(self.0, LLVMVerifierFailureAction::LLVMReturnStatusAction, &mut message));
        let message = owned_text(message);
        if failed != 0 {
            Err(anyhow!("{}", message.lines().take(3).collect::<Vec<_>>().join("; ")))
        } else {
            Ok(())
        }
    }

    pub fn to_bitcode(&self) -> Vec<u8> {
        take_buffer(llvm!(llvm_sys::bit_writer::LLVMWriteBitcodeToMemoryBuffer(self.0)))
    }
}
