//! Keeps the attributes that say what a function does, and replaces those that say how to compile it.

use anyhow::{Result, bail};

use crate::llvm::{Place, Value};
use crate::processor::Processor;

/// The quoted attributes that stay, by the start of their keys.
const KEPT: &[&str] = &[
    "alloc-",
    "approx-func-fp-math",
    "denormal-fp-math",
    "disable-tail-calls",
    "min-legal-vector-width",
    "no-builtin",
    "no-infs-fp-math",
    "no-nans-fp-math",
    "no-signed-zeros-fp-math",
    "no-trapping-math",
    "prefer-vector-width",
];

/// These guard or instrument the native stack, which the guest cannot reach anyway.
const DROPPED: &[&str] = &[
    "alignstack",
    "fn_ret_thunk_extern",
    "jumptable",
    "nocf_check",
    "noimplicitfloat",
    "nonlazybind",
    "safestack",
    "shadowcallstack",
    "speculative_load_hardening",
    "ssp",
    "sspreq",
    "sspstrong",
    "uwtable",
];

pub fn rebuild(function: Value, processor: &Processor) -> Result<()> {
    if function.name().starts_with("llvm.") {
        return Ok(());
    }
    if function.has_embedded_data() {
        bail!(
            "it has prologue or prefix data, which are raw bytes among the code; compile it without -fsanitize"
        );
    }
    if function.uses_collector() {
        bail!("it names a garbage collector, which would need the native stack; remove its `gc` attribute");
    }
    if !function.is_declaration() && function.attribute(Place::Function, "naked").is_some() {
        bail!("it is naked, so it assumes the native calling convention; write it as an ordinary function");
    }
    let mut requested_features = String::new();
    for (key, value) in
        function.attributes(Place::Function).into_iter().filter_map(|attribute| attribute.as_text())
    {
        if !KEPT.iter().any(|kept| key.starts_with(kept)) {
            function.remove_text_attribute(&key);
        }
        if key == "target-features" {
            requested_features = value;
        }
    }
    DROPPED.iter().for_each(|keyword| function.remove_keyword(Place::Function, keyword));
    // Each of these puts a word in front of the function.
    ["func_sanitize", "kcfi_type", "pcsections"].into_iter().for_each(|kind| function.erase_metadata(kind));
    let features = processor.features_with(&requested_features);
    for (key, value) in [
        ("target-cpu", processor.name.as_str()),
        ("tune-cpu", processor.tuning()),
        ("target-features", &features),
    ] {
        function.add_attribute(Place::Function, function.context().text_attribute(key, value));
    }
    Ok(())
}
