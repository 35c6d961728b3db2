//! Links confined objects into an image.
//!
//! The kind of a relocation says what a reference means. A relative one from code to a function is a
//! call. Any other to a function takes its address, and gets a slot in the function table.

mod exceptions;
mod layout;
mod objects;
mod reach;
mod relocate;
mod symbols;

use anyhow::{Result, anyhow};
use rustc_hash::FxHashSet;
use stockade_image::{Export, ExportTarget, Image, Kind};

use crate::prepare::names;
use layout::Layout;
use objects::Object;
pub use objects::{is_array_section, read_sysroot};
use symbols::Resolver;
pub use symbols::Sysroot;

/// Sections that confinement makes, by the start of their names.
pub const CONSTANTS_SECTION: &str = ".stockade.constants";
pub const JUMPS_SECTION: &str = ".stockade.jumps";
/// Followed by the name of a function's section: its personality routine and exception table.
pub const UNWIND_SECTION: &str = ".stockade.unwind";
/// Stands for the mask of an indirect call, which depends on the size of the function table.
pub const FUNCTION_MASK_SYMBOL: &str = "__stockade_function_mask";

/// What the user's code shows to the rest of the image. All are symbol names.
#[derive(Default)]
pub struct Interface {
    /// What the sysroot calls as `main`.
    pub main: Option<String>,
    pub exports: Vec<String>,
    /// Crash reports and the host read these, even if the program never does.
    pub thread_locals: Vec<String>,
    /// What the user's code takes from the host, unless it has a definition of its own.
    pub imports: Vec<String>,
    /// The user's definitions that the sysroot uses too.
    pub interposed: FxHashSet<String>,
    /// In a library, those of them that nothing defines are imports.
    pub declared_functions: FxHashSet<String>,
}

pub fn link<'a>(
    user_objects: &'a [Vec<u8>],
    sysroot: Sysroot<'a>,
    interface: &'a Interface,
    kind: Kind,
) -> Result<Image> {
    let user_objects = user_objects.iter().map(|bytes| Object::parse(bytes, None)).collect::<Result<_>>()?;
    let resolver = Resolver::new(user_objects, sysroot, interface, kind);
    let entries = resolver.entries();
    let exports: Vec<_> =
        interface.exports.iter().filter_map(|name| Some((name, resolver.user_definition(name)?))).collect();
    let roots = entries
        .iter()
        .map(|(_, symbol)| symbol.section)
        .chain(exports.iter().map(|(_, symbol)| symbol.section))
        .chain(
            interface.thread_locals.iter().filter_map(|name| Some(resolver.user_definition(name)?.section)),
        );
    let reached = reach::reach(&resolver, roots)?;
    let layout = Layout::new(&resolver.objects, &reached)?;
    let mut image = relocate::write_image(&resolver, &reached, &layout)?;

    image.entries = entries
        .into_iter()
        .filter_map(|(name, symbol)| Some((name.to_owned(), layout.function(symbol.section)?)))
        .collect();
    for (name, symbol) in exports {
        let target = match layout.function(symbol.section) {
            Some(function) => ExportTarget::Function(function),
            None => {
                ExportTarget::Variable { address: layout.guest_address(symbol), size: symbol.size as u32 }
            }
        };
        image.exports.push(Export { name: names::unescape(name), target });
    }
    image.exports.sort_by(|left, right| left.name.cmp(&right.name));
    image.exports.dedup_by(|left, right| left.name == right.name);
    image.symbols = layout.symbols(&resolver.objects);
    Ok(image)
}

/// Runs the verifier now, when a refusal can still name the function.
pub fn check(image: &Image) -> Result<()> {
    stockade_verifier::verify(image.code.clone()).map(drop).map_err(|rejection| {
        let function = rejection.place.as_ref().and_then(|place| image.symbols.functions.get(place.function.0 as usize));
        let subject = function.map_or("cannot confine this program".to_owned(), |name| names::cannot_confine(name));
        anyhow!("{subject}: {rejection}; if it is inline assembly or an intrinsic, build the portable version of this code")
    })
}
