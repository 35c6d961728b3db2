// Typed wrappers for a guest library, written by `stockade bindgen`.

#[allow(unused, missing_docs, non_camel_case_types, non_snake_case, non_upper_case_globals, clippy::all)]
#[rustfmt::skip]
mod generated {
pub const GREETING: &str = "say \"hi\"";
pub const LIMIT: u32 = 4000000000;
pub const FAR: u32 = 1;
pub const NEAR: u32 = 0;

/// `mode`
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct mode(pub u32);

impl mode {
    pub const NEAR: Self = Self(0);
    pub const FAR: Self = Self(1);
}

impl ::stockade::FromValue for mode {
    fn from_value(value: ::stockade::Value) -> ::stockade::Result<Self> {
        value.to().map(Self)
    }
}

impl ::stockade::Source for mode {
    fn offer(&self, sink: &mut dyn ::stockade::Sink) -> ::stockade::Result<()> {
        ::stockade::Source::offer(&self.0, sink)
    }

    fn integer(&self) -> Option<i64> {
        ::stockade::Source::integer(&self.0)
    }

    fn update(&mut self, _: &[::stockade::Step], change: ::stockade::Change) -> ::stockade::Result<()> {
        change.into_value()?.to().map(|value| *self = value)
    }
}

impl ::stockade::PointsTo<mode> for &mode {}

/// `Result`
#[derive(Clone, Debug, PartialEq)]
pub struct Result {
    pub type_: i32,
    pub self_: mode,
    pub name: String,
    pub pair: [i16; 2],
}

impl ::stockade::FromValue for Result {
    fn from_value(value: ::stockade::Value) -> ::stockade::Result<Self> {
        let mut record: ::stockade::Record = value.to()?;
        Ok(Self {
            type_: record.take("type")?,
            self_: record.take("self")?,
            name: record.take("name")?,
            pair: record.take("pair")?,
        })
    }
}

impl ::stockade::Source for Result {
    fn offer(&self, sink: &mut dyn ::stockade::Sink) -> ::stockade::Result<()> {
        sink.put(::stockade::Offer::Record { is_writable: false, members: &|visit: &mut ::stockade::Visit| {
            visit("type", &self.type_)?;
            visit("self", &self.self_)?;
            visit("name", &self.name)?;
            visit("pair", &self.pair)?;
            Ok(())
        } })
    }

    fn update(&mut self, _: &[::stockade::Step], change: ::stockade::Change) -> ::stockade::Result<()> {
        change.into_value()?.to().map(|value| *self = value)
    }
}

impl ::stockade::PointsTo<Result> for &Result {}

/// The exports of one module, for all its isolates.
#[derive(Clone, Debug)]
pub struct Library {
    add_all: ::stockade::DynamicFunction,
    match_: ::stockade::DynamicFunction,
    new_2: ::stockade::DynamicFunction,
    tail: ::stockade::DynamicFunction,
    total: ::stockade::TypedPointer,
}

impl Library {
    /// Looks up each export.
    pub fn new(module: &::stockade::Module) -> ::stockade::Result<Self> {
        ::stockade::Result::Ok(Self {
            add_all: module.function("add_all")?,
            match_: module.function("match")?,
            new_2: module.function("new")?,
            tail: module.function("tail")?,
            total: module.global("total")?,
        })
    }

    /// `void add_all(const double *values, size_t count, double *sum, ...)`
    pub fn add_all(&self, context: &mut ::stockade::Context, values: impl ::stockade::PointsTo<f64>, count: usize, sum: impl ::stockade::PointsTo<f64>, more: impl ::stockade::Arguments) -> ::stockade::Result<()> {
        self.add_all.call(context, ::stockade::Chain((values, count, sum,), more))?.to()
    }

    /// `Result match(Result value, mode mode)`
    pub fn match_(&self, context: &mut ::stockade::Context, value_: &Result, mode_: mode) -> ::stockade::Result<Result> {
        self.match_.call(context, (value_, mode_,))?.to()
    }

    /// `void new(Result *context, const char *name)`
    pub fn new_2(&self, context: &mut ::stockade::Context, context_2: impl ::stockade::PointsTo<Result>, name: impl ::stockade::PointsTo<u8>) -> ::stockade::Result<()> {
        self.new_2.call(context, (context_2, name,))?.to()
    }

    /// `const char *tail(const char *text)`
    pub fn tail(&self, context: &mut ::stockade::Context, text: impl ::stockade::PointsTo<u8>) -> ::stockade::Result<Option<String>> {
        self.tail.call(context, (text,))?.to()
    }

    /// A pointer to `int`.
    pub fn total(&self) -> &::stockade::TypedPointer { &self.total }
}
}

pub use generated::*;
