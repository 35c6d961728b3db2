//! Typed calls for hosts in other languages, which state their types at run time, in a C prototype.

use std::sync::Arc;

use smallvec::SmallVec;
use stockade_image::{Scalar as Kind, Signature};
use stockade_vm::Registers;

use crate::context::{HostFunction, Target};
use crate::data::mistyped;
use crate::native::{Passing, Prototype};
use crate::typed::{Place, Places, is_vector};
use crate::{Context, Handle, IsolateBuilder, Pointer, Result, ScalarType};

/// Like an [`crate::Export`], but each value is a word with the value's bits at its low end. The other
/// bits of an argument are ignored. A prototype has C's own number types, those of `<stdint.h>`, and `void *`.
///
/// ```
/// let module = stockade::Module::load("examples/guests/ticker.c")?;
/// let builder = stockade::Isolate::builder(&module).word_import("int tick(int)", |_, words| Ok(words[0] + 1));
/// let mut isolate = builder.build()?;
/// assert_eq!(isolate.word_export("int tick_twice(int)")?.call(&mut isolate, &[5])?, 7);
/// assert!(isolate.word_export("double tick_twice(int)").is_err());
/// # Ok::<(), stockade::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct WordExport {
    target: Target,
    layout: Layout,
}

#[derive(Clone, Debug)]
struct Layout {
    name: String,
    signature: Signature,
    parameters: Vec<(Place, Width)>,
    words_in_memory: usize,
    result: (Place, Width),
}

/// Which bits of a word count.
#[derive(Clone, Copy, Debug)]
struct Width {
    mask: u64,
    sign: u64,
}

impl Context {
    /// Finds the export that `prototype` names, and checks its types. See [`WordExport`].
    pub fn word_export(&self, prototype: &str) -> Result<WordExport> {
        let layout = Layout::parse_named(prototype)?;
        let target = self.module().exported_function(&layout.name)?;
        self.module().check_signature(target.callee, &layout.signature)?;
        Ok(WordExport { target, layout })
    }

    /// Like [`Context::function_pointer`].
    ///
    /// ```
    /// # let mut isolate = stockade::Isolate::builder(&stockade::Module::load("examples/guests/toolbox.c")?).build()?;
    /// let triple = isolate.word_callback("int (int)", |_, words| Ok(3 * words[0]))?;
    /// let function = isolate.word_function_pointer(triple.pointer(), "int (int)")?;
    /// assert_eq!(function.call(&mut isolate, &[2])?, 6);
    /// # Ok::<(), stockade::Error>(())
    /// ```
    pub fn word_function_pointer(&self, pointer: Pointer, prototype: &str) -> Result<WordExport> {
        let layout = Layout::parse(prototype)?;
        Ok(WordExport { target: self.checked_target_of(pointer, &layout.signature)?, layout })
    }

    /// Like [`Context::callback`]. See [`Context::word_function_pointer`].
    pub fn word_callback(
        &self,
        prototype: &str,
        closure: impl Fn(&mut Context, &[u64]) -> Result<u64> + Send + Sync + 'static,
    ) -> Result<Handle> {
        Ok(self.handle_raw(Arc::new(()), "callback", Some(Layout::parse(prototype)?.serve(closure))))
    }
}

impl IsolateBuilder {
    /// Like [`IsolateBuilder::import`], for the function that `prototype` names. See [`WordExport`].
    pub fn word_import(
        self,
        prototype: &str,
        closure: impl Fn(&mut Context, &[u64]) -> Result<u64> + Send + Sync + 'static,
    ) -> Self {
        match Layout::parse_named(prototype) {
            Ok(layout) => self.checked_import(&layout.name, &layout.signature, layout.clone().serve(closure)),
            Err(error) => self.fail(error),
        }
    }
}

impl WordExport {
    /// Like [`crate::Export::call`]. A signed result has its sign extended, and `void` is zero.
    #[inline]
    pub fn call(&self, context: &mut Context, arguments: &[u64]) -> Result<u64> {
        let Layout { parameters, words_in_memory, result: (result, width), .. } = &self.layout;
        if arguments.len() != parameters.len() {
            return Err(self.layout.wrong_count(arguments.len()));
        }
        let mut registers = Registers::default();
        for (&(place, width), &word) in parameters.iter().zip(arguments) {
            match place {
                Place::Integer(index) => registers.integer[index] = width.extend(word),
                Place::Vector(index) => registers.vector[index][0] = width.extend(word),
                Place::Memory(_) => {}
            }
        }
        if *words_in_memory == 0 {
            context.call_raw(&self.target, &mut registers)?;
        } else {
            self.call_with_many(context, arguments, &mut registers)?;
        }
        Ok(width.extend(if let Place::Vector(_) = result {
            registers.vector[0][0]
        } else {
            registers.integer[0]
        }))
    }

