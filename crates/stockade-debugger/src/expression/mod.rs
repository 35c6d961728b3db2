//! C expressions over the guest's variables. Names are looked up once, so a condition is cheap to test.
//!
//! No guest code ever runs for an expression.

mod arithmetic;
mod evaluate;
mod parse;

use stockade_image::debug_map::LocalStorage;
use stockade_inspect::{TypeId, Variable};

use self::evaluate::Evaluator;
use crate::Result;
use crate::program::{Program, is_name_character};
use crate::values::{Reader, Value, Viewpoint};

pub struct Expression(Node);

enum Node {
    Constant(Value),
    Local(LocalStorage, TypeId),
    Variable(Variable),
    Member(Box<Node>, String),
    Cast(TypeId, Box<Node>),
    /// With `sizeof` and `strlen`.
    Unary(&'static str, Box<Node>),
    /// With `[`, `=`, `@` and `strcmp`.
    Binary(&'static str, Box<[Node; 2]>),
    /// `+=` and its like, by the operator before the sign.
    Update(&'static str, Box<[Node; 2]>),
    Choice(Box<[Node; 3]>),
}

impl Expression {
    /// `history` holds the values of `$1` and so on.
    pub fn parse(text: &str, program: &Program, scope: Option<u32>, history: &[Value]) -> Result<Self> {
        parse::parse(text, program, scope, history).map(Self)
    }

    /// `viewpoint` must have the scope that it was parsed in.
    pub fn evaluate(&self, reader: &Reader, viewpoint: Viewpoint) -> Result<Value> {
        Evaluator { reader, viewpoint }.value(&self.0)
    }

    pub fn holds(&self, reader: &Reader, viewpoint: Viewpoint) -> Result<bool> {
        Evaluator { reader, viewpoint }.is_true(&self.0)
    }
}

impl Reader<'_> {
    pub fn evaluate(&self, text: &str, viewpoint: Viewpoint, history: &[Value]) -> Result<Value> {
        let value =
            Expression::parse(text, self.program, viewpoint.scope(), history)?.evaluate(self, viewpoint)?;
        match value.address() {
            Some(_) if self.inspect().bytes(&value, 1).is_none() => Err(crate::values::unreadable(&value)),
            _ => Ok(value),
        }
    }

    /// Converts the value of `text` as C's assignment does, and stores it in `target`.
    pub fn assign(&self, target: &Value, text: &str, viewpoint: Viewpoint) -> Result<()> {
        Evaluator { reader: self, viewpoint }.assign(target, &self.evaluate(text, viewpoint, &[])?)
    }

    /// Where the last name in `text` starts, and the names that it could become.
    pub fn complete(&self, text: &str, viewpoint: Viewpoint) -> (usize, Vec<String>) {
        let before = text.trim_end_matches(|it| is_name_character(it) || it == ':');
        let names: Vec<String> = match before.strip_suffix('.').or_else(|| before.strip_suffix("->")) {
            Some(owner) => {
                // Only a plain path, because to evaluate anything else could assign.
                let rest = owner.trim_end_matches(|it| is_name_character(it) || ".->[]:".contains(it));
                let owner = self.evaluate(&owner[rest.len()..], viewpoint, &[]).ok();
                let members = owner.map(|owner| self.inspect().children(&owner, 0..1000)).unwrap_or_default();
                members
                    .into_iter()
                    .map(|(name, _)| name)
                    .filter(|name| name.chars().all(is_name_character))
                    .collect()
            }
            None => {
                let all = [
                    self.locals(viewpoint, |_| true),
                    self.statics(viewpoint, false),
                    self.statics(viewpoint, true),
                ];
                all.into_iter().flatten().map(|(name, _)| name).collect()
            }
        };
        (before.len(), names.into_iter().filter(|name| name.starts_with(&text[before.len()..])).collect())
    }
}
