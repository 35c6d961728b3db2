//! What a debug image says about its source: statements, routines and variables, by name and by line.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use stockade_image::CodeOffset;
use stockade_image::debug_map::{self, DebugMap, Home, Local, Position, Routine, StatementKind};
use stockade_inspect::{DebugInfo, Kind, Storage, TypeId, Variable, text};
use stockade_vm::Module;

use crate::Result;
use crate::sources::Sources;

pub struct Program {
    pub debug: Arc<DebugInfo>,
    pub map: DebugMap,
    pub sources: Sources,
    /// The guest address of the bytes that statements test.
    pub armed_statements: u64,
    /// Where a thread keeps the start of its chain of frames, from its thread pointer.
    pub innermost_frame: i64,
    module: Arc<Module>,
    /// The symbols of the functions that have frames.
    symbols: HashSet<String>,
    routine_names: Vec<OnceLock<String>>,
    /// The first statement of each routine that has any.
    entries: BTreeMap<u32, u32>,
}

impl Program {
    /// `None` unless `module` comes from a debug image.
    pub fn new(module: &Arc<Module>, debug: &Arc<DebugInfo>) -> Option<Self> {
        let (map, symbols) = (DebugMap::of_image(module.image())?, &module.image().symbols);
        let innermost =
            symbols.thread_locals.iter().find(|symbol| symbol.name == debug_map::INNERMOST_FRAME)?;
        let mut entries = BTreeMap::new();
        for (index, statement) in (0..).zip(&map.statements) {
            entries.entry(map.scopes[statement.position.scope as usize].routine).or_insert(index);
        }
        Some(Self {
            entries,
            debug: Arc::clone(debug),
            sources: Sources::new(&map.files),
            armed_statements: address_of(module, debug_map::ARMED_STATEMENTS)?,
            innermost_frame: i64::from(innermost.position) - i64::from(symbols.thread_local_size),
            module: Arc::clone(module),
            symbols: map.routines.iter().flat_map(symbols_of).cloned().collect(),
            routine_names: map.routines.iter().map(|_| OnceLock::new()).collect(),
            map,
        })
    }

    pub fn address_of(&self, symbol: &str) -> Option<u64> {
        address_of(&self.module, symbol)
    }

    pub fn thread_block_size(&self) -> u64 {
        self.module.image().symbols.thread_local_size.into()
    }

    pub fn is_main_stack(&self, limit: u64) -> bool {
        limit == u64::from(self.module.layout().stack_limit.0)
    }

    pub fn routine_at(&self, position: Position) -> u32 {
        self.map.scopes[position.scope as usize].routine
    }

    pub fn is_entry(&self, statement: u32) -> bool {
        self.entries.get(&self.routine_at(self.map.statements[statement as usize].position))
            == Some(&statement)
    }

    pub fn routine_name(&self, routine: u32) -> &str {
        self.routine_names[routine as usize]
            .get_or_init(|| text::demangle(&self.map.routines[routine as usize].name))
    }

    /// `position`, and then each call that its code was inlined at.
    pub fn with_inlining_calls(&self, position: Position) -> impl Iterator<Item = Position> {
        std::iter::successors(Some(position), |&inner| {
            match self.map.routines[self.routine_at(inner) as usize].home {
                Home::Inlined(call) => Some(call),
                Home::Function(_) => None,
            }
        })
    }

    /// The symbol of the code at `offset`, if that function has a frame.
    pub fn symbol_with_frame(&self, offset: CodeOffset) -> Option<&str> {
        let symbol = self.module.function_name(self.module.code().function_at(offset)?)?;
        self.symbols.contains(symbol).then_some(symbol)
    }

    /// Whether the code of `position` lies in the function `symbol`.
    pub fn lies_in(&self, position: Position, symbol: &str) -> bool {
        self.with_inlining_calls(position).any(|call| {
            symbols_of(&self.map.routines[self.routine_at(call) as usize]).iter().any(|own| own == symbol)
        })
    }

