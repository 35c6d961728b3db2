//! The Rust types that stand for a guest's, and identifiers for its names.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use stockade_inspect::{DebugInfo, Enum, FloatFormat, Kind, TypeId};

use super::rust::comment;
use crate::Module;
use crate::data::decode::is_string_view;
use crate::data::types::{fields, is_same, optional_pointer};

/// Keywords, and the names that generated code relies on.
const RESERVED: &str = "_ as async await break const continue crate dyn else enum extern false fn for gen if impl in \
    let loop match mod move mut pub ref return self Self static struct super trait true type unsafe use where while \
    abstract become box do final macro override priv try typeof unsized virtual yield None Some Ok Err Option String \
    Library Clone Copy Debug PartialEq Eq Hash bool str f32 f64 i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 generated";

/// The names of generated code's own variables, which a constant would capture.
const VARIABLES: [&str; 8] = ["context", "more", "module", "sink", "visit", "change", "value", "record"];

/// The identifiers of one scope.
#[derive(Default)]
pub(super) struct Names {
    taken: HashSet<String>,
    collisions: usize,
}

pub(super) struct Types<'a> {
    debug: &'a DebugInfo,
    /// By the guest's name; different units can describe one type, or give one name to several.
    defined: HashMap<Option<&'a str>, Vec<(TypeId, String)>>,
    names: Names,
    /// Each parameter so far, which a later constant must not capture.
    variables: HashSet<String>,
    text: String,
}

impl Names {
    pub fn reserving(names: &[&str]) -> Self {
        Self { taken: names.iter().map(|&name| name.into()).collect(), collisions: 0 }
    }

    /// An identifier like `wanted` that is not yet in use.
    pub fn unique(&mut self, wanted: &str) -> String {
        let plain = |character: char| if character.is_ascii_alphanumeric() { character } else { '_' };
        let mut name: String = wanted.replace("::", "_").chars().map(plain).collect();
        if !name.starts_with(|first: char| !first.is_ascii_digit()) {
            name.insert(0, '_');
        }
        if RESERVED.split_whitespace().any(|word| word == name) {
            name.push('_');
        }
        while !self.taken.insert(name.clone()) {
            self.collisions += 1;
            name = format!("{name}_{}", self.collisions + 1);
        }
        name
    }
}

impl<'a> Types<'a> {
    pub fn new(module: &'a Module) -> Self {
        let (debug, names) = (module.debug_info(), Names::reserving(&VARIABLES));
        Self { debug, defined: HashMap::new(), names, variables: HashSet::new(), text: String::new() }
    }

    pub fn definitions(self) -> String {
        self.text
    }

    /// Notes that a parameter wants this name, and says whether an item has it.
    pub fn is_value_name(&mut self, name: &str) -> bool {
        self.variables.insert(name.into());
        self.names.taken.contains(name)
    }

    /// `None` if the name is taken.
    pub fn constant_name(&mut self, name: &str) -> Option<String> {
        (!self.variables.contains(name) && !self.names.taken.contains(name)).then(|| self.names.unique(name))
    }

    pub fn parameter(&mut self, ty: TypeId) -> String {
        let debug = self.debug;
        match *debug[optional_pointer(debug, ty).unwrap_or(ty)].kind() {
            Kind::Pointer { target, .. } => match debug[target].kind() {
                Kind::Integer { .. } if debug[target].size == 1 => "impl ::stockade::PointsTo<u8>".into(),
                Kind::Bool
                | Kind::Integer { is_character: false, .. }
                | Kind::Float(_)
                | Kind::Enum(_)
                | Kind::Record(_) => {
                    format!("impl ::stockade::PointsTo<{}>", self.value(target))
                }
                _ => "impl ::stockade::Source".into(),
            },
            Kind::Record(_) if is_string_view(debug, ty) => "&str".into(),
            Kind::Record(_) if self.value(ty).starts_with("::") => "impl ::stockade::Source".into(),
            Kind::Record(_) => format!("&{}", self.value(ty)),
            Kind::Void => "::stockade::Value".into(),
            _ => self.value(ty),
        }
    }

    /// For a result or a member.
    pub fn value(&mut self, ty: TypeId) -> String {
        let debug = self.debug;
        match *debug[optional_pointer(debug, ty).unwrap_or(ty)].kind() {
            Kind::Void => "()".into(),
            Kind::Bool => "bool".into(),
            Kind::Integer { .. } => self.integer(ty),
            Kind::Float(FloatFormat::Double | FloatFormat::Extended | FloatFormat::Quad) => "f64".into(),
            Kind::Float(_) => "f32".into(),
            Kind::Pointer { target, .. } => match debug[target].kind() {
                _ if debug.is_text(target) && debug[target].is_const => "Option<String>".into(),
                // These may be handles.
                Kind::Void | Kind::Opaque | Kind::Function(_) => "::stockade::Pointer".into(),
                _ => "Option<::stockade::TypedPointer>".into(),
            },
            Kind::Array { element, .. } if debug.is_text(element) && !debug[element].is_rust() => {
                "String".into()
            }
            Kind::Array { element, length, .. } => {
                format!("[{}; {}]", self.value(element), length.unwrap_or(0))
            }
            Kind::Enum(_) if debug[ty].name().is_none() => self.integer(ty),
            Kind::Enum(ref enumeration) => {
                self.define(ty, |this, name| this.enumeration(name, ty, enumeration))
            }
            Kind::Record(_) if is_string_view(debug, ty) => "String".into(),
            Kind::Record(ref record)
                if record.variants.is_some() || fields(debug, ty).iter().any(|it| it.is_shared) =>
            {
                "::stockade::Record".into()
            }
            Kind::Record(_) => self.define(ty, |this, name| this.structure(name, ty)),
            Kind::Complex(_) | Kind::Function(_) | Kind::Opaque => "::stockade::Value".into(),
        }
    }

