//! The hash that names what a module does.

use std::fmt;
use std::str::FromStr;

use sha2::{Digest, Sha256};
use stockade_image::Code;

use crate::{Error, Image};

/// A SHA-256 over all that decides a module's behaviour: its code with the libraries linked in, its data,
/// its interface and its debug information. It prints and parses as 64 hexadecimal digits.
///
/// The same inputs, options and release give the same measurement. Name a processor to get the same on
/// other machines.
///
/// ```
/// use stockade::{Compiler, Measurement, Module};
///
/// let image = Compiler::new().file("examples/guests/toolbox.c")?.as_library().compile()?;
/// let trusted: Measurement = image.measurement().to_string().parse()?;
/// assert_eq!(Module::load_measured("examples/guests/toolbox.c", &trusted)?.measurement(), trusted);
/// assert!(Module::load_measured("examples/guests/ticker.c", &trusted).is_err());
/// # Ok::<(), stockade::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Measurement(pub [u8; 32]);

impl Measurement {
    pub(crate) fn of(image: &stockade_image::Image, code: &Code) -> Self {
        Self(Sha256::digest(image.behaviour(code)).into())
    }
}

impl Image {
    /// What a module of this image will measure. See [`Measurement`].
    pub fn measurement(&self) -> Measurement {
        Measurement::of(&self.contents, &self.contents.code)
    }
}

impl fmt::Display for Measurement {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(&hex::encode(self.0))
    }
}

impl fmt::Debug for Measurement {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl FromStr for Measurement {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let form = "a measurement is 64 hexadecimal digits, as `stockade inspect` prints it";
        hex::FromHex::from_hex(text.trim()).map(Self).map_err(|_| Error::Load(form.into()))
    }
}
