//! Checks the host's types against those of a guest function.

use stockade_image::{Callee, Gate, Scalar, Signature};
use stockade_inspect::{DebugInfo, FloatFormat, Kind, TypeId};

use crate::{Error, Module, Result, text};

impl Module {
    /// `host` is how the host means to call `callee`, or to answer it if that is an import.
    pub(crate) fn check_signature(&self, callee: Callee, host: &Signature) -> Result<()> {
        let known = self
            .facts
            .signatures
            .read()
            .ok()
            .and_then(|known| Some(fits(host, known.get(&callee)?.as_ref())));
        if known == Some(true) {
            return Ok(());
        }
        let symbol = self.symbol_of(callee);
        let (debug, source) = (self.debug_info(), self.debug_info().function(symbol));
        let declared = source.as_ref().map(|function| of_source(debug, &function.signature));
        let guest = match (self.inner.image().signatures.get(symbol), declared.flatten()) {
            // The IR shows a small structure as the registers that carry it.
            (_, Some(declared)) if has_other(&declared) => Some(declared),
            (Some(recorded), _) => Some(recorded.clone()),
            (None, declared) => declared,
        };
        if let Ok(mut known) = self.facts.signatures.write() {
            known.insert(callee, guest.clone());
        }
        let Some(guest) = guest.filter(|guest| !fits(host, Some(guest))) else { return Ok(()) };
        let prototype =
            source.map(|function| format!(" (`{}`)", debug.prototype(&function))).unwrap_or_default();
        let way_out = if has_other(&guest) {
            "convert its values by the guest's types instead"
        } else {
            "use the guest's types"
        };
        let role = if matches!(callee, Callee::Gate(_)) { "import" } else { "function" };
        let (name, guest, host) = (text::function_name(symbol), spell(&guest), spell(host));
        Err(Error::new(
            Error::Signature,
            format!(
                "the {role} `{name}` is {guest} in the guest{prototype}, and {host} in the host; {way_out}"
            ),
        ))
    }

    fn symbol_of(&self, callee: Callee) -> &str {
        let exported = |function| {
            let mut exports = self.inner.image().exports.iter();
            let export =
                exports.find(|export| export.target == stockade_image::ExportTarget::Function(function))?;
            Some(export.name.as_str())
        };
        let symbol = match callee {
            Callee::Function(function) => exported(function).or_else(|| self.inner.function_name(function)),
            Callee::Gate(gate) => match self.inner.code().gates.get(gate.0 as usize) {
                Some(Gate::Import(name)) => Some(name.as_str()),
                _ => None,
            },
        };
        symbol.unwrap_or_default()
    }
}

/// Any types fit a function about which nothing is known.
fn fits(host: &Signature, guest: Option<&Signature>) -> bool {
    let Some(guest) = guest else { return true };
    let Some((fixed, more)) = host.parameters.split_at_checked(guest.parameters.len()) else { return false };
    let result_fits = match (host.result, guest.result) {
        (Some(host), Some(guest)) => is_passed_alike(host, guest),
        (host, guest) => host == guest,
    };
    // C passes a `float` among variable arguments as a `double`.
    result_fits
        && fixed.iter().zip(&guest.parameters).all(|(&host, &guest)| is_passed_alike(host, guest))
        && (more.is_empty() || (guest.is_variadic && !more.contains(&Scalar::Float)))
}

/// The sign matters only below 32 bits, where it decides how the register is filled.
fn is_passed_alike(host: Scalar, guest: Scalar) -> bool {
    match (host, guest) {
        (
            Scalar::Integer { bits, is_signed },
            Scalar::Integer { bits: guest_bits, is_signed: guest_sign },
        ) => bits == guest_bits && (bits >= 32 || guest_sign.is_none() || is_signed == guest_sign),
        (Scalar::Pointer, Scalar::Integer { bits: 64, .. })
        | (Scalar::Integer { bits: 64, .. }, Scalar::Pointer) => true,
        _ => host == guest,
    }
}

fn has_other(signature: &Signature) -> bool {
    signature.parameters.iter().chain(&signature.result).any(|&scalar| scalar == Scalar::Other)
}

/// `None` if a type may be a mere wrapper, as Rust's `Box` and `Option<&T>` are.
fn of_source(debug: &DebugInfo, source: &stockade_inspect::Signature) -> Option<Signature> {
    let scalar = |id: TypeId| {
        let integer = |is_signed| match debug[id].size {
            size @ (1 | 2 | 4 | 8) => Scalar::Integer { bits: 8 * size as u8, is_signed: Some(is_signed) },
            _ => Scalar::Other,
        };
        Some(match debug[id].kind() {
            Kind::Bool => Scalar::Bool,
            Kind::Integer { is_signed, .. } => integer(*is_signed),
            Kind::Enum(it) => integer(it.is_signed),
            Kind::Float(FloatFormat::Single) => Scalar::Float,
            Kind::Float(FloatFormat::Double) => Scalar::Double,
            Kind::Pointer { .. } => Scalar::Pointer,
            Kind::Record(record) if record.members.iter().filter(|it| debug[it.ty].size > 0).count() < 2 => {
                return None;
            }
            Kind::Void | Kind::Opaque => return None,
            _ => Scalar::Other,
        })
    };
    Some(Signature {
        parameters: source.parameters.iter().map(|parameter| scalar(parameter.ty)).collect::<Option<_>>()?,
        result: if debug[source.result].size == 0 { None } else { Some(scalar(source.result)?) },
        is_variadic: source.is_variadic,
    })
}

fn spell(signature: &Signature) -> String {
    let name = |scalar: &Scalar| match *scalar {
        Scalar::Bool => "bool".into(),
        Scalar::Integer { bits, is_signed } => {
            format!("{}{bits}", if is_signed == Some(false) { 'u' } else { 'i' })
        }
        Scalar::Pointer => "Pointer".into(),
        Scalar::Float => "f32".into(),
        Scalar::Double => "f64".into(),
        Scalar::Other => "<no scalar>".into(),
    };
    let parameters: Vec<String> =
        signature.parameters.iter().map(name).chain(signature.is_variadic.then(|| "...".into())).collect();
    format!("({}) -> {}", parameters.join(", "), signature.result.as_ref().map_or("()".into(), name))
}