    /// Where a breakpoint on a line stops: on that line, or else on the next that has code.
    pub fn statements_at_line(&self, path: &Path, line: u32) -> Result<Vec<u32>> {
        let files = self.sources.files_named(path);
        if files.is_empty() {
            return Err(format!("the program has no code from {}", path.display()));
        }
        let later = || self.first_statements().filter(|(_, at)| files.contains(&at.file) && at.line >= line);
        let nearest = later().map(|(_, at)| at.line).min();
        let nearest = nearest.ok_or_else(|| format!("{} has no code from line {line} on", path.display()))?;
        Ok(later().filter(|(_, at)| at.line == nearest).map(|(index, _)| index).collect())
    }

    /// The entries of the functions called `name`, with or without scopes, template arguments and parameters.
    pub fn entries_named(&self, name: &str) -> Result<Vec<u32>> {
        let names_it = |routine: u32| {
            let full = self.routine_name(routine);
            self.map.routines[routine as usize].name == name
                || [full, &bare_name(full)].into_iter().any(|spelling| ends_with_path(spelling, name.trim()))
        };
        let found: Vec<_> =
            self.entries.iter().filter(|&(&routine, _)| names_it(routine)).map(|(_, &at)| at).collect();
        if found.is_empty() {
            return Err(format!("no function of the program's own is called `{name}`, or nothing calls it"));
        }
        Ok(found)
    }

    /// Each function's name, as [`Program::entries_named`] takes it.
    pub fn function_names(&self) -> impl Iterator<Item = String> {
        (0..self.map.routines.len() as u32).map(|routine| bare_name(self.routine_name(routine)))
    }

    /// The variables that `scope` can see, outer ones first. Those that others hide are left out.
    pub fn locals_in(&self, scope: u32) -> Vec<&Local> {
        let scopes = std::iter::successors(Some(scope), |&inner| self.map.scopes[inner as usize].parent);
        let mut seen = HashSet::new();
        let locals = scopes.flat_map(|scope| self.map.scopes[scope as usize].locals.iter().rev());
        let mut visible: Vec<_> = locals.filter(|local| seen.insert(&local.name)).collect();
        visible.reverse();
        visible
    }

    /// The globals or the thread-locals that the program itself declares.
    pub fn own_variables(&self, wants_thread_locals: bool) -> impl Iterator<Item = &Variable> {
        self.debug.variables().iter().filter(move |variable| {
            let is_made_up =
                ["std::", "core::", "__", "<", "."].iter().any(|start| variable.name.starts_with(start));
            matches!(variable.storage, Storage::ThreadLocal(_)) == wants_thread_locals
                && variable.ty.is_some()
                && !(variable.from_sysroot || is_made_up)
        })
    }

    /// Of several with one name, a static variable of the function around `scope` comes first, and then
    /// one of its file.
    pub fn variable_named(&self, name: &str, scope: Option<u32>) -> Option<&Variable> {
        let entry = scope.and_then(|scope| self.entries.get(&self.map.scopes[scope as usize].routine));
        let file =
            entry.map(|&entry| &self.map.files[self.map.statements[entry as usize].position.file as usize]);
        // A static variable of some other function has that function's name before its own.
        let is_of_file = |variable: &Variable| {
            !variable.symbol.contains(&format!(".{name}"))
                && !variable.symbol.starts_with("_ZZ")
                && self
                    .debug
                    .declaring_file(variable)
                    .zip(file)
                    .is_some_and(|(own, file)| own.ends_with(file))
        };
        let named = self.debug.variables().iter().filter(|variable| ends_with_path(&variable.name, name));
        named.filter(|variable| variable.ty.is_some()).min_by_key(|variable| {
            (
                !self.is_static_of(variable, scope),
                !is_of_file(variable),
                variable.from_sysroot,
                variable.symbol != name,
                variable.name != name,
            )
        })
    }

