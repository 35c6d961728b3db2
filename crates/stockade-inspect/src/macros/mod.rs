//! The `#define`s that stand for a number or a string.

mod expression;
pub mod tokens;

use std::collections::BTreeMap;

use gimli::{AttributeValue, MacroEntry, MacroIter, MacroString, Section as _};

use crate::DebugInfo;
use crate::dwarf::{Dwarf, Entry, MAX_STRING_LENGTH, Reader, Unit};
use tokens::Token;

/// Of the tokens that one macro may expand to, on the way too.
const MAX_TOKENS: usize = 4096;
const MAX_NESTING: usize = 64;

/// The value of a macro.
#[derive(Clone, Debug, PartialEq)]
pub enum Constant {
    /// Also a character, and an integer that is cast to a pointer.
    Integer(i128),
    /// A floating-point number.
    Float(f64),
    /// Without its final zero.
    String(Vec<u8>),
}

pub(crate) type Table = BTreeMap<String, Definition>;

pub(crate) struct Definition {
    /// Only for a macro that is used like a function.
    parameters: Option<Vec<String>>,
    body: String,
    is_system: bool,
}

impl DebugInfo {
    /// The value of a number, a character or a string.
    pub fn literal(&self, token: &Token) -> Option<Constant> {
        expression::evaluate(self, std::slice::from_ref(token))
    }

    /// The value of a macro that expands to a constant expression. It needs clang's `-fdebug-macro`.
    pub fn macro_value(&self, name: &str) -> Option<Constant> {
        self.macro_table().get(name)?;
        let mut expander = Expander { table: self.macro_table(), budget: MAX_TOKENS, open: Vec::new() };
        expression::evaluate(self, &expander.expand(&[Token::Word(name.to_owned())])?)
    }

    /// All such macros but those of the compiler and of system headers, sorted by name.
    pub fn macros(&self) -> Vec<(&str, Constant)> {
        let own = self.macro_table().iter().filter(|(_, definition)| !definition.is_system);
        own.filter_map(|(name, _)| Some((name.as_str(), self.macro_value(name)?))).collect()
    }

    /// Each macro as it stands at the end of the first unit that has it.
    fn macro_table(&self) -> &Table {
        self.macros.get_or_init(|| {
            let dwarf = self.dwarf();
            // Lists that overlap must not multiply the work.
            let mut budget = [dwarf.sections.debug_macro.reader(), dwarf.sections.debug_macinfo.reader()]
                .map(|section| section.bytes().len())
                .iter()
                .sum();
            let mut table = Table::new();
            for unit in &dwarf.units {
                let Some(list) = macro_list(dwarf, unit) else { continue };
                for (name, definition) in read_unit(dwarf, unit, list, &mut budget) {
                    table.entry(name).or_insert(definition);
                }
            }
            table
        })
    }
}

fn macro_list(dwarf: &Dwarf, unit: &Unit) -> Option<MacroIter<Reader>> {
    let root = Entry::root(dwarf, unit)?;
    match root.value(gimli::DW_AT_macros).or_else(|| root.value(gimli::DW_AT_macro_info))? {
        AttributeValue::DebugMacroRef(offset) => dwarf.sections.macros(offset).ok(),
        AttributeValue::DebugMacinfoRef(offset) => dwarf.sections.macinfo(offset).ok(),
        _ => None,
    }
}

fn read_unit(dwarf: &Dwarf, unit: &Unit, list: MacroIter<Reader>, budget: &mut usize) -> Table {
    let text = |string: MacroString<Reader>| {
        let string = string.string(unit.raw.unit_ref(&dwarf.sections)).ok()?;
        (string.bytes().len() < MAX_STRING_LENGTH - 1)
            .then(|| String::from_utf8_lossy(string.bytes()).into_owned())
    };
    let (mut table, mut open_files) = (Table::new(), Vec::new());
    for entry in list.map_while(Result::ok).take(*budget) {
        *budget -= 1;
        match entry {
            MacroEntry::StartFile { file, .. } => {
                let path = dwarf.line_table(unit).and_then(|lines| lines.file(file));
                open_files
                    .push(path.is_some_and(|path| crate::text::is_system_path(&path.to_string_lossy())));
            }
            MacroEntry::EndFile => drop(open_files.pop()),
            MacroEntry::Define { text: string, .. } => {
                table.extend(
                    text(string).and_then(|text| parse_definition(&text, open_files.last().copied())),
                );
            }
            MacroEntry::Undef { name, .. } => drop(text(name).map(|name| table.remove(&name))),
            _ => {}
        }
    }
    table
}

