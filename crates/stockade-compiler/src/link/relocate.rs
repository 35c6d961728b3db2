//! Copies the sections into the image, and fills in their references.

use anyhow::{Context as _, Result, bail};
use stockade_image::abi::{self, Marker};
use stockade_image::{Callee, CodeOffset, DebugSection, Function, GateIndex, Image};

use super::exceptions;
use super::layout::Layout;
use super::objects::{Class, Form, Relocation, SectionId};
use super::reach::{Callable, Reached, stays_in_code};
use super::symbols::{Definition, Made, Resolver, Target};

/// `int3`, between functions.
const PADDING: u8 = 0xcc;

pub fn write_image(resolver: &Resolver, reached: &Reached, layout: &Layout) -> Result<Image> {
    let mut image = Image::default();
    let extent = |start: u64, size: u64| Function { start: CodeOffset(start as u32), size: size as u32 };
    let code = &mut image.code;
    code.functions =
        layout.functions.iter().map(|id| extent(layout.positions[id], resolver.section(*id).size)).collect();
    code.bytes = vec![PADDING; layout.missing_function as usize];
    code.bytes.extend(Marker::BadFunctionPointer.encoding());
    code.functions.push(extent(layout.missing_function, code.bytes.len() as u64 - layout.missing_function));
    code.constants = vec![0; layout.constants_size as usize];
    code.jump_targets = vec![CodeOffset(0); layout.jumps_size as usize / 8];
    code.gates = reached.gates.items.clone();
    let callee = |callable: &Callable| match callable {
        Callable::Function(section) => layout.function(*section).map(Callee::Function),
        Callable::Gate(gate) => {
            reached.gates.number(gate).map(|number| Callee::Gate(GateIndex(number as u32)))
        }
    };
    code.function_table = reached.address_taken.items.iter().filter_map(callee).collect();

    image.data.read_only = layout.thread_block_description().into_iter().flat_map(u64::to_le_bytes).collect();
    image.data.read_only.resize((layout.read_only.end - layout.read_only.start) as usize, 0);
    image.data.writable = vec![0; (layout.writable.end - layout.writable.start) as usize];
    image.data.zeroed_size = (layout.end - layout.writable.end) as u32;

    let span = image.code.function_table_span();
    let writer =
        Writer { resolver, reached, layout, span, constants_offset: image.code.constants_offset() as u64 };
    for (&id, relocations) in &reached.sections {
        writer.write_section(&mut image, id, relocations)?;
    }
    for (&function, section) in layout
        .functions
        .iter()
        .filter_map(|id| Some((id, *resolver.objects[id.object].unwind_sections.get(&id.index)?)))
    {
        let id = SectionId { index: section, ..function };
        let mut words = [0; 8];
        writer.fill(&mut words, id, 0, &reached.sections[&id])?;
        let (personality, table) =
            (u64::from_le_bytes(words) as u32, (u64::from_le_bytes(words) >> 32) as u32);
        exceptions::add_table(
            &mut image,
            layout.function(function).context("a function has no place")?,
            personality,
            table,
        )?;
    }
    image.debug_sections = writer.debug_sections()?;
    Ok(image)
}

struct Writer<'a> {
    resolver: &'a Resolver<'a>,
    reached: &'a Reached<'a>,
    layout: &'a Layout<'a>,
    /// Of the function table.
    span: u64,
    constants_offset: u64,
}

