//! Functions of native libraries that the host grants. They run outside the sandbox, so they get only
//! numbers, and copies of buffers whose lengths the host has stated.

#![allow(unsafe_code)]

mod prototype;

use std::sync::Arc;

use libloading::Library;
use prototype::Length;
pub(crate) use prototype::{Passing, Prototype};
use stockade_vm::Registers;

use crate::data::out_of_range;
use crate::{Context, Error, IsolateBuilder, Pointer, Result, ScalarType, Value};

/// Takes every register that can carry an argument, and returns both that can carry a number.
type AnyFunction =
    unsafe extern "C" fn(u64, u64, u64, u64, u64, u64, f64, f64, f64, f64, f64, f64, f64, f64) -> Results;

#[repr(C)]
struct Results(u64, f64);

/// `LIBRARY:PROTOTYPE`, as in `libm.so.6:double cbrt(double)`.
///
/// A parameter is a number, a `const char *` that ends with NUL, or an array of numbers whose length is a
/// constant or another parameter: `const unsigned char data[length]`. Unless it is `const`, the guest gets
/// back what the function writes there. The result is a number or `void`.
///
/// ```
/// let grant: stockade::NativeGrant = "libc.so.6:int memcmp(const char a[n], const char b[n], size_t n)".parse()?;
/// assert_eq!(grant.name(), "memcmp");
/// assert!("libc.so.6:void *memcpy(void *, void *, size_t)".parse::<stockade::NativeGrant>().is_err());
/// # Ok::<(), stockade::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct NativeGrant {
    library: String,
    prototype: Prototype,
}

struct NativeFunction {
    address: AnyFunction,
    prototype: Prototype,
    /// Keeps `address` valid.
    _library: Library,
}

impl NativeGrant {
    /// The function's name, under which the guest imports it.
    pub fn name(&self) -> &str {
        &self.prototype.name
    }
}

impl std::str::FromStr for NativeGrant {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let refuse = |cause: &str| Error::new(Error::Grant, format_args!("cannot grant `{text}`: {cause}"));
        let (library, prototype) = (text.rsplit_once(':').filter(|(library, _)| !library.trim().is_empty()))
            .ok_or_else(|| refuse("write LIBRARY:PROTOTYPE, as in 'libm.so.6:double cbrt(double)'"))?;
        let prototype = Prototype::parse(prototype).map_err(|cause| refuse(&cause))?;
        prototype.check_for_native_call().map_err(|cause| refuse(&cause))?;
        Ok(Self { library: library.trim().into(), prototype })
    }
}

impl IsolateBuilder {
    /// Supplies an import with a function of a native library.
    ///
    /// # Safety
    /// The library's constructors run in this process. The prototype must be the function's, and the function
    /// must be sound for any arguments that fit it, from any thread, and keep no pointer that it is given.
    ///
    /// ```
    /// use stockade::{Compiler, Isolate, Module};
    ///
    /// let source = "int toupper(int); int shout(int letter) { return toupper(letter); }";
    /// let compiler = Compiler::new().stream("shout.c", source.as_bytes(), None)?.as_library();
    /// let module = Module::new(compiler.import("toupper").compile()?)?;
    /// let grant = "libc.so.6:int toupper(unsigned char)".parse()?;
    /// // SAFETY: this is sound for every `unsigned char`.
    /// let mut isolate = unsafe { Isolate::builder(&module).allow_native(&grant) }.build()?;
    /// assert_eq!(module.function("shout")?.call(&mut isolate, (b'a',))?, b'A'.into());
    /// # Ok::<(), stockade::Error>(())
    /// ```
    pub unsafe fn allow_native(self, grant: &NativeGrant) -> Self {
        let NativeGrant { library, prototype } = grant;
        let load = || {
            // SAFETY: the caller vouches for the library.
            let library = unsafe { Library::new(library) }?;
            // SAFETY: the pointer is called only as `call` says, and `_library` outlives it.
            let address = *unsafe { library.get::<AnyFunction>(prototype.name.as_bytes()) }?;
            Ok::<_, libloading::Error>(NativeFunction {
                address,
                prototype: prototype.clone(),
                _library: library,
            })
        };
        match load() {
            Ok(function) => self.import_raw(grant.name(), Arc::new(move |context| function.call(context))),
            Err(cause) => {
                let cause = std::error::Error::source(&cause).map_or(cause.to_string(), ToString::to_string);
                self.fail(Error::new(Error::Grant, format_args!("cannot grant `{}`: {cause}", grant.name())))
            }
        }
    }
}