/// Outside any file are the compiler's macros, whose names are reserved, and those of `-D`.
fn parse_definition(text: &str, is_in_system_file: Option<bool>) -> Option<(String, Definition)> {
    let (name, rest) = text.split_at(text.find([' ', '(']).unwrap_or(text.len()));
    let (parameters, body) = match rest.strip_prefix('(') {
        Some(rest) => {
            let (list, body) = rest.split_once(')')?;
            (Some(list.split_terminator(',').map(|name| name.trim().to_owned()).collect()), body)
        }
        None => (None, rest),
    };
    let is_system = is_in_system_file.unwrap_or(name.starts_with('_') || matches!(name, "linux" | "unix"));
    let definition = Definition { parameters, body: body.to_owned(), is_system };
    name.chars().all(tokens::is_word_character).then(|| (name.to_owned(), definition))
}

struct Expander<'a> {
    table: &'a Table,
    budget: usize,
    /// A macro is not expanded inside itself.
    open: Vec<&'a str>,
}

impl<'a> Expander<'a> {
    fn expand(&mut self, mut rest: &[Token]) -> Option<Vec<Token>> {
        self.budget = self.budget.checked_sub(rest.len())?;
        let mut expanded = Vec::new();
        while let Some(token) = rest.split_off_first() {
            let found = match token {
                Token::Word(word) if !self.open.contains(&word.as_str()) => self.table.get_key_value(word),
                _ => None,
            };
            let is_called = rest.first() == Some(&Token::Symbol("("));
            let Some((name, definition)) = found.filter(|(_, found)| found.parameters.is_none() || is_called)
            else {
                expanded.push(token.clone());
                continue;
            };
            let mut body = tokens::split(&definition.body)?;
            if let Some(parameters) = &definition.parameters {
                body = self.substitute(&body, parameters, &take_arguments(&mut rest)?)?;
            }
            expanded.extend(self.expand_inside(name, &body)?);
        }
        Some(expanded)
    }

    fn substitute(
        &mut self,
        mut body: &[Token],
        parameters: &[String],
        arguments: &[&[Token]],
    ) -> Option<Vec<Token>> {
        let argument = |token: &Token| {
            let Token::Word(word) = token else { return None };
            arguments.get(parameters.iter().position(|parameter| parameter == word)?).copied()
        };
        let as_written = |token| argument(token).unwrap_or(std::slice::from_ref(token));
        let spell = |tokens: &[Token]| tokens.iter().map(Token::text).collect::<String>();
        let mut result: Vec<Token> = Vec::new();
        while let Some(token) = body.split_off_first() {
            match (token, argument(token)) {
                (Token::Symbol("#"), _) => {
                    // The spaces between tokens are lost, so only an argument that needs none is right.
                    let [single] = argument(body.split_off_first()?)? else { return None };
                    result.push(Token::Quoted(format!("{:?}", single.text())));
                }
                (Token::Symbol("##"), _) => {
                    let pasted =
                        result.pop()?.text().to_owned() + &spell(as_written(body.split_off_first()?));
                    result.extend(tokens::split(&pasted)?);
                }
                (_, Some(argument)) if body.first() != Some(&Token::Symbol("##")) => {
                    result.extend(self.expand_inside("", argument)?);
                }
                _ => result.extend_from_slice(as_written(token)),
            }
            let length = result.last().map_or(0, |token| token.text().len());
            (result.len() <= self.budget && length <= MAX_STRING_LENGTH).then_some(())?;
        }
        Some(result)
    }

    fn expand_inside(&mut self, name: &'a str, tokens: &[Token]) -> Option<Vec<Token>> {
        self.open.push(name);
        let expanded = if self.open.len() > MAX_NESTING { None } else { self.expand(tokens) };
        self.open.pop();
        expanded
    }
}

/// Takes `(a, b)` from the start of `rest`.
fn take_arguments<'a>(rest: &mut &'a [Token]) -> Option<Vec<&'a [Token]>> {
    let (tokens, mut arguments, mut start, mut depth) = (*rest, Vec::new(), 1, 0);
    for (position, token) in tokens.iter().enumerate() {
        match token {
            Token::Symbol("(") => depth += 1,
            Token::Symbol(symbol @ ("," | ")")) if depth == 1 => {
                arguments.push(&tokens[start..position]);
                start = position + 1;
                if *symbol == ")" {
                    *rest = &tokens[start..];
                    return Some(arguments);
                }
            }
            Token::Symbol(")") => depth -= 1,
            _ => {}
        }
    }
    None
}
