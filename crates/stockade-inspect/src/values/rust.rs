//! Slices, strings and the containers of Rust's `std`. Their layouts are free, so members go by name.

use super::shape::{Element, View};
use super::{Reader, Value};
use crate::{DebugInfo, Kind, Member, TypeId};

/// A taller B-tree would not fit in guest memory.
const MAX_TREE_HEIGHT: u64 = 32;

pub(crate) enum Shape {
    /// With its element's type, unless it is text.
    Slice {
        element: Option<TypeId>,
        pointer: u64,
        length: u64,
    },
    Deque {
        element: TypeId,
        pointer: u64,
        capacity: u64,
        head: u64,
        length: u64,
    },
    HashTable {
        entry: TypeId,
        is_map: bool,
        control: u64,
        length: u64,
    },
    Tree(Tree),
    /// The value lies in the allocation, after any counts.
    Owner {
        pointer: u64,
        target: TypeId,
        offset: u64,
    },
    /// What `thread_local!` declares.
    Lazy {
        state: u64,
        absent: Vec<u128>,
        value: Member,
    },
    Wrapper(Member),
}

#[derive(Clone)]
pub(crate) struct Tree {
    root: u64,
    height: u64,
    length: u64,
    is_map: bool,
    node_length: Member,
    keys: (TypeId, u64),
    values: (TypeId, u64),
    edges: u64,
}

/// rustc calls the fields of a tuple `__0`, `__1` and so on.
pub(super) fn field_name(name: &str) -> &str {
    name.strip_prefix("__").filter(|rest| rest.parse::<u32>().is_ok()).unwrap_or(name)
}

pub(super) fn shape(debug: &DebugInfo, ty: TypeId) -> Option<Shape> {
    let (path, arguments) = debug.template(ty)?;
    let member = |path: &[&str]| debug.member_at(ty, path);
    let offset = |path: &[&str]| Some(member(path)?.offset);
    if let Some(shape) = slice(debug, ty) {
        return Some(shape);
    }
    let is_standard = ["core::", "alloc::", "std::"].iter().any(|prefix| path.starts_with(prefix));
    let (name, first) = (path.rsplit("::").next().filter(|_| is_standard)?, arguments.first().copied());
    Some(match name {
        "Box" => Shape::Owner { pointer: 0, target: first_pointer(debug, ty)?.1, offset: 0 },
        "Vec" => vector(debug, ty, 0, Some(first?))?,
        "String" | "PathBuf" | "OsString" => {
            let inner = innermost_wrapped(debug, ty, "alloc::vec::Vec")?;
            vector(debug, inner.ty, inner.offset, None)?
        }
        "CString" => Shape::Slice {
            element: None,
            pointer: offset(&["inner", "data_ptr"])?,
            length: offset(&["inner", "length"])?,
        },
        "VecDeque" => Shape::Deque {
            element: first?,
            pointer: first_pointer(debug, ty)?.0,
            capacity: offset(&["buf", "inner", "cap"])?,
            head: offset(&["head"])?,
            length: offset(&["len"])?,
        },
        "HashMap" | "HashSet" => {
            let table = member(&["base", "table"]).or_else(|| member(&["base", "map", "table"]))?;
            let within = |name| Some(table.offset + debug.member_at(table.ty, &["table", name])?.offset);
            let entry = *debug.template(table.ty)?.1.first()?;
            Shape::HashTable {
                entry,
                is_map: name == "HashMap",
                control: within("ctrl")?,
                length: within("items")?,
            }
        }
        "BTreeMap" => Shape::Tree(tree(debug, ty, true)?),
        "BTreeSet" => Shape::Tree(tree(debug, member(&["map"]).filter(|map| map.offset == 0)?.ty, false)?),
        "Rc" | "Arc" => {
            let thin = member(&["ptr", "pointer"])?;
            let Kind::Pointer { target, .. } = *debug[thin.ty].kind() else { return None };
            let value = debug.member(target, "value").or_else(|| debug.member(target, "data"))?;
            Shape::Owner { pointer: thin.offset, target: value.ty, offset: value.offset }
        }
        "Storage" => {
            let state = member(&["state", "value", "value"])?;
            let value = member(&["value"]).or_else(|| member(&["val"]))?;
            Shape::Lazy { state: state.offset, absent: absent_states(debug, state.ty), value }
        }
        "Cell" | "RefCell" | "UnsafeCell" | "ManuallyDrop" | "MaybeUninit" => {
            Shape::Wrapper(member(&["value"])?)
        }
        "Mutex" | "RwLock" => Shape::Wrapper(member(&["data"])?),
        "NonNull" | "Unique" | "Pin" => Shape::Wrapper(member(&["pointer"])?),
        "BinaryHeap" => Shape::Wrapper(member(&["data"])?),
        "MaybeDangling" | "NonZero" => Shape::Wrapper(member(&["__0"])?),
        _ if name.starts_with("NonZero") => Shape::Wrapper(member(&["__0"])?),
        _ if name.starts_with("Atomic") => Shape::Wrapper(member(&["v"]).or_else(|| member(&["p"]))?),
        _ => return None,
    })
}

