//! Numbers the files, routines, scopes and types that the debug information names.

use rustc_hash::FxHashMap;
use stockade_image::debug_map::{self, DebugMap, Home, Position, Routine, Scope};

use crate::llvm::{Module, Node, Value};

/// The parts of a path that mark a file of a standard library.
pub const LIBRARY_FOLDERS: [&str; 7] = [
    "/include/c++/",
    "/lib/clang/",
    "/lib/rustlib/",
    "/rust/deps/",
    "/rustc/",
    "/sysroot/include/",
    "/usr/include/",
];

#[derive(Default)]
pub struct Catalogue {
    pub map: DebugMap,
    /// Each file's number, and whether it is the user's.
    files: FxHashMap<Node, (u32, bool)>,
    paths: FxHashMap<String, u32>,
    /// The current function's, by the scope and the call that it was inlined at.
    scopes: FxHashMap<(Node, Option<Node>), u32>,
    /// The current function's.
    symbols: Vec<String>,
    /// The unit that describes each scope's function.
    units: Vec<Option<Node>>,
    type_numbers: FxHashMap<Node, u32>,
    /// Each with a unit that can describe it.
    types: Vec<(Node, Node)>,
}

impl Catalogue {
    pub fn begin_function(&mut self, symbols: Vec<String>) {
        self.scopes.clear();
        self.symbols = symbols;
    }

    /// Where `instruction` is in the user's code: its own location, or that of a call that was inlined.
    pub fn user_location(&mut self, instruction: Value) -> Option<Node> {
        std::iter::successors(instruction.source_location(), |location| location.inlined_at())
            .find(|location| self.file(location.scope()).1)
            .filter(|location| location.line() != 0)
    }

    pub fn position(&mut self, location: Node) -> Position {
        Position {
            scope: self.scope(location.scope(), location.inlined_at()),
            file: self.file(location.scope()).0,
            line: location.line(),
            column: location.column(),
        }
    }

    pub fn scope(&mut self, scope: Node, inlined_at: Option<Node>) -> u32 {
        if let Some(&number) = self.scopes.get(&(scope, inlined_at)) {
            return number;
        }
        let parent = scope.enclosing_scope().map(|parent| self.scope(parent, inlined_at));
        let (routine, unit) = match parent {
            Some(parent) => (self.map.scopes[parent as usize].routine, self.units[parent as usize]),
            None => (self.add_routine(scope, inlined_at), scope.unit()),
        };
        let number = self.map.scopes.len() as u32;
        self.map.scopes.push(Scope { routine, parent, locals: Vec::new() });
        self.units.push(unit);
        self.scopes.insert((scope, inlined_at), number);
        number
    }

    /// The number of a type that `scope` uses.
    pub fn type_in(&mut self, scope: u32, ty: Node) -> Option<u32> {
        Some(self.type_number(self.units[scope as usize]?, ty))
    }

    pub fn finish(self, module: &Module) -> DebugMap {
        let mut by_unit: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (number, (unit, ty)) in self.types.into_iter().enumerate() {
            by_unit.entry(unit).or_default().push((format!("{}{number}", debug_map::TYPE_PREFIX), ty));
        }
        by_unit.iter().for_each(|(&unit, types)| module.retain_pointer_types(unit, types));
        self.map
    }

    fn type_number(&mut self, unit: Node, ty: Node) -> u32 {
        *self.type_numbers.entry(ty).or_insert_with(|| {
            self.types.push((unit, ty));
            self.types.len() as u32 - 1
        })
    }

    fn add_routine(&mut self, function: Node, inlined_at: Option<Node>) -> u32 {
        let home = match inlined_at {
            Some(call) => Home::Inlined(self.position(call)),
            None => Home::Function(self.symbols.clone()),
        };
        let result = function.unit().zip(function.result_type()).map(|(unit, ty)| self.type_number(unit, ty));
        let name = function.function_name().or_else(|| self.symbols.first().cloned()).unwrap_or_default();
        self.map.routines.push(Routine { name, line: function.function_line(), result, home });
        self.map.routines.len() as u32 - 1
    }

    fn file(&mut self, scope: Node) -> (u32, bool) {
        let file = scope.file();
        *self.files.entry(file.unwrap_or(scope)).or_insert_with(|| {
            let path = file.map(Node::path).unwrap_or_default();
            let path = path.components().filter(|part| *part != std::path::Component::CurDir);
            let path = path.collect::<std::path::PathBuf>().to_string_lossy().into_owned();
            let is_users = !path.is_empty() && !LIBRARY_FOLDERS.iter().any(|folder| path.contains(folder));
            let number = *self.paths.entry(path.clone()).or_insert_with(|| {
                self.map.files.push(path);
                self.map.files.len() as u32 - 1
            });
            (number, is_users)
        })
    }
}
