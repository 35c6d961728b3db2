//! Types and values of Rust.
#![allow(dead_code)]

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::atomic::AtomicU32;
use std::sync::{Arc, Mutex};

#[repr(C)]
pub struct Point {
    x: i32,
    y: f64,
}

enum Shape {
    Empty,
    Circle(u8),
    Frame { width: u16, corner: Point },
}

enum Side {
    Left,
    Right,
}

pub struct Samples {
    shapes: [Shape; 3],
    side: Side,
    niche: (Option<char>, Option<Box<i8>>, Option<String>),
    result: Result<u128, std::convert::Infallible>,
    text: &'static str,
    slice: &'static [u16],
    reference: &'static Point,
    string: String,
    path: PathBuf,
    vector: Vec<Option<bool>>,
    boxed: Box<[i32]>,
    deque: VecDeque<u8>,
    hash_map: HashMap<&'static str, i64>,
    hash_set: HashSet<u32>,
    tree_map: BTreeMap<u32, u64>,
    tree_set: BTreeSet<i8>,
    empty_tree: BTreeSet<i8>,
    counted: Rc<RefCell<Cell<i32>>>,
    shared: Arc<Mutex<Vec<()>>>,
    atomic: AtomicU32,
}

#[unsafe(no_mangle)]
pub static mut SAMPLES: *mut Samples = std::ptr::null_mut();

#[unsafe(no_mangle)]
pub extern "C" fn distance(from: &Point, to: *mut Point) -> f64 {
    from.y - to.addr() as f64
}

#[unsafe(no_mangle)]
pub extern "C" fn prepare() {
    let mut deque = VecDeque::with_capacity(4);
    deque.extend([2, 3]);
    deque.push_front(1);
    let samples = Samples {
        shapes: [Shape::Empty, Shape::Circle(2), Shape::Frame { width: 3, corner: Point { x: -4, y: 0.5 } }],
        side: Side::Right,
        niche: (Some('é'), Some(Box::new(-1)), None),
        result: Ok(u128::MAX),
        text: "text",
        slice: &[1, 2],
        reference: &Point { x: 1, y: 2.0 },
        string: "a\0b".to_owned(),
        path: "/tmp".into(),
        vector: vec![Some(true), None],
        boxed: Box::new([5, 6]),
        deque,
        hash_map: [("one", 1)].into(),
        hash_set: (0..100).collect(),
        tree_map: (0..500).map(|number| (number, u64::from(number) * 2)).collect(),
        tree_set: [3, -3].into(),
        empty_tree: BTreeSet::new(),
        counted: Rc::new(RefCell::new(Cell::new(7))),
        shared: Arc::new(Mutex::new(vec![(); 2])),
        atomic: AtomicU32::new(8),
    };
    // SAFETY: there is one thread.
    unsafe { SAMPLES = Box::into_raw(Box::new(samples)) };
}