/// Any wide pointer to a slice or to text.
fn slice(debug: &DebugInfo, ty: TypeId) -> Option<Shape> {
    const TEXTS: [&str; 4] = ["str", "std::path::Path", "std::ffi::os_str::OsStr", "core::ffi::c_str::CStr"];
    let (pointer, length) = (debug.member(ty, "data_ptr")?, debug.member(ty, "length")?);
    let Kind::Pointer { target, .. } = *debug[pointer.ty].kind() else { return None };
    let name = debug[ty].name()?;
    let prefix = ["&mut ", "&", "*const ", "*mut ", "alloc::boxed::Box<"]
        .into_iter()
        .find(|prefix| name.starts_with(prefix));
    let pointee = &name[prefix?.len()..];
    let is_text = TEXTS.contains(&pointee.split(',').next()?);
    let element = (!is_text).then_some(target);
    (is_text || pointee.starts_with('[')).then_some(Shape::Slice {
        element,
        pointer: pointer.offset,
        length: length.offset,
    })
}

fn vector(debug: &DebugInfo, ty: TypeId, offset: u64, element: Option<TypeId>) -> Option<Shape> {
    let length = offset + debug.member(ty, "len")?.offset;
    Some(Shape::Slice { element, pointer: offset + first_pointer(debug, ty)?.0, length })
}

/// Its offset and its target, however deeply it is wrapped.
fn first_pointer(debug: &DebugInfo, ty: TypeId) -> Option<(u64, TypeId)> {
    match debug[ty].kind() {
        Kind::Pointer { target, .. } => Some((0, *target)),
        Kind::Record(record) => record.members.iter().find_map(|member| {
            first_pointer(debug, member.ty).map(|(offset, target)| (member.offset + offset, target))
        }),
        _ => None,
    }
}

/// Follows first members down to an instance of `template`.
fn innermost_wrapped(debug: &DebugInfo, ty: TypeId, template: &str) -> Option<Member> {
    let Kind::Record(record) = debug[ty].kind() else { return None };
    let outer = record.members.first()?;
    if debug.template(outer.ty)?.0 == template {
        return Some(outer.clone());
    }
    innermost_wrapped(debug, outer.ty, template)
        .map(|inner| Member { offset: outer.offset + inner.offset, ..inner })
}

/// The states in which a thread-local has no value.
fn absent_states(debug: &DebugInfo, state: TypeId) -> Vec<u128> {
    let states: Vec<_> = match debug[state].kind() {
        Kind::Enum(plain) => {
            plain.enumerators.iter().map(|case| (case.name.as_str(), case.value.cast_unsigned())).collect()
        }
        Kind::Record(record) => {
            let cases = record.variants.iter().flat_map(|variants| &variants.cases);
            cases.filter_map(|case| case.member.name.as_deref().zip(case.tag)).collect()
        }
        _ => Vec::new(),
    };
    states
        .into_iter()
        .filter(|(name, _)| matches!(*name, "Uninitialized" | "Destroyed"))
        .map(|(_, tag)| tag)
        .collect()
}

fn tree(debug: &DebugInfo, map: TypeId, is_map: bool) -> Option<Tree> {
    let option = debug.member(map, "root")?;
    let root = *debug.template(option.ty).and_then(|(_, arguments)| arguments.first()).or_else(|| {
        let Kind::Record(record) = debug[option.ty].kind() else { return None };
        debug.template(record.variants.as_ref()?.cases.last()?.member.ty)?.1.first()
    })?;
    let (pointer, leaf) = first_pointer(debug, root)?;
    let &[key, value, ..] = debug.template(map)?.1 else { return None };
    Some(Tree {
        root: option.offset + pointer,
        height: option.offset + debug.member(root, "height")?.offset,
        length: debug.member(map, "length")?.offset,
        is_map,
        node_length: debug.member(leaf, "len")?,
        keys: (key, debug.member(leaf, "keys")?.offset),
        values: (value, debug.member(leaf, "vals")?.offset),
        edges: debug[leaf].size.next_multiple_of(8),
    })
}

