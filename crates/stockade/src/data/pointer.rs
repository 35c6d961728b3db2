//! Guest memory, read and written by its type.

use std::fmt;
use std::sync::{Arc, LazyLock};

use stockade_image::Image;
use stockade_inspect::{BitField, DebugInfo, Kind, Member, TypeId};

use super::decode::Decoder;
use super::encode::{Elements, Place};
use super::function::signature_of;
use super::staging::{Lifetime, Staging};
use super::types::{blank, fields, whole};
use super::{mistyped, out_of_range, within};
use crate::{Context, DynamicFunction, Error, Module, Pointer, Result, Source, Type, Value};

/// An address in the guest, with the type of what lies there. It owns nothing, and each access is checked.
///
/// ```
/// use stockade::{Isolate, Module};
///
/// let module = Module::load("examples/guests/geometry.c")?;
/// let mut isolate = Isolate::builder(&module).build()?;
/// let points = isolate.allocate_array(&module.type_named("struct point")?, 2)?;
/// points.at(1)?.write(&mut isolate, stockade::Record::new().with("x", 3).with("y", 4))?;
/// module.function("mirror")?.call(&mut isolate, (points.at(1)?,))?;
/// assert_eq!(points.at(1)?.member("x")?.read(&isolate)?, 4.0.into());
/// assert_eq!(points.read(&isolate)?.to_string(), "[{x: 0.0, y: 0.0}, {x: 4.0, y: 3.0}]");
/// assert!(points.at(2).is_err());
/// isolate.free(points.address())?;
/// # Ok::<(), stockade::Error>(())
/// ```
#[derive(Clone)]
pub struct TypedPointer {
    address: Pointer,
    target: Type,
    extent: Extent,
}

#[derive(Clone, Copy, Debug)]
enum Extent {
    /// As with any pointer that the guest gives.
    Unknown,
    One,
    Array(u32),
    Bits(BitField),
}

/// For `void *` from no module.
static NO_TYPES: LazyLock<Arc<DebugInfo>> = LazyLock::new(|| {
    let image = Image::default();
    Arc::new(DebugInfo::new(&image, &image.code))
});

impl Module {
    /// An exported variable.
    ///
    /// ```
    /// # let module = stockade::Module::load("examples/guests/geometry.c")?;
    /// # let mut isolate = stockade::Isolate::builder(&module).build()?;
    /// let origin = module.global("origin")?;
    /// origin.member("y")?.write(&mut isolate, 2.5)?;
    /// assert_eq!(origin.read(&isolate)?.to_string(), "{x: 0.0, y: 2.5}");
    /// # Ok::<(), stockade::Error>(())
    /// ```
    pub fn global(&self, name: &str) -> Result<TypedPointer> {
        let debug = self.debug_info();
        let variable = debug.variable(name);
        let exported = self.exported_variable(variable.as_ref().map_or(name, |variable| &variable.symbol));
        let (address, _) =
            exported.ok_or_else(|| mistyped(format_args!("the guest exports no variable `{name}`")))?;
        let ty = variable.and_then(|variable| variable.ty).ok_or_else(|| {
            mistyped(format_args!(
                "the image has no debug information for `{name}`; compile its source with -g"
            ))
        })?;
        Ok(TypedPointer::to_object(address, Type::new(debug, ty)))
    }

    /// Those of [`Module::exports`] that are variables.
    ///
    /// ```
    /// let module = stockade::Module::load("examples/guests/geometry.c")?;
    /// assert_eq!(module.globals().collect::<Vec<_>>(), ["operation", "origin"]);
    /// # Ok::<(), stockade::Error>(())
    /// ```
    pub fn globals(&self) -> impl Iterator<Item = &str> {
        self.exports().filter(|name| self.exported_variable(name).is_some())
    }
}

impl Context {
    /// One zeroed value from the guest's `malloc`, which [`Context::free`] gives back. See [`TypedPointer`].
    pub fn allocate(&mut self, ty: &Type) -> Result<TypedPointer> {
        Ok(TypedPointer::to_object(self.allocate_array(ty, 1)?.address, ty.clone()))
    }

    /// The same, for `length` values.
    pub fn allocate_array(&mut self, element: &Type, length: usize) -> Result<TypedPointer> {
        let (size, alignment) = (element.size_to_access()?, element.debug[element.id].align);
        let total = size.checked_mul(length as u64).and_then(|total| u32::try_from(total).ok());
        let total =
            total.ok_or_else(|| out_of_range(format_args!("{length} of {element} do not fit in a guest")))?;
        // The guest's allocator aligns a block whose size is a power of two to that size, up to a page.
        let padded = if alignment > 16 { u64::from(total).next_power_of_two() } else { total.into() };
        let address = self.malloc(padded as usize)?;
        if !address.0.is_multiple_of(alignment) {
            self.free(address)?;
            return Err(Error::Memory(format!(
                "the guest's malloc does not align to {alignment} bytes; use a buffer"
            )));
        }
        const ZEROS: &[u8] = &[0; 4096];
        for start in (0..total as usize).step_by(ZEROS.len()) {
            self.write(address.offset(start as i64), &ZEROS[..ZEROS.len().min(total as usize - start)])?;
        }
        Ok(TypedPointer { address, target: element.clone(), extent: Extent::Array(length as u32) })
    }
}

