//! Gives tags to the globals whose address escapes, and lists them for the runtime.

use rustc_hash::{FxHashMap, FxHashSet};
use stockade_image::Checks;

use super::objects::Objects;
use super::runtime::{GLOBAL_TAGS, Runtime, TAG_SHIFT, symbol_name};
use crate::link::Interface;
use crate::llvm::{Builder, Linkage, Opcode, Value};
use crate::prepare::names;

pub fn tag(runtime: &mut Runtime, objects: &mut Objects, checks: Checks, interface: &mut Interface) {
    let (module, context) = (runtime.module, runtime.module.context());
    let globals = std::mem::take(&mut objects.escaping_globals);
    let mut records = Vec::new();
    for (&global, tag) in globals.iter().zip(GLOBAL_TAGS.cycle()) {
        let stand_in = module.add_variable("", global.content_type());
        global.replace_uses(stand_in);
        let tagged = global.constant_sum(tag << TAG_SHIFT);
        stand_in.replace_uses(tagged);
        stand_in.delete_variable();
        objects.restore_direct_accesses(global, global);
        if !global.is_read_only() {
            hide_from_back_end(tagged);
        }
        let size = context.word(objects.layout.size(global.content_type()));
        records.push(context.constant_struct(&[tagged, size, site_of(runtime, global)]));
    }
    let constant = |name: &str, contents: Value| {
        let variable = module.add_variable(name, contents.value_type());
        variable.set_initialiser(contents);
        variable.set_alignment(8).make_read_only();
        variable
    };
    let list = constant("", context.constant_struct(&records));
    list.set_linkage(Linkage::LLVMPrivateLinkage);
    let finds_leaks = checks == Checks::MemoryAndLeaks;
    let facts = [list, context.word(records.len() as u64), context.word(finds_leaks.into())];
    interface.interposed.insert(constant(&symbol_name("program"), context.constant_struct(&facts)).name());
    if finds_leaks {
        let search = module.function_named(&symbol_name("leaks"), context.void().function(&[]));
        let destructor = module.add_variable(&symbol_name("last_destructor"), context.pointer());
        destructor.set_initialiser(search);
        destructor.set_alignment(8).set_section(".fini_array.0");
    }
}

pub fn site_of(runtime: &mut Runtime, variable: Value) -> Value {
    let name = names::readable(&variable.name());
    runtime.site(if name.is_empty() { "as a literal".into() } else { format!("as `{name}`") }, false)
}

/// The back end would conclude that an access with the tag and one without it touch different bytes.
fn hide_from_back_end(constant: Value) {
    let (ty, context) = (constant.value_type(), constant.context());
    let hide = |place| Builder::before(place).call(ty, ty.opaque_identity(), &[constant]);
    let mut seen = FxHashSet::default();
    for user in constant.users().into_iter().filter(|&user| seen.insert(user)) {
        match user.opcode() {
            None if user.operation().is_some() => hide_from_back_end(user),
            _ if ty != context.pointer() && ty != context.integer(64) => {}
            Some(Opcode::LLVMPHI) => {
                let mut hidden = FxHashMap::default();
                for (index, (_, block)) in
                    (0..).zip(user.incoming()).filter(|(_, (value, _))| *value == constant)
                {
                    user.set_operand(index, *hidden.entry(block).or_insert_with(|| hide(block.terminator())));
                }
            }
            Some(_) if !user.is_function_call() => user.replace_operand(constant, hide(user)),
            _ => {}
        }
    }
}
