//! Vets inline assembly before LLVM's assembler sees it. The verifier judges the instructions later.

use anyhow::{Result, bail};
use rustc_hash::FxHashSet;

use super::names::is_symbol_character;
use crate::llvm::{Builder, Module, Opcode, Value};

const HARMLESS_DIRECTIVES: &[&str] = &[".align", ".att_syntax", ".balign", ".intel_syntax", ".p2align"];
/// Directives ignore case, so these could pass for local labels, which start with `.L`.
const DIRECTIVES_LIKE_LABELS: &[&str] =
    &[".lcomm", ".line", ".loc", ".loc_label", ".local", ".long", ".lto_discard", ".lto_set_conditional"];
/// Code that has to build with old assemblers spells these out.
const SPELLED_INSTRUCTIONS: &[(&str, &str)] = &[
    (".byte0x0f,0x01,0xd0", "xgetbv"),
    (".byte0x0f,0x01,0xf9", "rdtscp"),
    (".byte0x0f,0x31", "rdtsc"),
    (".byte0x0f,0xa2", "cpuid"),
    (".byte0xf3,0x90", "pause"),
];
/// The number, then the arguments.
const SYSTEM_CALL_REGISTERS: [&str; 7] = ["ax", "di", "si", "dx", "10", "8", "9"];

pub fn refuse_file_scope(module: &Module) -> Result<()> {
    const IGNORED: &[&str] =
        &["#", ".att_syntax", ".ident", ".intel_syntax", ".symver", ".globl _ZSt21ios_base_library_init"];
    let text = module.assembly();
    let matters = |line: &&str| !line.is_empty() && !IGNORED.iter().any(|start| line.starts_with(start));
    if let Some(line) = text.split(['\n', ';']).map(str::trim).find(matters) {
        bail!(
            "cannot confine assembly at file scope (`{line}`); build the portable version of this code, or use asm inside a function"
        );
    }
    module.set_assembly("");
    Ok(())
}

pub fn vet(module: &Module, function: Value, words: &mut FxHashSet<String>) -> Result<()> {
    for call in function.instructions().into_iter().filter(|instruction| instruction.is_call()) {
        let Some((text, constraints)) = call.callee().as_inline_assembly() else { continue };
        let squeezed: String = text.to_lowercase().split_whitespace().collect();
        let squeezed = squeezed.trim_end_matches(';');
        let is_plain_call = call.has_opcode(Opcode::LLVMCall);
        if is_plain_call && squeezed == "syscall" {
            replace_system_call(module, call, &constraints)?;
        } else if is_plain_call
            && let Some((_, name)) = SPELLED_INSTRUCTIONS.iter().find(|(bytes, _)| *bytes == squeezed)
        {
            call.set_operand(
                call.arguments().len() as u32,
                call.call_signature().inline_assembly(name, &constraints),
            );
        } else if let Some(directive) = forbidden_directive(&text) {
            bail!(
                "its inline assembly uses `{directive}`, and directives and strings are not allowed; write instructions by name"
            );
        } else {
            words.extend(
                text.split(|character| character == '$' || !is_symbol_character(character))
                    .map(str::to_owned),
            );
        }
    }
    Ok(())
}

/// Looks at every word, and not only where a statement starts: `$` can splice text anywhere.
fn forbidden_directive(text: &str) -> Option<&str> {
    if let Some(at) = text.find(['"', '\\']) {
        return Some(&text[at..=at]);
    }
    let is_word_character = |character: char| character.is_ascii_alphanumeric() || "_.".contains(character);
    let starts =
        text.match_indices('.').map(|(at, _)| at).filter(|&at| !text[..at].ends_with(is_word_character));
    starts
        .map(|at| {
            text[at..].split_at(text[at..].find(|next| !is_word_character(next)).unwrap_or(text.len() - at))
        })
        .find_map(|(word, after)| {
            let lower = word.to_ascii_lowercase();
            let is_label = word.starts_with(".L") && !DIRECTIVES_LIKE_LABELS.contains(&lower.as_str());
            let is_position = word.bytes().all(|byte| byte == b'.') && !after.starts_with('$');
            let is_harmless = HARMLESS_DIRECTIVES.contains(&lower.as_str());
            (!(is_label || is_position || is_harmless) || after.starts_with("$(")).then_some(word)
        })
}

fn replace_system_call(module: &Module, call: Value, constraints: &str) -> Result<()> {
    let (builder, word) = (Builder::before(call), module.context().integer(64));
    let register = |constraint: &str| {
        let name = constraint.trim_start_matches(['=', '&']).strip_prefix('{')?.strip_suffix('}')?;
        let name = name.trim_start_matches(['r', 'e']);
        SYSTEM_CALL_REGISTERS.iter().position(|known| *known == name)
    };
    let (outputs, inputs): (Vec<_>, Vec<_>) = constraints
        .split(',')
        .filter(|constraint| !constraint.starts_with('~') && !constraint.is_empty())
        .partition(|constraint| constraint.starts_with('=') && !constraint.starts_with("=*"));
    let mut arguments = [word.zero(); SYSTEM_CALL_REGISTERS.len()];
    for (constraint, value) in
        inputs.into_iter().zip(call.arguments()).filter(|(constraint, _)| !constraint.contains('*'))
    {
        let tied = constraint.parse::<usize>().ok().and_then(|index| outputs.get(index).copied());
        let Some(position) = register(tied.unwrap_or(constraint)) else {
            bail!(
                "its inline `syscall` has an operand in no fixed register (`{constraint}`); call syscall() instead"
            );
        };
        arguments[position] = match value.value_type().integer_bits() {
            Some(_) => builder.resize(value, word, true),
            None => builder.cast(Opcode::LLVMPtrToInt, value, word),
        };
    }
    let callee =
        module.function_named("__stockade_syscall", word.function(&[word; SYSTEM_CALL_REGISTERS.len()]));
    arguments[0] = builder.call(word, callee, &arguments);

    // The kernel changes only %rax, and two registers that hold nothing of use.
    let output = |constraint: &str, wanted: crate::llvm::Type| {
        let value = register(constraint).map_or(word.zero(), |position| arguments[position]);
        match wanted.integer_bits() {
            Some(_) => builder.resize(value, wanted, true),
            None => builder.cast(Opcode::LLVMIntToPtr, value, wanted),
        }
    };
    let result_type = call.value_type();
    call.replace_with(match outputs[..] {
        [] => arguments[0],
        [only] => output(only, result_type),
        _ => (0..).zip(outputs.iter().zip(result_type.fields())).fold(
            result_type.poison(),
            |result, (index, (constraint, field))| {
                builder.insert_field(result, output(constraint, field), index)
            },
        ),
    });
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::forbidden_directive;

    #[test]
    fn directives_are_found_wherever_they_hide() {
        for text in [
            ".incbin x",
            "nop; .byte 1",
            "1:.INCBIN x",
            "/**/.include x",
            ".Long 1",
            "$(.$)incbin x",
            ".L$(ong$) 1",
            "\".byte\" 1",
        ] {
            assert!(forbidden_directive(text).is_some(), "{text}");
        }
    }

    #[test]
    fn labels_alignment_and_comments_pass() {
        for text in [
            ".Lloop${:uid}: jmp .Lloop${:uid}",
            ".p2align 4",
            "jmp .",
            "nop # see f.c. Or not...",
            ".intel_syntax noprefix",
        ] {
            assert_eq!(forbidden_directive(text), None, "{text}");
        }
    }
}
