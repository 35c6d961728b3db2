//! The x86-64 target: sizes, pass pipelines and code generation.

use std::ffi::c_char;
use std::ptr::null_mut;

use anyhow::{Result, bail};
use llvm_sys::core::LLVMSetTarget;
use llvm_sys::error::{LLVMDisposeErrorMessage, LLVMGetErrorMessage};
use llvm_sys::target::*;
use llvm_sys::target_machine::*;
use llvm_sys::transforms::pass_builder::*;

use super::module::{take_buffer, take_errors};
use super::{Module, Type, borrowed_c_text, c_string, owned_text};

pub const TRIPLE: &str = "x86_64-unknown-linux-gnu";

pub const UNKNOWN_PROCESSOR: &str =
    "--cpu names no x86-64 processor; `clang --print-supported-cpus` lists them";

/// Call once, before all else.
pub fn initialise() {
    extern "C" fn fail(reason: *const c_char) {
        match borrowed_c_text(reason).trim_end() {
            reason if reason.starts_with("64-bit code requested") => eprintln!("{UNKNOWN_PROCESSOR}"),
            reason => eprintln!("LLVM cannot compile this input: {reason}"),
        }
        std::process::exit(1);
    }
    llvm!(llvm_sys::error_handling::LLVMInstallFatalErrorHandler(Some(fail)));
    llvm!(LLVMInitializeX86TargetInfo());
    llvm!(LLVMInitializeX86Target());
    llvm!(LLVMInitializeX86TargetMC());
    llvm!(LLVMInitializeX86AsmPrinter());
    llvm!(LLVMInitializeX86AsmParser());
    // The verifier cannot know that a call never returns, so `ud2` must follow it.
    super::set_options(&[c"--trap-unreachable"]);
}

/// This machine's processor, and its features as `+a,-b`.
pub fn host_processor() -> (String, String) {
    (owned_text(llvm!(LLVMGetHostCPUName())), owned_text(llvm!(LLVMGetHostCPUFeatures())))
}

#[derive(Clone, Copy)]
pub struct DataLayout(pub(super) LLVMTargetDataRef);

impl DataLayout {
    pub fn size(self, of: Type) -> u64 {
        llvm!(LLVMABISizeOfType(self.0, of.0))
    }

    pub fn bits(self, of: Type) -> u64 {
        llvm!(LLVMSizeOfTypeInBits(self.0, of.0))
    }

    pub fn alignment(self, of: Type) -> u64 {
        llvm!(LLVMABIAlignmentOfType(self.0, of.0)).into()
    }
}

pub struct TargetMachine(LLVMTargetMachineRef);

impl TargetMachine {
    pub fn new(processor: &str, features: &str, optimisation_level: u8) -> Self {
        let level = match optimisation_level {
            // LLVM's lowest level has an instruction selector of its own, which puts fixed addresses in registers.
            0 | 1 => LLVMCodeGenOptLevel::LLVMCodeGenLevelLess,
            2 => LLVMCodeGenOptLevel::LLVMCodeGenLevelDefault,
            _ => LLVMCodeGenOptLevel::LLVMCodeGenLevelAggressive,
        };
        Self(llvm!(LLVMCreateTargetMachine(
            LLVMGetTargetFromName(c"x86-64".as_ptr()),
            c_string(TRIPLE).as_ptr(),
            c_string(processor).as_ptr(),
            c_string(features).as_ptr(),
            level,
            LLVMRelocMode::LLVMRelocStatic,
            LLVMCodeModel::LLVMCodeModelSmall,
        )))
    }

    /// For work that does not depend on the processor.
    pub fn baseline() -> Self {
        Self::new("x86-64", "", 0)
    }

    /// Gives `module` this target's triple and data layout.
    pub fn adopt(&self, module: &Module) {
        llvm!(LLVMSetTarget(module.0, c_string(TRIPLE).as_ptr()));
        let layout = llvm!(LLVMCreateTargetDataLayout(self.0));
        llvm!(LLVMSetModuleDataLayout(module.0, layout));
        llvm!(LLVMDisposeTargetData(layout));
    }

    /// Runs a pipeline in the syntax of `opt -passes`.
    pub fn run_passes(&self, module: &Module, pipeline: &str) -> Result<()> {
        let options = llvm!(LLVMCreatePassBuilderOptions());
        llvm!(LLVMPassBuilderOptionsSetSLPVectorization(options, 1));
        let error = llvm!(LLVMRunPasses(module.0, c_string(pipeline).as_ptr(), self.0, options));
        llvm!(LLVMDisposePassBuilderOptions(options));
        if !error.is_null() {
            let message = llvm!(LLVMGetErrorMessage(error));
            let text = borrowed_c_text(message);
            llvm!(LLVMDisposeErrorMessage(message));
            bail!("{text}");
        }
        take_errors()
    }

    pub fn emit_assembly(&self, module: &Module, with_comments: bool) -> Result<String> {
        llvm!(LLVMSetTargetMachineAsmVerbosity(self.0, with_comments.into()));
        Ok(String::from_utf8_lossy(&self.emit(module, LLVMCodeGenFileType::LLVMAssemblyFile)?).into_owned())
    }

    pub fn emit_object(&self, module: &Module) -> Result<Vec<u8>> {
        self.emit(module, LLVMCodeGenFileType::LLVMObjectFile)
    }

    fn emit(&self, module: &Module, kind: LLVMCodeGenFileType) -> Result<Vec<u8>> {
        let (mut message, mut buffer) = (null_mut(), null_mut());
        if llvm!(LLVMTargetMachineEmitToMemoryBuffer(self.0, module.0, kind, &mut message, &mut buffer)) != 0
        {
            bail!("{}", owned_text(message));
        }
        take_errors()?;
        Ok(take_buffer(buffer))
    }
}