    pub fn integer(&self, ty: TypeId) -> String {
        let is_signed = matches!(
            self.debug[ty].kind(),
            Kind::Integer { is_signed: true, .. } | Kind::Enum(Enum { is_signed: true, .. })
        );
        let is_size = self.debug[ty].size == 8 && matches!(self.debug[ty].name(), Some("size_t" | "usize"));
        match is_size {
            true => "usize".into(),
            false => format!(
                "{}{}",
                if is_signed { 'i' } else { 'u' },
                8 * self.debug[ty].size.next_power_of_two().min(16)
            ),
        }
    }

    fn define(&mut self, ty: TypeId, write: impl FnOnce(&mut Self, &str) -> String) -> String {
        let debug = self.debug;
        let own_name = debug[debug[ty].underlying].name().or(debug[ty].name());
        let namesakes = self.defined.entry(own_name).or_default();
        if let Some((_, name)) = namesakes.iter().find(|(other, _)| is_same(debug, *other, ty)) {
            return name.clone();
        }
        let mut wanted = debug[ty].name().unwrap_or("Anonymous").to_owned();
        // An enum is a tuple struct, whose name no parameter may have.
        while matches!(debug[ty].kind(), Kind::Enum(_)) && self.variables.contains(&wanted) {
            wanted.push('_');
        }
        let name = self.names.unique(&wanted);
        namesakes.push((ty, name.clone()));
        let definition = write(self, &name);
        let _ = write!(
            self.text,
            "
/// `{}`
{definition}
    fn update(&mut self, _: &[::stockade::Step], change: ::stockade::Change) -> ::stockade::Result<()> {{
        change.into_value()?.to().map(|value| *self = value)
    }}
}}

impl ::stockade::PointsTo<{name}> for &{name} {{}}
",
            comment(debug.spell(ty))
        );
        name
    }

    /// Like [`Self::structure`], this leaves the `Source` open.
    fn enumeration(&mut self, name: &str, ty: TypeId, enumeration: &Enum) -> String {
        let (integer, mut names, mut constants) = (self.integer(ty), Names::default(), String::new());
        for enumerator in &enumeration.enumerators {
            let _ = writeln!(
                constants,
                "    pub const {}: Self = Self({});",
                names.unique(&enumerator.name),
                enumerator.value
            );
        }
        format!(
            "#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct {name}(pub {integer});

impl {name} {{
{constants}}}

impl ::stockade::FromValue for {name} {{
    fn from_value(value: ::stockade::Value) -> ::stockade::Result<Self> {{
        value.to().map(Self)
    }}
}}

impl ::stockade::Source for {name} {{
    fn offer(&self, sink: &mut dyn ::stockade::Sink) -> ::stockade::Result<()> {{
        ::stockade::Source::offer(&self.0, sink)
    }}

    fn integer(&self) -> Option<i64> {{
        ::stockade::Source::integer(&self.0)
    }}
"
        )
    }

    fn structure(&mut self, name: &str, ty: TypeId) -> String {
        let (mut names, [mut members, mut takes, mut visits]) =
            (Names::default(), [const { String::new() }; 3]);
        for field in fields(self.debug, ty).iter().filter(|field| field.member.size > 0) {
            let (own, original) = (names.unique(field.name), field.name);
            let _ = writeln!(members, "    pub {own}: {},", self.value(field.member.ty));
            let _ = writeln!(takes, "            {own}: record.take({original:?})?,");
            let _ = writeln!(visits, "            visit({original:?}, &self.{own})?;");
        }
        format!(
            "#[derive(Clone, Debug, PartialEq)]
pub struct {name} {{
{members}}}

impl ::stockade::FromValue for {name} {{
    fn from_value(value: ::stockade::Value) -> ::stockade::Result<Self> {{
        let mut record: ::stockade::Record = value.to()?;
        Ok(Self {{
{takes}        }})
    }}
}}

impl ::stockade::Source for {name} {{
    fn offer(&self, sink: &mut dyn ::stockade::Sink) -> ::stockade::Result<()> {{
        sink.put(::stockade::Offer::Record {{ is_writable: false, members: &|visit: &mut ::stockade::Visit| {{
{visits}            Ok(())
        }} }})
    }}
"
        )
    }
}
