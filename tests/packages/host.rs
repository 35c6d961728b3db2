//! A crate that depends on Stockade.

fn main() -> stockade::Result<()> {
    let module = stockade::Module::load("geometry.c")?;
    let mut isolate = stockade::Isolate::builder(&module).build()?;
    let add = isolate.export::<(i32, i32), i32>("add")?;
    println!("{}", add.call(&mut isolate, (1, 2))?);
    Ok(())
}
