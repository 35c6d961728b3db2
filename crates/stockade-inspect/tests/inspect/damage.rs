//! Damaged DWARF and arbitrary memory give bounded, printable answers.

use fastrand::Rng;
use stockade_image::{CodeOffset, DebugSection, GuestAddress, Image};
use stockade_inspect::{DebugInfo, GuestMemory, Kind, Reader, TypeId, Value};

use crate::{C, CXX, RUST};

/// Every word is a small number or a pointer to more of the same, so links form cycles.
fn tangle(seed: u64) -> impl GuestMemory {
    move |GuestAddress(start): GuestAddress, into: &mut [u8]| {
        for (byte, address) in into.iter_mut().zip(u64::from(start)..) {
            let mut random = Rng::with_seed(seed << 32 | (address / 8));
            let word =
                [random.u64(..4), 0x4000_0000 + 8 * random.u64(..16), random.u64(..)][random.usize(..3)];
            *byte = word.to_le_bytes()[address as usize % 8];
        }
        start >= 0x1000
    }
}

fn assert_tidy(text: &str) {
    assert!(text.len() < 10_000 && !text.contains(char::is_control), "{text:?}");
}

fn assert_nested_soundly(debug: &DebugInfo, ty: TypeId) {
    match debug[ty].kind() {
        Kind::Record(record) => record.members.iter().for_each(|member| {
            assert!(member.offset + member.size <= debug[ty].size);
            assert_nested_soundly(debug, member.ty);
        }),
        Kind::Array { element, .. } => assert_nested_soundly(debug, *element),
        _ => {}
    }
}

fn explore(reader: &Reader, value: &Value, depth: u32) {
    assert_tidy(&reader.summary(value));
    let _ = (reader.dereference(value), reader.element(value, i64::MIN), reader.member(value, "x"));
    for (name, child) in reader.children(value, 0..if depth == 0 { 0 } else { 4 }) {
        assert_tidy(&name);
        explore(reader, &child, depth - 1);
    }
}

fn ask_everything(image: &Image, random: &mut Rng) {
    let (debug, memory) = (DebugInfo::new(image, &image.code), tangle(random.u64(..)));
    for ty in debug.variables().iter().filter_map(|variable| variable.ty) {
        assert_tidy(&debug.spell(ty));
        assert_nested_soundly(&debug, ty);
        assert!(debug.is_same_type(ty, ty));
        explore(&Reader::new(&debug, &memory), &Value::at(ty, GuestAddress(0x4000_0000)), 2);
    }
    for function in image.exports.iter().filter_map(|export| debug.function(&export.name)) {
        assert_tidy(&debug.prototype(&function));
    }
    for function in &image.code.functions {
        let frames = debug.frames_at(CodeOffset(function.start.0 + random.u32(..function.size)));
        assert!(!frames.is_empty());
        frames.iter().for_each(|frame| assert_tidy(&frame.function));
    }
    debug.macros().iter().for_each(|(name, _)| assert_tidy(name));
    debug.enumerators().iter().for_each(|(name, ..)| assert_tidy(name));
}

#[test]
fn survives_damaged_sections() {
    let mut random = Rng::with_seed(1);
    for (guest, rounds) in [(&C, 600), (&CXX, 6), (&RUST, 2)] {
        for _ in 0..rounds {
            let mut image = guest.image.clone();
            for section in &mut image.debug_sections {
                let DebugSection { name, bytes } = section;
                let changes =
                    if name == ".debug_info" { 1 + bytes.len() / 2000 } else { random.usize(..8) / 6 };
                for _ in 0..changes.min(bytes.len()) {
                    let at = random.usize(..bytes.len());
                    bytes[at] = [0, 0xff, random.u8(..), bytes[at].wrapping_add(1)][random.usize(..4)];
                }
            }
            ask_everything(&image, &mut random);
        }
    }
}

#[test]
fn survives_arbitrary_memory() {
    let Kind::Record(samples) = RUST.debug[RUST.debug.type_named("samples::Samples").unwrap()].kind() else {
        panic!()
    };
    let rust = samples.members.iter().map(|member| (&RUST.debug, member.ty));
    let cxx = CXX.debug.variables().iter().filter_map(|variable| Some((&CXX.debug, variable.ty?)));
    for (debug, ty) in rust.chain(cxx) {
        for seed in 0..6 {
            explore(&Reader::new(debug, &tangle(seed)), &Value::at(ty, GuestAddress(0x4000_0000)), 1);
        }
    }
}

#[test]
fn a_struct_that_holds_itself_is_opaque() {
    // A unit, a struct with a name and a size, and a member with a type.
    let abbreviations =
        [1, 0x11, 1, 0, 0, 2, 0x13, 1, 0x03, 0x08, 0x0b, 0x0b, 0, 0, 3, 0x0d, 0, 0x49, 0x11, 0, 0, 0];
    let entries = [18, 0, 0, 0, 4, 0, 0, 0, 0, 0, 8, 1, 2, b's', 0, 8, 3, 12, 3, 12, 0, 0];
    let section = |name: &str, bytes: &[u8]| DebugSection { name: name.into(), bytes: bytes.into() };
    let debug_sections = vec![section(".debug_abbrev", &abbreviations), section(".debug_info", &entries)];
    let image = Image { debug_sections, ..Image::default() };
    let debug = DebugInfo::new(&image, &image.code);
    assert_eq!(*debug[debug.type_named("s").unwrap()].kind(), Kind::Opaque);
}
