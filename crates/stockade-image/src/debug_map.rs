//! What a debug image tells a debugger: its statements, and where its local variables lie.
//!
//! Each function of the user's keeps all its variables in one **frame** on the guest stack. A frame starts
//! with two 32-bit words: the address of the frame before it, and the index of its current statement,
//! which is right whenever that statement calls or traps. The
//! thread-local [`INNERMOST_FRAME`] leads to the first of that chain. Each statement tests its byte of
//! [`ARMED_STATEMENTS`], and calls the service [`STATEMENT_SERVICE`] unless that is zero.

use borsh::{BorshDeserialize, BorshSerialize};

use crate::{DebugSection, Image};

/// The symbol of an array with one byte for each statement.
pub const ARMED_STATEMENTS: &str = "__stockade_debug_armed";
/// The symbol of the thread-local that holds a frame's address, in 32 bits.
pub const INNERMOST_FRAME: &str = "__stockade_debug_frame";
/// Takes the frame, the statement's index and, after a call, the bits of its result.
pub const STATEMENT_SERVICE: &str = "debug_statement";
/// Takes the `_Unwind_Exception` that is about to be thrown.
pub const THROW_SERVICE: &str = "debug_throw";
/// Followed by a number, the name of a DWARF typedef for a pointer to the type with that number.
pub const TYPE_PREFIX: &str = "__stockade_debug_type_";
/// Where a frame holds its current statement.
pub const STATEMENT_OFFSET: u64 = 4;
/// Where a frame's variables begin.
pub const FRAME_HEADER_SIZE: u64 = 8;

const SECTION: &str = ".stockade.statements";

/// Lists that name each other's items by position.
#[derive(BorshSerialize, BorshDeserialize, Clone, Debug, Default, PartialEq, Eq)]
pub struct DebugMap {
    /// Paths as the compiler saw them, so often relative.
    pub files: Vec<String>,
    /// An inlined routine comes after the one that it lies in.
    pub routines: Vec<Routine>,
    /// A scope comes after its parent.
    pub scopes: Vec<Scope>,
    /// Those of one function lie together.
    pub statements: Vec<Statement>,
}

/// A function, or one inlined copy of it.
#[derive(BorshSerialize, BorshDeserialize, Clone, Debug, PartialEq, Eq)]
pub struct Routine {
    /// Mangled, if its language mangles.
    pub name: String,
    /// The line of its declaration.
    pub line: u32,
    /// The number of its result's type.
    pub result: Option<u32>,
    /// Where its code is.
    pub home: Home,
}

/// Where a [`Routine`]'s code is.
#[derive(BorshSerialize, BorshDeserialize, Clone, Debug, PartialEq, Eq)]
pub enum Home {
    /// In a function with any of these symbols.
    Function(Vec<String>),
    /// In place of this call.
    Inlined(Position),
}

/// A function's body, or a block in it.
#[derive(BorshSerialize, BorshDeserialize, Clone, Debug, PartialEq, Eq)]
pub struct Scope {
    /// Whose it is.
    pub routine: u32,
    /// The scope around it, in the same routine.
    pub parent: Option<u32>,
    /// Arguments first.
    pub locals: Vec<Local>,
}

/// An argument or a local variable.
#[derive(BorshSerialize, BorshDeserialize, Clone, Debug, PartialEq, Eq)]
pub struct Local {
    /// As in the source.
    pub name: String,
    /// The number of its type.
    pub ty: u32,
    /// Whether the caller supplies it.
    pub is_argument: bool,
    /// How to find it. All offsets count from the start of the frame.
    pub storage: LocalStorage,
}

