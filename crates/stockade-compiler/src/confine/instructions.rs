//! Rewrites one instruction.

use std::fmt::Write as _;

use anyhow::{Context as _, Result, bail};
use stockade_image::abi::{DISPATCH_TABLE_PLACEHOLDER, Marker, ThreadSlot};

use super::operands::{self, Memory, NATIVE_STACK_ESCAPES, slot};
use super::{Rewriter, marker_text};
use crate::link::FUNCTION_MASK_SYMBOL;
use crate::lower::label_table_name;

const PREFIXES: &[&str] =
    &["addr32", "data16", "lock", "rep", "repe", "repne", "repnz", "repz", "xacquire", "xrelease"];

impl<'a> Rewriter<'a> {
    pub(super) fn instruction(&mut self, line: &'a str) -> Result<()> {
        let (mut rest, comment) = line.split_once('#').unwrap_or((line, ""));
        let mnemonic = loop {
            let (word, after) = rest.split_once([' ', '\t', ';']).unwrap_or((rest, ""));
            rest = after.trim();
            if PREFIXES.contains(&word) || word.starts_with('{') {
                self.prefixes.push(word);
            } else if word.is_empty() {
                // The prefixes wait for the next line.
                return Ok(());
            } else if word != "notrack" {
                break word;
            }
        };
        let shown = || format!("`{mnemonic} {rest}`");
        self.rewrite(mnemonic, &operands::split(rest), comment.contains("TAILCALL")).with_context(shown)?;
        self.prefixes.clear();
        Ok(())
    }

    fn rewrite(&mut self, mnemonic: &str, operands: &[&str], is_tail_call: bool) -> Result<()> {
        let is_branch =
            mnemonic.starts_with('j') || mnemonic.starts_with("call") || mnemonic.starts_with("loop");
        match (mnemonic, operands) {
            (_, [target]) if is_branch => match target.strip_prefix('*') {
                Some(target) if mnemonic.starts_with("call") => self.indirect_call("callq", target)?,
                Some(target) => self.indirect_jump(target, is_tail_call)?,
                None => self.write(mnemonic, operands),
            },
            ("cpuid", _) => self.emit(&marker_text(Marker::Cpuid)),
            ("xgetbv", _) => self.emit(&marker_text(Marker::Xgetbv)),
            // The direction flag is always clear.
            ("cld", _) => {}
            ("movsb" | "movsw" | "movsl" | "movsq" | "stosb" | "stosw" | "stosl" | "stosq", _) => {
                self.string_loop(mnemonic)?
            }
            // These store through %rdi.
            ("maskmovq" | "maskmovdqu" | "vmaskmovdqu", _) => {
                self.emit("gs\naddr32");
                self.write(mnemonic, operands);
            }
            // A locked no-op is a fence. Without a frame, it would touch the return address.
            ("orl" | "orq" | "addl" | "addq", ["$0", target])
                if self.prefixes == ["lock"] && target.ends_with("(%rsp)") =>
            {
                self.write("orq", &["$0", &slot(ThreadSlot::StackLimit)]);
            }
            // Code that reads the stack pointer compares it with the addresses of its objects.
            ("movq", ["%rsp", target]) if self.in_inline_assembly && target.starts_with("%r") => {
                self.write("movq", &[&slot(ThreadSlot::StackPointer), target]);
            }
            ("leaw" | "leal" | "leaq", [address, target]) => {
                self.address_calculation(mnemonic, address, target)?
            }
            (_, [sources @ .., _]) if sources.iter().any(|source| matches!(*source, "%rsp" | "%esp")) => {
                bail!(NATIVE_STACK_ESCAPES)
            }
            _ if mnemonic.starts_with("nop") => self.write(mnemonic, operands),
            _ => self.access(
                mnemonic.strip_prefix("movabs").map_or(mnemonic, |size| move_of(size, operands)),
                operands,
            )?,
        }
        Ok(())
    }

    fn access(&mut self, mnemonic: &str, operands: &[&str]) -> Result<()> {
        let found = operands
            .iter()
            .enumerate()
            .find_map(|(position, operand)| Some((position, Memory::parse(operand)?)));
        let Some((position, memory)) = found else {
            self.write(mnemonic, operands);
            return Ok(());
        };
        if memory.needs_address_prefix() && !self.prefixes.contains(&"addr32") {
            self.prefixes.push("addr32");
        }
        let (confined, mut operands) = (memory.confined()?, operands.to_vec());
        operands[position] = confined.as_deref().unwrap_or(operands[position]);
        self.write(mnemonic, &operands);
        Ok(())
    }

