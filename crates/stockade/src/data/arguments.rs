//! The arguments of a call whose signature is known only at run time.

use crate::Source;

/// A tuple or a slice of [`Source`]s. Writes come back through `&mut` inside a tuple or a mutable slice.
///
/// ```
/// use stockade::{Isolate, Module, Value};
///
/// let module = Module::load("examples/guests/geometry.c")?;
/// let (add, mut isolate) = (module.function("add")?, Isolate::builder(&module).build()?);
/// let values = [Value::from(1), Value::from(2)];
/// assert_eq!(add.call(&mut isolate, (1, 2))?, add.call(&mut isolate, &values[..])?);
/// # Ok::<(), stockade::Error>(())
/// ```
pub trait Arguments {
    /// How many there are.
    fn count(&self) -> usize;

    /// The one at `index`, which is below the count.
    fn get(&self, index: usize) -> &dyn Source;

    /// The same, if it can be updated.
    fn get_mut(&mut self, index: usize) -> Option<&mut dyn Source>;
}

/// Two lists of [`Arguments`], one after the other.
///
/// ```
/// use stockade::{Chain, Isolate, Module};
///
/// let module = Module::load("examples/guests/geometry.c")?;
/// let mut isolate = Isolate::builder(&module).build()?;
/// let total = module.function("sum_of")?.call(&mut isolate, Chain((3,), &[1, 2, 3][..]))?;
/// assert_eq!(total, 6.into());
/// # Ok::<(), stockade::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Chain<A, B>(pub A, pub B);

impl<A: Arguments, B: Arguments> Arguments for Chain<A, B> {
    fn count(&self) -> usize {
        self.0.count() + self.1.count()
    }

    fn get(&self, index: usize) -> &dyn Source {
        index.checked_sub(self.0.count()).map_or_else(|| self.0.get(index), |index| self.1.get(index))
    }

    fn get_mut(&mut self, index: usize) -> Option<&mut dyn Source> {
        match index.checked_sub(self.0.count()) {
            None => self.0.get_mut(index),
            Some(index) => self.1.get_mut(index),
        }
    }
}

impl<S: Source> Arguments for &[S] {
    #[inline]
    fn count(&self) -> usize {
        self.len()
    }

    #[inline]
    fn get(&self, index: usize) -> &dyn Source {
        &self[index]
    }

    fn get_mut(&mut self, _: usize) -> Option<&mut dyn Source> {
        None
    }
}

impl<S: Source> Arguments for &mut [S] {
    #[inline]
    fn count(&self) -> usize {
        self.len()
    }

    #[inline]
    fn get(&self, index: usize) -> &dyn Source {
        &self[index]
    }

    fn get_mut(&mut self, index: usize) -> Option<&mut dyn Source> {
        Some(&mut self[index])
    }
}

/// Implements the tuple in brackets, and then each longer one.
macro_rules! tuples {
    ([$($name:ident $index:tt)*]) => {
        impl<$($name: Source),*> Arguments for ($($name,)*) {
            #[inline]
            fn count(&self) -> usize {
                <[usize]>::len(&[$($index),*])
            }

            #[inline]
            fn get(&self, index: usize) -> &dyn Source {
                $(if index == $index {
                    return &self.$index;
                })*
                panic!("there is no argument {index}")
            }

            fn get_mut(&mut self, _index: usize) -> Option<&mut dyn Source> {
                $(if _index == $index {
                    return Some(&mut self.$index);
                })*
                None
            }
        }
    };
    ([$($known:tt)*] $name:ident $index:tt $($rest:tt)*) => {
        tuples!([$($known)*]);
        tuples!([$($known)* $name $index] $($rest)*);
    };
}

tuples!([] A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11);