    /// Whether `variable` is declared in the function around `scope`, which only its symbol tells.
    pub fn is_static_of(&self, variable: &Variable, scope: Option<u32>) -> bool {
        let routine =
            scope.map(|scope| &self.map.routines[self.map.scopes[scope as usize].routine as usize].name);
        routine.is_some_and(|routine| {
            let mangled = routine
                .strip_prefix("_Z")
                .map_or_else(|| format!("{}{routine}", routine.len()), String::from);
            [format!("_ZZ{mangled}E"), format!("{routine}.{}", variable.name)]
                .iter()
                .any(|it| variable.symbol.starts_with(it))
        })
    }

    /// A type by its number in the map.
    pub fn numbered_type(&self, number: u32) -> Option<TypeId> {
        let pointer = self.debug.type_named(&format!("{}{number}", debug_map::TYPE_PREFIX))?;
        match *self.debug[pointer].kind() {
            Kind::Pointer { target, .. } => Some(target),
            _ => None,
        }
    }

    pub fn path_at(&self, position: Position) -> PathBuf {
        self.sources.path(position.file)
    }

    fn first_statements(&self) -> impl Iterator<Item = (u32, Position)> {
        let numbered = (0..).zip(&self.map.statements);
        numbered
            .filter(|(_, statement)| statement.kind == StatementKind::First)
            .map(|(index, it)| (index, it.position))
    }
}

/// A function's name without its result type, template arguments and parameters.
pub fn bare_name(name: &str) -> String {
    let name = name.replace("(anonymous namespace)::", "");
    if let Some((owner, rest)) =
        name.split_once("operator").filter(|(_, rest)| !rest.starts_with(is_name_character))
    {
        let length = if rest.starts_with("()") { 2 } else { rest.find('(').unwrap_or(rest.len()) };
        return format!("{}operator{}", bare_name(owner), &rest[..length]);
    }
    // Rust's `<Point as Display>::fmt` counts as `Point::fmt`.
    let name = match name.strip_prefix('<').and_then(|rest| Some((rest, rest.rsplit_once(">::")?))) {
        Some((_, (owner, method))) => format!("{}::{method}", owner.split(" as ").next().unwrap_or(owner)),
        None => name,
    };
    let (mut bare, mut depth) = (String::new(), 0_u32);
    for character in name.chars() {
        match character {
            '<' | '(' => depth += 1,
            '>' | ')' => depth = depth.saturating_sub(1),
            _ if depth == 0 => bare.push(character),
            _ => {}
        }
    }
    let mut words = bare.split(' ').filter(|word| !matches!(*word, "const" | "volatile" | "&" | "&&" | ""));
    words.next_back().unwrap_or_default().replace("::::", "::")
}

pub fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '$')
}

fn address_of(module: &Module, symbol: &str) -> Option<u64> {
    module
        .image()
        .symbols
        .variables
        .iter()
        .find(|variable| variable.name == symbol)
        .map(|it| it.position.into())
}

fn ends_with_path(full: &str, end: &str) -> bool {
    full.strip_suffix(end).is_some_and(|rest| rest.is_empty() || rest.ends_with("::"))
}

fn symbols_of(routine: &Routine) -> &[String] {
    match &routine.home {
        Home::Function(symbols) => symbols,
        Home::Inlined(_) => &[],
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn bare_names_are_what_people_type() {
        for (full, bare) in [
            ("main", "main"),
            ("geo::Shape::area(int, char const*) const", "geo::Shape::area"),
            ("std::pair<int, int> largest<int>(int, int)", "largest"),
            ("(anonymous namespace)::helper()", "helper"),
            ("Point::operator<(Point const&) const", "Point::operator<"),
            ("Adder::operator()(int)", "Adder::operator()"),
            ("operators(int)", "operators"),
            ("<demo::Point as core::fmt::Display>::fmt", "demo::Point::fmt"),
            ("demo::Stack<T>::push", "demo::Stack::push"),
        ] {
            assert_eq!(super::bare_name(full), bare);
        }
    }
}