    /// An address in a register is a guest address, also that of a constant.
    fn address_calculation(&mut self, mnemonic: &str, address: &str, target: &str) -> Result<()> {
        let memory = Memory::parse(address).context("its operand is no address")?;
        match memory.base {
            "%rsp" | "%esp" if target != "%rsp" => bail!(NATIVE_STACK_ESCAPES),
            "%rip" if mnemonic == "leaq" => {
                self.write("movq", &[&format!("${}", memory.displacement), target])
            }
            "%rip" => self.write(mnemonic, &[memory.displacement, target]),
            _ => self.write(mnemonic, &[address, target]),
        }
        Ok(())
    }

    /// No argument travels in %r11, so it is free.
    fn indirect_call(&mut self, mnemonic: &str, target: &str) -> Result<()> {
        if target != "%r11" {
            self.access("movq", &[target, "%r11"])?;
        }
        let trap = self.trap_label(Marker::BadFunctionPointer);
        writeln!(
            self.output,
            "testl ${FUNCTION_MASK_SYMBOL}, %r11d\njne {trap}\n{mnemonic} *{DISPATCH_TABLE_PLACEHOLDER}(%r11d)"
        )?;
        Ok(())
    }

    fn indirect_jump(&mut self, target: &str, is_tail_call: bool) -> Result<()> {
        if let Some(memory) = Memory::parse(target)
            && let Some(&length) = self.table_lengths.get(memory.displacement)
        {
            return self.table_jump(memory.displacement, length, memory.index);
        }
        match self.labels.get(self.function.name) {
            Some(&length) if !is_tail_call && target.starts_with('%') => {
                self.table_jump(&label_table_name(self.function.name), length, target)
            }
            Some(_) if !is_tail_call => {
                bail!("the target of a computed goto is not in a register; use a switch")
            }
            _ => self.indirect_call("jmpq", target),
        }
    }

    fn table_jump(&mut self, table: &str, length: usize, index: &str) -> Result<()> {
        let trap = self.trap_label(Marker::BadJump);
        Ok(writeln!(self.output, "cmpq ${length}, {index}\njae {trap}\njmpq *{table}(,{index},8)")?)
    }

    /// A string instruction writes through %es, which no prefix overrides. The loop keeps the flags.
    fn string_loop(&mut self, mnemonic: &str) -> Result<()> {
        let (operation, suffix) = mnemonic.split_at(4);
        let (register, size) = match suffix {
            "b" => ("%al", 1),
            "w" => ("%ax", 2),
            "l" => ("%eax", 4),
            _ => ("%rax", 8),
        };
        let mut step = format!("mov{suffix} {register}, %gs:(%edi)\nleaq {size}(%rdi), %rdi");
        if operation == "movs" {
            step = format!("mov{suffix} %gs:(%esi), {register}\nleaq {size}(%rsi), %rsi\n{step}");
        }
        if self.prefixes.iter().any(|prefix| prefix.starts_with("rep")) {
            let label = format!(".Lstring.{}", self.fresh_number());
            step = format!(
                "{label}:\njrcxz {label}.end\n{step}\nleaq -1(%rcx), %rcx\njmp {label}\n{label}.end:"
            );
        }
        Ok(writeln!(self.output, "pushq %rax\n{step}\npopq %rax")?)
    }

    fn write(&mut self, mnemonic: &str, operands: &[&str]) {
        for prefix in self.prefixes.drain(..) {
            self.output += prefix;
            self.output.push(if prefix.starts_with('{') { ' ' } else { '\n' });
        }
        self.output += mnemonic;
        for (position, operand) in operands.iter().enumerate() {
            self.output += if position == 0 { " " } else { ", " };
            self.output += operand;
        }
        self.output.push('\n');
    }
}

/// `movabs` with a memory operand has no form with a 32-bit address.
fn move_of(size: &str, operands: &[&str]) -> &'static str {
    match size {
        _ if operands.first().is_some_and(|source| source.starts_with('$')) => "movabsq",
        "b" => "movb",
        "w" => "movw",
        "l" => "movl",
        _ => "movq",
    }
}
