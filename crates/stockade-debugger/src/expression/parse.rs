//! From text to a tree whose names have been looked up.

use stockade_inspect::tokens::{self, Token};
use stockade_inspect::{Constant, Kind, TypeId};

use super::Node;
use super::arithmetic::{builtin, float_value, integer_value};
use crate::Result;
use crate::program::Program;
use crate::values::Value;

/// This bounds the depth of the tree too.
const MAX_TOKENS: usize = 400;

/// Loosest first.
const BINARY_OPERATORS: [&[&str]; 11] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["@"],
    &["+", "-"],
    &["*", "/", "%"],
];

pub fn parse(text: &str, program: &Program, scope: Option<u32>, history: &[Value]) -> Result<Node> {
    let tokens =
        tokens::split(text).ok_or("the expression has a stray character, or a quote that is not closed")?;
    if tokens.len() > MAX_TOKENS {
        return Err(format!("the expression has more than {MAX_TOKENS} tokens; split it"));
    }
    let mut parser = Parser { program, scope, history, rest: &tokens };
    let node = parser.assignment()?;
    if parser.rest.is_empty() { Ok(node) } else { Err(parser.expected("an operator")) }
}

struct Parser<'a> {
    program: &'a Program,
    scope: Option<u32>,
    history: &'a [Value],
    rest: &'a [Token],
}

