//! Loads a plug-in that registers packed functions, and finds out what it offers.
//!
//! `cargo run --release --example plug-in`

use stockade::{Callback, Isolate, Module, PackedFunction, Result, Value};

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/plug-in/statistics.cpp");

fn main() -> Result<()> {
    let log = Callback::new(|_, arguments| {
        arguments.iter().for_each(|line| println!("the plug-in says {line}"));
        Ok(Value::Null)
    });
    let plug_in = &mut Isolate::builder(&Module::load(SOURCE)?)
        .packed("log", &log)
        .on_registration(|id, name| println!("it registers {name} as {id}"))
        .build()?;
    assert_eq!(plug_in.packed_names(), ["mean", "running_total"]);

    let mean = plug_in.packed("mean").expect("it is in the list");
    assert_eq!(mean.call(plug_in, (&[1.0, 2.0, 6.0],))?, 3.0.into());
    println!("it refuses a string: {}", mean.call(plug_in, ("text",)).unwrap_err());

    // A function is a value too. This one is a lambda with state of its own.
    let make = plug_in.packed_by_id(1).expect("ids are dense");
    let add: PackedFunction = make.call(plug_in, ())?.to()?;
    add.call(plug_in, (1.5,))?;
    assert_eq!(add.call(plug_in, (2,))?, 3.5.into());
    Ok(())
}