impl<'r> Reader<'r> {
    pub(super) fn view_rust<'a>(&'a self, shape: &'a Shape, value: &Value) -> Option<View<'a>> {
        let word = |offset| self.word(value, offset);
        match *shape {
            Shape::Slice { element: Some(element), pointer, length } => {
                self.slice_at(element, word(pointer)?, word(length)?)
            }
            Shape::Slice { element: None, pointer, length } => {
                View::text(Value::at_pointer(self.debug.type_named("char")?, word(pointer)?), word(length)?)
            }
            Shape::Deque { element, pointer, capacity, head, length } => {
                let (start, capacity, head) = (word(pointer)?, word(capacity)?, word(head)?);
                View::indexed(word(length)?, move |index| {
                    let position = head.wrapping_add(index).checked_rem(capacity).unwrap_or(0);
                    Some(Value::at_pointer(
                        element,
                        start.wrapping_add(position.wrapping_mul(self.debug[element].size)),
                    ))
                })
            }
            Shape::HashTable { entry, is_map, control, length } => {
                View::linked(word(length)?, self.hash_entries(entry, is_map, word(control)?))
            }
            Shape::Tree(ref tree) => View::linked(
                word(tree.length)?,
                self.tree_entries(tree, word(tree.root)?, word(tree.height)?),
            ),
            Shape::Owner { pointer, target, offset } => {
                Some(View::Owner(self.pointer(target, word(pointer)?.wrapping_add(offset))))
            }
            Shape::Lazy { state, ref absent, value: ref inner } => {
                let is_absent = absent.contains(&self.read(value, state, 1)?[0].into());
                Some(if is_absent {
                    View::Word("(not initialised)")
                } else {
                    View::Same(self.field(value, inner))
                })
            }
            Shape::Wrapper(ref inner) => Some(View::Same(self.field(value, inner))),
        }
    }

    /// Each bucket has a control byte, whose top bit is clear if it is full. The buckets lie below them.
    fn hash_entries(
        &self,
        entry: TypeId,
        is_map: bool,
        control: u64,
    ) -> impl Iterator<Item = Element> + use<'_, 'r> {
        const GROUP_SIZE: u64 = 16;
        let groups =
            (0..).map_while(move |group| self.read_at(control.wrapping_add(group * GROUP_SIZE), GROUP_SIZE));
        let full = groups.flatten().zip(1_u64..).filter(|(byte, _)| byte & 0x80 == 0);
        full.map_while(move |(_, distance)| {
            let pair =
                Value::at_pointer(entry, control.wrapping_sub(distance.wrapping_mul(self.debug[entry].size)));
            let [(_, key), (_, value)] = self.fields(&pair).try_into().ok()?;
            Some(if is_map { (Some(key), value) } else { (None, key) })
        })
    }

    fn tree_entries<'a>(
        &'a self,
        tree: &'a Tree,
        root: u64,
        height: u64,
    ) -> impl Iterator<Item = Element> + use<'a, 'r> {
        // For each open node, how many of its edges and entries, which alternate, have been passed.
        let mut path = vec![(root, 0_u64)];
        std::iter::from_fn(move || {
            loop {
                let is_leaf = path.len() as u64 > height.min(MAX_TREE_HEIGHT);
                let (node, passed) = path.last_mut()?;
                let (whole, step) =
                    (Value::at_pointer(TypeId::VOID, *node), std::mem::replace(passed, *passed + 1));
                let at = |(ty, offset): (TypeId, u64)| {
                    self.part(&whole, ty, offset + step / 2 * self.debug[ty].size)
                };
                if i128::from(step) > self.integer(&self.field(&whole, &tree.node_length))?.saturating_mul(2)
                {
                    path.pop();
                } else if step % 2 == 1 {
                    return Some(if tree.is_map {
                        (Some(at(tree.keys)), at(tree.values))
                    } else {
                        (None, at(tree.keys))
                    });
                } else if !is_leaf {
                    path.push((self.word(&whole, tree.edges + step / 2 * 8)?, 0));
                }
            }
        })
    }
}