impl Writer<'_> {
    fn write_section(
        &self,
        image: &mut Image,
        id: SectionId,
        relocations: &[(Relocation, Target)],
    ) -> Result<()> {
        let (layout, position) = (self.layout, self.layout.positions.get(&id).copied().unwrap_or_default());
        let write = |bytes: &mut [u8], start: u64, position: u64| {
            self.fill(&mut bytes[(position - start) as usize..], id, position, relocations)
        };
        match self.resolver.section(id).class {
            Class::Code => write(&mut image.code.bytes, 0, position),
            Class::Constant => {
                write(&mut image.code.constants, 0, position)?;
                layout.guest_constants.get(&id).map_or(Ok(()), |&address| {
                    write(&mut image.data.read_only, layout.read_only.start, address)
                })
            }
            Class::Jumps => {
                self.write_jump_table(&mut image.code.jump_targets[position as usize / 8..], id, relocations);
                Ok(())
            }
            Class::ReadOnly => write(&mut image.data.read_only, layout.read_only.start, position),
            Class::ThreadData => {
                write(&mut image.data.read_only, layout.read_only.start, layout.thread_image.start + position)
            }
            Class::Array | Class::Writable => {
                write(&mut image.data.writable, layout.writable.start, position)
            }
            Class::Unwind | Class::Zeroed | Class::ThreadZeroed => Ok(()),
            Class::Debug | Class::Ignored => {
                bail!("cannot link a reference to section {}", self.resolver.section(id).name)
            }
        }
    }

    /// Writes the section, which lies at `position`, to the start of `bytes`.
    fn fill(
        &self,
        bytes: &mut [u8],
        id: SectionId,
        position: u64,
        relocations: &[(Relocation, Target)],
    ) -> Result<()> {
        let section = self.resolver.section(id);
        bytes[..section.bytes.len()].copy_from_slice(section.bytes);
        for (relocation, target) in relocations {
            let value = match section.class {
                Class::Debug => {
                    self.debug_value(*target).map_or(0, |value| value.wrapping_add_signed(relocation.addend))
                }
                class => {
                    let address = if stays_in_code(class, relocation) {
                        self.code_offset(*target)
                    } else {
                        self.guest_value(*target)?
                    };
                    let origin = match relocation.form {
                        Form::Absolute | Form::InThreadBlock => 0,
                        Form::Relative => position + relocation.offset,
                        Form::FromThreadPointer => self.layout.thread_block_size,
                    };
                    address.wrapping_add_signed(relocation.addend).wrapping_sub(origin)
                }
            };
            // Addresses wrap at 32 bits when they are used, so cutting one loses nothing.
            bytes[relocation.offset as usize..][..relocation.width]
                .copy_from_slice(&value.to_le_bytes()[..relocation.width]);
        }
        Ok(())
    }

    /// An entry with no label gets the trap that ends a function with a computed goto.
    fn write_jump_table(
        &self,
        entries: &mut [CodeOffset],
        id: SectionId,
        relocations: &[(Relocation, Target)],
    ) {
        let entries = &mut entries[..self.resolver.section(id).size as usize / 8];
        if let Some((_, Target::Defined(label))) = relocations.first() {
            let end = self.layout.positions[&label.section] + self.resolver.section(label.section).size;
            entries.fill(CodeOffset((end as usize - Marker::BadJump.encoding().len()) as u32));
        }
        for (relocation, target) in relocations {
            entries[relocation.offset as usize / 8] =
                CodeOffset(self.code_offset(*target).wrapping_add_signed(relocation.addend) as u32);
        }
    }

    fn position(&self, definition: Definition) -> Option<u64> {
        Some(self.layout.positions.get(&definition.section)? + definition.offset)
    }

    fn code_offset(&self, target: Target) -> u64 {
        let offset = match target {
            Target::Defined(definition) => match self.resolver.section(definition.section).class {
                Class::Code => self.position(definition),
                Class::Constant => self.position(definition).map(|offset| self.constants_offset + offset),
                _ => None,
            },
            _ => target
                .gate()
                .and_then(|gate| self.reached.gates.number(&gate))
                .map(|number| GateIndex(number as u32).offset() as u64),
        };
        offset.unwrap_or(self.layout.missing_function)
    }

    fn guest_value(&self, target: Target) -> Result<u64> {
        let layout = self.layout;
        let pointer_to = |callable| self.reached.address_taken.number(&callable).map(abi::function_pointer);
        let array =
            |name| layout.arrays.get(name).cloned().unwrap_or(layout.writable.start..layout.writable.start);
        let value = match target {
            Target::Defined(definition) => match self.resolver.section(definition.section).class {
                Class::Code => pointer_to(Callable::Function(definition.section)),
                Class::Constant => {
                    layout.guest_constants.get(&definition.section).map(|address| address + definition.offset)
                }
                Class::Jumps => self
                    .position(definition)
                    .map(|offset| u64::from(abi::DISPATCH_TABLE_PLACEHOLDER) + self.span + offset),
                _ => self.position(definition),
            },
            Target::Service(_) | Target::Import(_) => {
                target.gate().and_then(|gate| pointer_to(Callable::Gate(gate)))
            }
            Target::Null | Target::Undefined(_) => Some(0),
            Target::Made(made) => Some(match made {
                Made::FunctionMask => abi::function_pointer_mask(self.span).into(),
                Made::ArrayStart(name) => array(name).start,
                Made::ArrayEnd(name) => array(name).end,
                Made::ThreadBlockDescription | Made::CodeEnd => layout.read_only.start,
                Made::DataEnd => layout.writable.end,
                Made::End => layout.end,
            }),
        };
        value.context("cannot link a reference to a section that has no address")
    }

    /// `None` for what is not in the image.
    fn debug_value(&self, target: Target) -> Option<u64> {
        let Target::Defined(definition) = target else { return None };
        let is_code = self.resolver.section(definition.section).class == Class::Code;
        Some(self.position(definition)? + if is_code { abi::DEBUG_CODE_BASE } else { 0 })
    }

    fn debug_sections(&self) -> Result<Vec<DebugSection>> {
        let empty = |(&name, &size): (&&str, &u64)| DebugSection {
            name: name.to_owned(),
            bytes: vec![0; size as usize],
        };
        let mut sections: Vec<_> = self.layout.debug_sizes.iter().map(empty).collect();
        for (&id, &position) in
            self.layout.positions.iter().filter(|(id, _)| self.resolver.section(**id).class == Class::Debug)
        {
            let resolve = |relocation: Relocation| {
                self.resolver.resolve(id.object, relocation.symbol).map(|target| (relocation, target))
            };
            let relocations = self.resolver.objects[id.object]
                .relocations(id.index)?
                .into_iter()
                .map(resolve)
                .collect::<Result<Vec<_>>>()?;
            for section in
                sections.iter_mut().filter(|section| section.name == self.resolver.section(id).name)
            {
                self.fill(&mut section.bytes[position as usize..], id, position, &relocations)?;
            }
        }
        Ok(sections)
    }
}
