//! `stockade verify` and `stockade inspect`.

use std::io::{self, Write};
use std::process::ExitCode;

use stockade::{Function, Image, Result, text};

use crate::arguments::{Inspect, Verify};
use crate::{failure, print_with};

pub fn verify(options: &Verify) -> Result<ExitCode> {
    let name = options.image.display();
    if options.raw {
        let code =
            std::fs::read(&options.image).map_err(|cause| failure(format!("cannot read {name}: {cause}")))?;
        stockade::verify_machine_code(&code)
            .map_err(|cause| failure(format!("{name} is rejected: {cause}")))?;
    } else {
        Image::read(&options.image)?.verify()?;
    }
    print_with(|output| writeln!(output, "{}: verified", text::printable_line(&name.to_string())))
}

pub fn inspect(options: &Inspect) -> Result<ExitCode> {
    let image = Image::read(&options.image)?;
    // C++ names end in their parameters, which nobody wants to type.
    let is_called = |name: &str, wanted: &str| {
        name.strip_prefix(wanted).is_some_and(|rest| rest.is_empty() || rest.starts_with('('))
    };
    let mut functions: Vec<_> = image.functions().map(|function| (function.name(), function)).collect();
    if !options.function.is_empty() {
        functions.retain(|(name, _)| options.function.iter().any(|wanted| is_called(name, wanted)));
    }
    if let Some(missing) =
        options.function.iter().find(|wanted| !functions.iter().any(|(name, _)| is_called(name, wanted)))
    {
        let image = options.image.display();
        return Err(failure(format!(
            "{image} has no function {missing}; it may have been inlined, and --summary lists the rest"
        )));
    }
    print_with(|output| {
        print_summary(output, &image, &functions)?;
        if options.summary { Ok(()) } else { print_disassembly(output, &functions) }
    })
}

fn print_summary(output: &mut dyn Write, image: &Image, functions: &[(String, Function)]) -> io::Result<()> {
    let features = image.required_features().collect::<Vec<_>>().join(" ");
    writeln!(output, "kind: {}", if image.is_library() { "library" } else { "program" })?;
    writeln!(output, "measurement: {}", image.measurement())?;
    writeln!(output, "processor: {}", image.processor())?;
    writeln!(output, "required features: {}", if features.is_empty() { "none" } else { &features })?;
    if let Some(option) = image.checks().option() {
        writeln!(output, "built with: {option}")?;
    }
    if image.is_library() {
        for (title, names) in
            [("exports", image.exports().collect::<Vec<_>>()), ("imports", image.imports().collect())]
        {
            writeln!(output, "\n{title}:")?;
            names.iter().try_for_each(|name| writeln!(output, "  {name}"))?;
        }
    }
    let sizes = image.sizes();
    writeln!(output, "\nsizes in bytes:")?;
    for (part, size) in [
        ("code", sizes.code),
        ("constant data", sizes.constant_data),
        ("initialised data", sizes.initialised_data),
        ("zeroed data", sizes.zeroed_data),
        ("bitcode", sizes.bitcode),
        ("debug information", sizes.debug_information),
    ] {
        writeln!(output, "{size:>10}  {part}")?;
    }
    writeln!(output, "\nfunctions:\n{:>10}  {:>8}  name", "offset", "size")?;
    functions.iter().try_for_each(|(name, function)| {
        writeln!(output, "{:>#10x}  {:>8}  {name}", function.offset(), function.size())
    })
}

fn print_disassembly(output: &mut dyn Write, functions: &[(String, Function)]) -> io::Result<()> {
    writeln!(output, "\ndisassembly:")?;
    for (name, function) in functions {
        writeln!(output, "\n{name}:")?;
        for instruction in function.instructions() {
            writeln!(output, "{:>#10x}  {}", instruction.offset, instruction.text)?;
        }
    }
    Ok(())
}
