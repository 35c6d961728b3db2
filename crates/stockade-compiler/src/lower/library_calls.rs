//! Operations for which the back end would call a library through the native stack: with a
//! `long double` argument, or with a pointer to a second result. As plain calls they follow the guest's convention.

use anyhow::{Result, bail};

use super::stack_object;
use crate::llvm::{Builder, Module, Opcode, Type, TypeKind, Value};

/// Intrinsics that are named as in C.
const MATHEMATICS: &[&str] = &[
    "acos",
    "asin",
    "atan",
    "atan2",
    "ceil",
    "cos",
    "cosh",
    "exp",
    "exp10",
    "exp2",
    "floor",
    "fma",
    "ldexp",
    "llrint",
    "llround",
    "log",
    "log10",
    "log2",
    "lrint",
    "lround",
    "nearbyint",
    "pow",
    "rint",
    "round",
    "roundeven",
    "sin",
    "sinh",
    "tan",
    "tanh",
    "trunc",
];
/// Operations on `long double` that become instructions.
const INLINE: &[&str] = &[
    "arithmetic",
    "canonicalize",
    "copysign",
    "fabs",
    "fadd",
    "fake",
    "fcmp",
    "fcmps",
    "fdiv",
    "fmul",
    "fmuladd",
    "fpext",
    "fptosi",
    "fptoui",
    "fptrunc",
    "fsub",
    "is",
    "sqrt",
];

/// Returns whether it replaced `instruction`.
pub fn lower(module: &Module, instruction: Value) -> Result<bool> {
    let Some((operation, operands)) = operation_of(instruction) else {
        keep_as_call(instruction);
        return Ok(false);
    };
    let Some(argument) = operands.first().map(|operand| operand.value_type().scalar()) else {
        return Ok(false);
    };
    let result = instruction.value_type();
    let Some(name) = library_function(&operation, argument, result.scalar()) else {
        if argument.is_long_double() && !INLINE.contains(&operation.as_str()) {
            bail!(
                "it applies `{operation}` to a long double, for which the guest has no routine; use double"
            );
        }
        return Ok(false);
    };
    let builder = Builder::before(instruction);
    let is_pair = result.kind() == TypeKind::LLVMStructTypeKind;
    let result_types = if is_pair { result.fields() } else { vec![result] };
    let call = |operands: &[Value]| {
        let (first, second) = (result_types[0].scalar(), result_types.get(1).map(|second| second.scalar()));
        let Some(second) = second else { return vec![builder.call_library(module, &name, first, operands)] };
        let [first_out, second_out] = [first, second].map(|content| stack_object(instruction, content));
        let first = if operation == "sincos" {
            builder.call_library(
                module,
                &name,
                builder.context.void(),
                &[operands[0], first_out, second_out],
            );
            builder.load(first, first_out, 1)
        } else {
            builder.call_library(module, &name, first, &[operands[0], second_out])
        };
        vec![first, builder.load(second, second_out, 1)]
    };
    let results = match operands[0].value_type().vector_length() {
        None => call(&operands),
        Some(length) => (0..length).fold(
            result_types.iter().map(|vector| vector.poison()).collect(),
            |vectors: Vec<_>, lane| {
                let pick = |&operand: &Value| {
                    operand
                        .value_type()
                        .vector_length()
                        .map_or(operand, |_| builder.extract_element(operand, lane))
                };
                let elements = call(&operands.iter().map(pick).collect::<Vec<_>>());
                vectors
                    .into_iter()
                    .zip(elements)
                    .map(|(vector, element)| builder.insert_element(vector, element, lane))
                    .collect()
            },
        ),
    };
    instruction.replace_with(if is_pair {
        (0..)
            .zip(results)
            .fold(result.poison(), |pair, (index, field)| builder.insert_field(pair, field, index))
    } else {
        results[0]
    });
    Ok(true)
}

/// The back end would merge these into `sincos`.
fn keep_as_call(instruction: Value) {
    if instruction.is_call() && instruction.callee().is_function() {
        let name = instruction.callee().name();
        if matches!(name.trim_end_matches(['f', 'l']), "sin" | "cos") {
            instruction.add_keyword("nobuiltin");
        }
    }
}

fn operation_of(instruction: Value) -> Option<(String, Vec<Value>)> {
    let unary = |name: &str| Some((name.to_owned(), vec![instruction.operand(0)]));
    match instruction.opcode()? {
        Opcode::LLVMFRem => Some(("frem".to_owned(), vec![instruction.operand(0), instruction.operand(1)])),
        Opcode::LLVMFPToSI => unary("fptosi"),
        Opcode::LLVMFPToUI => unary("fptoui"),
        Opcode::LLVMFPExt => unary("fpext"),
        Opcode::LLVMFPTrunc => unary("fptrunc"),
        _ => {
            let name = instruction.intrinsic()?;
            let operation =
                name.trim_start_matches("experimental.constrained.").split('.').next()?.to_owned();
            let mut operands = instruction.arguments();
            operands.retain(|operand| operand.value_type().kind() != TypeKind::LLVMMetadataTypeKind);
            Some((operation, operands))
        }
    }
}

fn library_function(operation: &str, argument: Type, result: Type) -> Option<String> {
    use TypeKind::*;
    let suffix = match argument.kind() {
        LLVMFloatTypeKind => "f",
        LLVMDoubleTypeKind => "",
        LLVMX86_FP80TypeKind => "l",
        LLVMFP128TypeKind => "f128",
        _ => return None,
    };
    if matches!(operation, "frexp" | "modf" | "sincos" | "sin" | "cos") {
        return Some(format!("{operation}{suffix}"));
    }
    if !argument.is_long_double() {
        return None;
    }
    let is_wide = result.integer_bits() > Some(64);
    let name = match (operation, result.kind()) {
        ("frem", _) => "fmodl",
        ("minnum", _) => "fminl",
        ("maxnum", _) => "fmaxl",
        ("minimum", _) => "fminimuml",
        ("maximum", _) => "fmaximuml",
        ("minimumnum", _) => "fminimum_numl",
        ("maximumnum", _) => "fmaximum_numl",
        ("powi", _) => "__powixf2",
        ("fptosi", _) if is_wide => "__fixxfti",
        ("fptoui", _) if is_wide => "__fixunsxfti",
        ("fpext", _) => "__extendxftf2",
        ("fptrunc", LLVMHalfTypeKind) => "__truncxfhf2",
        ("fptrunc", LLVMBFloatTypeKind) => "__truncxfbf2",
        _ => return MATHEMATICS.contains(&operation).then(|| format!("{operation}l")),
    };
    Some(name.to_owned())
}