impl TypedPointer {
    /// Takes `address` for a pointer to `target`, as a cast in C does.
    pub fn new(address: Pointer, target: Type) -> Self {
        Self { address, target, extent: Extent::Unknown }
    }

    /// Takes it for an array of this length, which bounds [`TypedPointer::at`].
    #[must_use]
    pub fn with_length(self, length: u32) -> Self {
        Self { extent: Extent::Array(length), ..self }
    }

    /// Where it points.
    pub fn address(&self) -> Pointer {
        self.address
    }

    /// What it points at: for an array, one element.
    pub fn target(&self) -> &Type {
        &self.target
    }

    /// The number of elements, if it is known to be an array.
    pub fn length(&self) -> Option<u32> {
        if let Extent::Array(length) = self.extent { Some(length) } else { None }
    }

    /// A copy of the value, or of the whole array.
    pub fn read(&self, context: &Context) -> Result<Value> {
        let mut bytes = self.blank(context)?;
        context.read(self.address, &mut bytes)?;
        let mut decoder = Decoder::new(context, &self.target.debug, false);
        match self.extent {
            Extent::Array(length) => decoder.array(self.target.id, length.into(), &bytes),
            _ => decoder.member(&self.as_member(), &bytes),
        }
    }

    /// Replaces the value, or the whole array. What `value` leaves out becomes zero.
    ///
    /// What it points at is copied into the guest's heap, and is the guest's to free. A `const char *` is
    /// never freed, and equal ones share a copy.
    pub fn write(&self, context: &mut Context, value: impl Source) -> Result<()> {
        self.write_from(context, &value)
    }

    /// The element at `index`.
    pub fn at(&self, index: i64) -> Result<Self> {
        let length = match self.extent {
            Extent::Unknown => None,
            Extent::One | Extent::Bits(_) => Some(1),
            Extent::Array(length) => Some(i64::from(length)),
        };
        let distance = index.checked_mul(self.target.size_to_access()? as i64);
        let is_inside =
            |distance: &i64| u32::try_from(distance.saturating_add((self.address.0 as u32).into())).is_ok();
        match (length, distance.filter(is_inside)) {
            (Some(length), _) if !(0..length).contains(&index) => {
                Err(out_of_range(format_args!("there is no element {index} among {length}")))
            }
            (_, None) => Err(out_of_range(format_args!("element {index} lies outside the guest's memory"))),
            _ if self.is_bit_field() => Ok(self.clone()),
            (_, Some(distance)) => Ok(Self::to_object(self.address.offset(distance), self.target.clone())),
        }
    }

    /// One member of the struct or union.
    pub fn member(&self, name: &str) -> Result<Self> {
        let fields = fields(&self.target.debug, self.target.id);
        let field = fields.iter().find(|field| field.name == name);
        let member =
            &field.ok_or_else(|| mistyped(format_args!("{} has no member `{name}`", self.target)))?.member;
        let whole = Self::to_object(self.address.offset(member.offset as i64), self.target.other(member.ty));
        Ok(Self { extent: member.bits.map_or(whole.extent, Extent::Bits), ..whole })
    }

    /// The string that starts here, as far as its NUL or the end of the array.
    ///
    /// ```
    /// # let module = stockade::Module::load("examples/guests/geometry.c")?;
    /// # let mut isolate = stockade::Isolate::builder(&module).build()?;
    /// let copy: stockade::TypedPointer = module.function("duplicate")?.call(&mut isolate, ("text",))?.to()?;
    /// assert_eq!(copy.text(&isolate)?, "text");
    /// assert_eq!(copy.bytes(&isolate, 2)?, b"te");
    /// isolate.free(copy.address())?;
    /// # Ok::<(), stockade::Error>(())
    /// ```
    pub fn text(&self, context: &Context) -> Result<String> {
        let mut bytes = match self.extent {
            Extent::Array(length) => self.bytes(context, length as usize)?,
            _ => context.read_c_string(self.address)?.into_bytes(),
        };
        bytes.truncate(bytes.iter().position(|&byte| byte == 0).unwrap_or(bytes.len()));
        String::from_utf8(bytes).map_err(|_| mistyped("the guest's string is not UTF-8; read its bytes"))
    }