    #[cold]
    fn call_with_many(
        &self,
        context: &mut Context,
        arguments: &[u64],
        registers: &mut Registers,
    ) -> Result<()> {
        let all = self.layout.parameters.iter().zip(arguments);
        let in_memory = all.filter(|((place, _), _)| matches!(place, Place::Memory(_)));
        let words: SmallVec<[u64; 8]> = in_memory.map(|((_, width), &word)| width.extend(word)).collect();
        context.call_with_memory(self.target, registers, &words)
    }
}

impl Layout {
    fn parse(prototype: &str) -> Result<Self> {
        let Prototype { name, result, parameters } = Prototype::parse(prototype).map_err(mistyped)?;
        let signature = Signature {
            parameters: parameters.iter().filter_map(|parameter| kind_of(parameter.passing)).collect(),
            result: kind_of(result.passing),
            is_variadic: false,
        };
        let mut places = Places::default();
        let parameters: Vec<_> =
            signature.parameters.iter().map(|&kind| (places.next(kind), Width::of(Some(kind)))).collect();
        let words_in_memory =
            parameters.iter().filter(|(place, _)| matches!(place, Place::Memory(_))).count();
        let register = if signature.result.is_some_and(is_vector) { Place::Vector } else { Place::Integer };
        Ok(Self {
            name,
            parameters,
            words_in_memory,
            result: (register(0), Width::of(signature.result)),
            signature,
        })
    }

    fn parse_named(prototype: &str) -> Result<Self> {
        let unnamed =
            || mistyped(format_args!("`{prototype}` must name the function, as in `int add(int, int)`"));
        Some(Self::parse(prototype)?).filter(|layout| !layout.name.is_empty()).ok_or_else(unnamed)
    }

    fn serve(
        self,
        closure: impl Fn(&mut Context, &[u64]) -> Result<u64> + Send + Sync + 'static,
    ) -> HostFunction {
        Arc::new(move |context| {
            let mut words = SmallVec::<[u64; 8]>::new();
            for &(place, width) in &self.parameters {
                words.push(width.extend(place.read(context)?));
            }
            let result = self.result.1.extend(closure(context, &words)?);
            context.set_results([result, 0], [[result, 0], [0; 2]]);
            Ok(())
        })
    }

    #[cold]
    fn wrong_count(&self, count: usize) -> crate::Error {
        let expected = self.parameters.len();
        mistyped(format_args!(
            "the number of arguments is {count}, and the function's prototype has {expected}"
        ))
    }
}

impl Width {
    fn of(kind: Option<Kind>) -> Self {
        let (bits, is_signed) = match kind {
            None => return Self { mask: 0, sign: 0 },
            Some(Kind::Bool) => (1, false),
            Some(Kind::Integer { bits, is_signed }) => (bits, is_signed == Some(true)),
            Some(Kind::Float) => (32, false),
            Some(_) => (64, false),
        };
        Self { mask: u64::MAX >> (64 - bits), sign: u64::from(is_signed) << (bits - 1) }
    }

    /// The bits that do not count could be any of the host's data, so none of them passes.
    #[inline]
    fn extend(self, word: u64) -> u64 {
        (word & self.mask ^ self.sign).wrapping_sub(self.sign)
    }
}

fn kind_of(passing: Passing) -> Option<Kind> {
    Some(match passing {
        Passing::Scalar(ScalarType::Void) => return None,
        Passing::Scalar(ScalarType::Bool) => Kind::Bool,
        Passing::Scalar(ScalarType::Integer { bits, is_signed }) => {
            Kind::Integer { bits, is_signed: Some(is_signed) }
        }
        Passing::Scalar(ScalarType::Float) => Kind::Float,
        Passing::Scalar(ScalarType::Double) => Kind::Double,
        Passing::String | Passing::Array { .. } | Passing::Pointer => Kind::Pointer,
    })
}
