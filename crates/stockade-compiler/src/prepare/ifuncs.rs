//! Turns each function that a resolver chooses at load time into a stub that asks on its first call.

use crate::llvm::{Builder, Linkage, Module, Place, Predicate, TailCall, Value};

pub fn replace_with_stubs(module: &Module) {
    for ifunc in module.ifuncs() {
        let name = ifunc.name();
        let stub = module.add_function("", ifunc.content_type());
        stub.set_linkage(ifunc.linkage());
        write_stub(module, stub, ifunc);
        ifunc.replace_uses(stub);
        ifunc.delete_ifunc();
        stub.set_name(&name);
    }
}

fn write_stub(module: &Module, stub: Value, ifunc: Value) {
    let pointer = module.context().pointer();
    let choice = module.add_variable("", pointer);
    choice.set_linkage(Linkage::LLVMPrivateLinkage);
    choice.set_initialiser(pointer.zero());

    let [entry, resolve, forward] = [(); 3].map(|()| stub.append_block());
    let builder = Builder::at_end(entry);
    let known = builder.load(pointer, choice, 8);
    builder.branch(builder.compare(Predicate::LLVMIntEQ, known, pointer.zero()), resolve, forward);

    let builder = Builder::at_end(resolve);
    let resolved = builder.call(pointer, ifunc.ifunc_resolver(), &[]);
    builder.store(resolved, choice, 8);
    builder.jump(forward);

    let builder = Builder::at_end(forward);
    let target = builder.phi(pointer, &[(known, entry), (resolved, resolve)]);
    let call = builder.call_as(stub.content_type(), target, &stub.parameters());
    call.set_tail_call(TailCall::LLVMTailCallKindMustTail);
    builder.finish((!call.value_type().is_void()).then_some(call));

    // An ifunc has no attributes, so only its callers tell which arguments travel by value.
    let is_plain_call = |user: &Value| {
        user.is_call() && user.callee() == ifunc && user.call_signature() == stub.content_type()
    };
    if let Some(caller) = ifunc.users().into_iter().find(is_plain_call) {
        for place in (0..stub.parameters().len()).map(Place::Parameter) {
            for attribute in
                ["byval", "align"].into_iter().filter_map(|keyword| caller.attribute(place, keyword))
            {
                stub.add_attribute(place, attribute);
                call.add_attribute(place, attribute);
            }
        }
    }
}