    /// A copy of the bytes that start here.
    pub fn bytes(&self, context: &Context, length: usize) -> Result<Vec<u8>> {
        context.read_bytes(self.address, length)
    }

    /// The function that it points at.
    ///
    /// ```
    /// # let module = stockade::Module::load("examples/guests/geometry.c")?;
    /// # let mut isolate = stockade::Isolate::builder(&module).build()?;
    /// let operation: stockade::TypedPointer = module.global("operation")?.read(&isolate)?.to()?;
    /// assert_eq!(operation.function(&isolate)?.call(&mut isolate, (1, 2))?, 3.into());
    /// # Ok::<(), stockade::Error>(())
    /// ```
    pub fn function(&self, context: &Context) -> Result<DynamicFunction> {
        self.check_module(context)?;
        let function = signature_of(&self.target)?;
        DynamicFunction::new(&self.target.debug, context.target_of(self.address)?, function)
    }

    pub(crate) fn untyped(address: Pointer) -> Self {
        Self::new(address, Type::new(&NO_TYPES, TypeId::VOID))
    }

    pub(super) fn is_untyped(&self) -> bool {
        Arc::ptr_eq(&self.target.debug, &NO_TYPES)
    }

    /// Whether it is known to point at one value, and not at an array or at any number of them.
    pub fn is_single(&self) -> bool {
        matches!(self.extent, Extent::One | Extent::Bits(_))
    }

    /// Whether it names a bit-field, whose address the guest cannot use.
    pub fn is_bit_field(&self) -> bool {
        matches!(self.extent, Extent::Bits(_))
    }

    /// The bytes that are known to lie here.
    pub(crate) fn known_size(&self) -> Option<u64> {
        self.length().map(|length| u64::from(length) * self.target.size())
    }

    /// An array decays, as in C, but keeps its length.
    /// Like [`TypedPointer::new`], where one value of `ty` is known to be. An array gives its elements.
    pub fn to_object(address: Pointer, ty: Type) -> Self {
        match *ty.kind() {
            Kind::Array { element, length, .. } => {
                // A last member of no length stands for as many elements as were allocated.
                let length =
                    length.and_then(|length| u32::try_from(length).ok()).filter(|&length| length > 0);
                Self {
                    address,
                    target: ty.other(element),
                    extent: length.map_or(Extent::Unknown, Extent::Array),
                }
            }
            _ => Self { address, target: ty, extent: Extent::One },
        }
    }

    fn write_from(&self, context: &mut Context, value: &dyn Source) -> Result<()> {
        let mut bytes = self.blank(context)?;
        if self.is_bit_field() {
            context.read(self.address, &mut bytes)?;
        }
        Staging::scope(context, &self.target.debug, Lifetime::Lasting, |staging| {
            let converted = match self.extent {
                Extent::Array(length) => value.offer(&mut Elements {
                    staging,
                    element: self.target.id,
                    length: length.into(),
                    bytes: &mut bytes,
                }),
                _ => value.offer(&mut Place { staging, member: self.as_member(), record: &mut bytes }),
            };
            converted.map_err(|error| within(format_args!("writing to {self}"), error))?;
            staging.context.write(self.address, &bytes)
        })
    }

    fn as_member(&self) -> Member {
        let whole = whole(&self.target.debug, self.target.id);
        match self.extent {
            Extent::Bits(bits) => Member {
                bits: Some(bits),
                size: (u64::from(bits.shift) + u64::from(bits.width)).div_ceil(8),
                ..whole
            },
            _ => whole,
        }
    }

    fn blank(&self, context: &Context) -> Result<smallvec::SmallVec<[u8; 64]>> {
        self.target.size_to_access()?;
        self.check_module(context)?;
        let mut bytes = blank(&self.target.debug, self.target.id, self.length().map_or(1, u64::from))?;
        if self.is_bit_field() {
            bytes.resize(self.as_member().size as usize, 0);
        }
        Ok(bytes)
    }

    fn check_module(&self, context: &Context) -> Result<()> {
        let is_own = self.is_untyped() || Arc::ptr_eq(&self.target.debug, context.module().debug_info());
        if is_own { Ok(()) } else { Err(mistyped("the pointer came from another module")) }
    }
}

impl Type {
    fn size_to_access(&self) -> Result<u64> {
        match self.kind() {
            Kind::Void | Kind::Opaque | Kind::Function(_) => Err(mistyped(format_args!(
                "{self} has no known layout; take the address for a pointer to another type"
            ))),
            _ => Ok(self.size()),
        }
    }
}

impl PartialEq for TypedPointer {
    fn eq(&self, other: &Self) -> bool {
        self.address == other.address
    }
}

impl fmt::Display for TypedPointer {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "({}){:#x}", self.target.pointer(), self.address.0)
    }
}

impl fmt::Debug for TypedPointer {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