/// How to find a [`Local`].
#[derive(BorshSerialize, BorshDeserialize, Clone, Debug, PartialEq, Eq)]
pub enum LocalStorage {
    /// At the first offset. Each further one is added to the pointer that the one before leads to.
    Path(Vec<u64>),
    /// An array of variable length, whose address and size in bytes lie at this offset.
    Array(u64),
    /// The optimiser took it out of memory, and the frame has a copy.
    Copy {
        /// Of the copy.
        offset: u64,
        /// Of one byte for each piece, which is zero while that piece is not known.
        known: Vec<u64>,
    },
    /// The optimiser left nothing that we can read.
    Lost,
}

/// A run of code from one line.
#[derive(BorshSerialize, BorshDeserialize, Clone, Copy, Debug, PartialEq, Eq)]
pub struct Statement {
    /// Where it starts.
    pub position: Position,
    /// What it is to its line.
    pub kind: StatementKind,
}

/// What a [`Statement`] is to its line.
#[derive(BorshSerialize, BorshDeserialize, Clone, Copy, Debug, PartialEq, Eq)]
pub enum StatementKind {
    /// The first to run, and so the place for a breakpoint. A routine's first is its entry.
    First,
    /// Any other.
    Further,
    /// The point to which a call returns.
    AfterCall,
}

/// A place in the source.
#[derive(BorshSerialize, BorshDeserialize, Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    /// The innermost one.
    pub scope: u32,
    /// One of [`DebugMap::files`].
    pub file: u32,
    /// From 1.
    pub line: u32,
    /// From 1, or 0 if it is not known.
    pub column: u32,
}

impl DebugMap {
    /// The map of a debug image. Each position in the result is inside its list, and no chain is cyclic.
    pub fn of_image(image: &Image) -> Option<Self> {
        let section = image.debug_sections.iter().find(|section| section.name == SECTION)?;
        borsh::from_slice(&section.bytes).ok().filter(Self::is_consistent)
    }

    /// Stores the map in `image`.
    ///
    /// # Panics
    /// If a list has more than `u32::MAX` items.
    pub fn add_to(&self, image: &mut Image) {
        let bytes = borsh::to_vec(self).expect("every list has a 32-bit length");
        image.debug_sections.push(DebugSection { name: SECTION.into(), bytes });
    }

    fn is_consistent(&self) -> bool {
        let routine_at = |position: &Position| {
            self.files.get(position.file as usize)?;
            Some(self.scopes.get(position.scope as usize)?.routine)
        };
        let scope_holds = |(scope, index): (&Scope, u32)| {
            (scope.routine as usize) < self.routines.len() && scope.parent.is_none_or(|parent| parent < index)
        };
        let routine_holds = |(routine, index): (&Routine, u32)| match &routine.home {
            Home::Function(_) => true,
            Home::Inlined(call) => routine_at(call).is_some_and(|caller| caller < index),
        };
        self.scopes.iter().zip(0..).all(scope_holds)
            && self.routines.iter().zip(0..).all(routine_holds)
            && self.statements.iter().all(|statement| routine_at(&statement.position).is_some())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refuses_positions_outside_their_lists_and_cycles() {
        let position = Position { scope: 0, file: 0, line: 1, column: 1 };
        let sound = DebugMap {
            files: vec!["a.c".into()],
            routines: vec![Routine { name: "f".into(), line: 1, result: None, home: Home::Function(vec![]) }],
            scopes: vec![Scope { routine: 0, parent: None, locals: vec![] }],
            statements: vec![Statement { position, kind: StatementKind::First }],
        };
        let reads_back = |change: &dyn Fn(&mut DebugMap)| {
            let (mut map, mut image) = (sound.clone(), Image::default());
            change(&mut map);
            map.add_to(&mut image);
            DebugMap::of_image(&image) == Some(map)
        };
        assert!(reads_back(&|_| ()));
        assert!(!reads_back(&|map| map.files.clear()));
        assert!(!reads_back(&|map| map.scopes[0].routine = 1));
        assert!(!reads_back(&|map| map.scopes[0].parent = Some(0)));
        assert!(!reads_back(&|map| map.routines[0].home = Home::Inlined(position)));
    }
}
