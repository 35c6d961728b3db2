//! Measures the embedding API beside Wasmtime's, in one process. `docs/embedding.md` describes the method.

mod crossings;
mod density;
mod peer;

use stockade::{Compiler, Isolate, IsolateBuilder, Module};
use wasmtime::{Result, bail};

type Part = fn(&Module) -> Result<()>;

const PARTS: [(&str, Part); 4] = [
    ("crossings", crossings::compare),
    ("scaling", crossings::scale),
    ("density", density::fill),
    ("leaks", density::churn),
];

fn main() -> Result<()> {
    let selected: Vec<String> = std::env::args().skip(1).collect();
    if let Some(unknown) = selected.iter().find(|name| PARTS.iter().all(|(known, _)| known != name)) {
        bail!("nothing is named {unknown}; choose from {}", PARTS.map(|(name, _)| name).join(", "));
    }
    let source = include_bytes!("../guest.c").as_slice();
    let module = Module::new(Compiler::new().stream("guest.c", source, None)?.as_library().compile()?)?;
    for (name, run) in PARTS {
        if selected.is_empty() || selected.iter().any(|selected| selected == name) {
            println!();
            run(&module)?;
        }
    }
    Ok(())
}

fn builder(module: &Module) -> IsolateBuilder {
    Isolate::builder(module).import("tick", |x: i32| x + 1)
}