impl Parser<'_> {
    fn assignment(&mut self) -> Result<Node> {
        let left = self.binary(0)?;
        if self.take("?") {
            let yes = self.assignment()?;
            self.expect(":")?;
            return Ok(Node::Choice(Box::new([left, yes, self.assignment()?])));
        }
        if let [Token::Symbol(operator), Token::Symbol("="), rest @ ..] = self.rest {
            self.rest = rest;
            return Ok(Node::Update(operator, Box::new([left, self.assignment()?])));
        }
        Ok(if self.take("=") { Node::Binary("=", Box::new([left, self.assignment()?])) } else { left })
    }

    fn binary(&mut self, loosest: usize) -> Result<Node> {
        let mut left = self.unary()?;
        while let [Token::Symbol(operator), rest @ ..] = self.rest
            && rest.first() != Some(&Token::Symbol("="))
            && let Some(level) = BINARY_OPERATORS.iter().position(|operators| operators.contains(operator))
            && level >= loosest
        {
            self.rest = rest;
            left = Node::Binary(operator, Box::new([left, self.binary(level + 1)?]));
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Node> {
        if let Some(ty) = self.type_in_parentheses() {
            return Ok(Node::Cast(ty, self.unary()?.into()));
        }
        if self.take("sizeof") {
            let of_type = self.type_in_parentheses().map(|ty| Ok(Node::Constant(Value::of_bytes(ty, &[]))));
            return Ok(Node::Unary("sizeof", of_type.unwrap_or_else(|| self.unary())?.into()));
        }
        match ["*", "&", "-", "+", "!", "~"].into_iter().find(|operator| self.take(operator)) {
            Some(operator) => Ok(Node::Unary(operator, self.unary()?.into())),
            None => self.postfix(),
        }
    }

    fn postfix(&mut self) -> Result<Node> {
        let mut node = self.primary()?;
        loop {
            match self.rest {
                [Token::Symbol("." | "->"), Token::Word(name), rest @ ..] => {
                    (node, self.rest) = (Node::Member(node.into(), name.clone()), rest);
                }
                // The fields of Rust's tuples look like a fraction.
                [Token::Number(fields), rest @ ..] if fields.starts_with('.') => {
                    self.rest = rest;
                    let fields = fields[1..].splitn(MAX_TOKENS, '.');
                    node = fields.fold(node, |node, field| Node::Member(node.into(), field.into()));
                }
                [Token::Symbol("["), rest @ ..] => {
                    self.rest = rest;
                    node = Node::Binary("[", Box::new([node, self.assignment()?]));
                    self.expect("]")?;
                }
                [Token::Symbol("("), ..] => return Err(CANNOT_CALL.into()),
                _ => return Ok(node),
            }
        }
    }

    fn primary(&mut self) -> Result<Node> {
        if self.take("(") {
            let inner = self.assignment()?;
            return self.expect(")").map(|()| inner);
        }
        if self.take("$") {
            return self.earlier_value();
        }
        if let [token @ (Token::Number(_) | Token::Quoted(_)), rest @ ..] = self.rest {
            self.rest = rest;
            let constant = self.program.debug.literal(token);
            let constant =
                constant.ok_or_else(|| format!("`{}` is not a number or a text of C", token.text()))?;
            return Ok(self.constant(constant, token.text()));
        }
        let is_global = self.take("::");
        let mut name = self.word()?;
        while self.take("::") {
            name = format!("{name}::{}", self.word()?);
        }
        if self.take("(") {
            return self.call(&name);
        }
        let local = (!is_global).then(|| self.local(&name)).flatten();
        local
            .or_else(|| self.global(&name))
            .ok_or_else(|| format!("there is no variable called `{name}` here"))
    }

    fn call(&mut self, name: &str) -> Result<Node> {
        let node = match name {
            "strlen" => Node::Unary("strlen", self.assignment()?.into()),
            "strcmp" => {
                let first = self.assignment()?;
                self.expect(",")?;
                Node::Binary("strcmp", Box::new([first, self.assignment()?]))
            }
            _ => return Err(CANNOT_CALL.into()),
        };
        self.expect(")").map(|()| node)
    }

    fn earlier_value(&mut self) -> Result<Node> {
        let mut number = self.history.len();
        if let [Token::Number(digits), rest @ ..] = self.rest {
            (number, self.rest) = (digits.parse().unwrap_or(0), rest);
        }
        let value = self.history.get(number.wrapping_sub(1)).ok_or("no such value has been printed")?;
        Ok(Node::Constant(value.clone()))
    }

    /// A local variable, or a member of `this`.
    fn local(&self, name: &str) -> Option<Node> {
        let (locals, debug) = (self.program.locals_in(self.scope?), &self.program.debug);
        let find = |name: &str| {
            let local = locals.iter().find(|local| local.name == name)?;
            Some((local.storage.clone(), self.program.numbered_type(local.ty)?))
        };
        find(name).map(|(storage, ty)| Node::Local(storage, ty)).or_else(|| {
            let (storage, ty) = find("this")?;
            let &Kind::Pointer { target, .. } = debug[ty].kind() else { return None };
            debug.member(target, name).map(|_| Node::Member(Node::Local(storage, ty).into(), name.into()))
        })
    }

    fn global(&self, name: &str) -> Option<Node> {
        let debug = &self.program.debug;
        if let Some(variable) = self.program.variable_named(name, self.scope) {
            return Some(Node::Variable(variable.clone()));
        }
        let ending = format!("::{name}");
        let by_ending =
            || debug.enumerators().into_iter().find(|it| it.0.ends_with(&ending)).map(|it| (it.1, it.2));
        let (ty, number) = match name {
            "true" | "false" => (builtin(debug, "bool"), (name == "true").into()),
            "NULL" | "nullptr" => (debug.pointer_to(TypeId::VOID), 0),
            _ => match debug.enumerator(name).or_else(by_ending) {
                Some(enumerator) => enumerator,
                None => return Some(self.constant(debug.macro_value(name)?, "")),
            },
        };
        Some(Node::Constant(integer_value(debug, ty, number)))
    }

    /// Gives a constant the type that C gives one with this spelling.
    fn constant(&self, constant: Constant, spelling: &str) -> Node {
        let (debug, spelling) = (&self.program.debug, spelling.to_ascii_lowercase());
        Node::Constant(match constant {
            Constant::Float(number) => float_value(debug, builtin(debug, "double"), number),
            Constant::String(mut bytes) => {
                bytes.push(0);
                Value::of_bytes(debug.array_of(builtin(debug, "char"), bytes.len() as u64), &bytes)
            }
            Constant::Integer(number) => {
                let (is_unsigned, is_long) = (spelling.contains('u'), spelling.contains('l'));
                let may_be_unsigned = is_unsigned || spelling.starts_with('0');
                let name = match () {
                    () if spelling.starts_with('\'') && i8::try_from(number).is_ok() => "char",
                    () if !is_unsigned && !is_long && i32::try_from(number).is_ok() => "int",
                    () if may_be_unsigned && !is_long && u32::try_from(number).is_ok() => "unsigned int",
                    () if !is_unsigned && i64::try_from(number).is_ok() => "long",
                    () => "unsigned long",
                };
                integer_value(debug, builtin(debug, name), number)
            }
        })
    }

    fn type_in_parentheses(&mut self) -> Option<TypeId> {
        let [Token::Symbol("("), rest @ ..] = self.rest else { return None };
        let (inside, after) = rest.split_at(rest.iter().position(|token| *token == Token::Symbol(")"))?);
        let Some(Token::Word(first)) = inside.first() else { return None };
        if self.local(first).is_some() || self.program.variable_named(first, self.scope).is_some() {
            return None;
        }
        let mut name = String::new();
        for token in inside {
            if matches!(token, Token::Word(_))
                && name.ends_with(|last| tokens::is_word_character(last) || last == ',')
            {
                name.push(' ');
            }
            name.push_str(token.text());
        }
        self.program.debug.type_named(&name).inspect(|_| self.rest = &after[1..])
    }

    fn word(&mut self) -> Result<String> {
        let [Token::Word(word), rest @ ..] = self.rest else {
            return Err(self.expected("a name or a number"));
        };
        self.rest = rest;
        Ok(word.clone())
    }

    fn take(&mut self, text: &str) -> bool {
        let rest = self.rest.split_first().filter(|(first, _)| first.text() == text);
        rest.map(|(_, rest)| self.rest = rest).is_some()
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.take(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    fn expected(&self, what: &str) -> String {
        match self.rest.first() {
            Some(token) => format!("expected {what} before `{}`", token.text()),
            None => format!("expected {what} at the end of the expression"),
        }
    }
}

const CANNOT_CALL: &str = "an expression can call only strlen and strcmp; use members and indices";