impl NativeFunction {
    fn call(&self, context: &mut Context) -> Result<()> {
        if crate::Profiler::is_running() {
            crate::profiler::name_host_call(Some(crate::profile::Kind::Native), &self.prototype.name);
        }
        let (given, parameters) = (*context.arguments(), &self.prototype.parameters);
        let (mut passed, mut copies) = (Registers::default(), Vec::new());
        // Whatever lies in the rest of a register, the function sees a value of the stated type.
        let integer = |position: usize| match parameters[position].passing {
            Passing::Scalar(ty) => normalise(ty, given.integer[parameters[position].register]),
            _ => 0,
        };
        for (position, parameter) in parameters.iter().enumerate() {
            let register = parameter.register;
            let pointer = || Pointer(given.integer[register]);
            let (bytes, is_writable) = match parameter.passing {
                Passing::Scalar(ScalarType::Float | ScalarType::Double) => {
                    passed.vector[register] = given.vector[register];
                    continue;
                }
                Passing::Scalar(_) | Passing::Pointer => {
                    passed.integer[register] = integer(position) as u64;
                    continue;
                }
                Passing::String => (context.read_c_string(pointer())?.into_bytes_with_nul(), false),
                Passing::Array { element_size, length, is_const } => {
                    let length = match length {
                        Length::Constant(length) => length.into(),
                        Length::Parameter(position) => integer(position),
                    };
                    let size = u32::try_from(length * i128::from(element_size)).map_err(|_| {
                        out_of_range(format_args!(
                            "the guest gave `{}` a buffer of {length} elements",
                            self.prototype.name
                        ))
                    })?;
                    (context.read_bytes(pointer(), size as usize)?, !is_const)
                }
            };
            // Aligned for any number, and ended with NULs in case the function takes it for a string.
            let mut copy = vec![0_u128; bytes.len() / 16 + 2];
            bytemuck::cast_slice_mut(&mut copy)[..bytes.len()].copy_from_slice(&bytes);
            passed.integer[register] = copy.as_mut_ptr().expose_provenance() as u64;
            copies.push((copy, is_writable.then(|| (pointer(), bytes.len()))));
        }
        let ([a, b, c, d, e, f], [s, t, u, v, w, x, y, z]) =
            (passed.integer, passed.vector.map(|[low, _]| f64::from_bits(low)));
        // SAFETY: under System V, a function ignores the registers that it has no parameters for. Those that it
        // has hold numbers of the stated types and pointers to live copies of the stated lengths, for which
        // the caller of `allow_native` vouched.
        let Results(integer, real) = unsafe { (self.address)(a, b, c, d, e, f, s, t, u, v, w, x, y, z) };
        for (copy, destination) in &copies {
            destination.map_or(Ok(()), |(pointer, size)| {
                context.write(pointer, &bytemuck::cast_slice(copy)[..size])
            })?;
        }
        // The unused bits may be the host's.
        let (integer, real) = match self.prototype.result.passing {
            Passing::Scalar(ScalarType::Double) => (0, real.to_bits()),
            Passing::Scalar(ScalarType::Float) => (0, real.to_bits() & u64::from(u32::MAX)),
            Passing::Scalar(ty) => (normalise(ty, integer) as u64, 0),
            _ => (0, 0),
        };
        context.set_results([integer, 0], [[real, 0], [0; 2]]);
        Ok(())
    }
}

fn normalise(ty: ScalarType, register: u64) -> i128 {
    match ty.value(register, 0) {
        Value::Integer(integer) => integer,
        Value::Bool(truth) => truth.into(),
        _ => 0,
    }
}
