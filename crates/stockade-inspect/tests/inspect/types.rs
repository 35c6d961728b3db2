//! Types, signatures, enumerators, macros and lines.

use stockade_image::{CodeOffset, Image};
use stockade_inspect::{BitField, Constant, DebugInfo, FloatFormat, Kind, Storage};

use crate::{C, CXX, Guest, RUST};

fn prototype(debug: &DebugInfo, symbol: &str) -> String {
    debug.prototype(&debug.function(symbol).expect(symbol))
}

fn compile(source: &str, flag: &str) -> Image {
    let compiler = stockade::Compiler::new().stream("a.c", source.as_bytes(), None).unwrap();
    Image::from_bytes(&compiler.flag(flag).as_library().compile().unwrap().to_bytes()).unwrap()
}

#[test]
fn spells_prototypes() {
    for (guest, symbol, expected) in [
        (&C, "scale", "struct point scale(struct point point, int factor)"),
        (&C, "resize", "int forward(struct point point, int factor)"),
        (&C, "tick", "int tick(const char *, unsigned int)"),
        (&C, "choose", "void (*choose(comparison compare, int (*rows)[3], ...))(int)"),
        (&C, "prepare", "void prepare(void)"),
        (&RUST, "distance", "f64 samples::distance(&samples::Point from, *mut samples::Point to)"),
    ] {
        assert_eq!(prototype(&guest.debug, symbol), expected);
    }
    let measure = CXX.image.exports.iter().find(|export| export.name.contains("measure")).unwrap();
    assert_eq!(
        prototype(&CXX.debug, &measure.name),
        "int geo::measure(const geo::Circle &circle, geo::Plain plain, std::string &&name)"
    );
    assert_eq!(C.debug.function("absent"), None);
}

#[test]
fn knows_the_types_of_variables() {
    for (name, declaration, size, align) in [
        ("grid", "int grid[2][3]", 24, 4),
        ("greeting", "const char *const greeting", 8, 8),
        ("table", "int (*table[2])(const char *, unsigned int)", 16, 8),
        ("packed", "struct packed packed", 14, 2),
        ("tenth", "long double tenth", 16, 16),
        ("lanes", "vector lanes", 16, 16),
        ("stream", "FILE *stream", 8, 8),
        ("depth", "short depth", 2, 2),
    ] {
        let ty = C.debug.variable(name).unwrap().ty.unwrap();
        assert_eq!(
            (&*C.debug.declare(ty, name), C.debug[ty].size, C.debug[ty].align),
            (declaration, size, align)
        );
    }
    assert!(matches!(C.debug.variable("depth").unwrap().storage, Storage::ThreadLocal(..0)));
}

#[test]
fn places_bit_fields_in_each_version_of_dwarf() {
    for flag in ["-gdwarf-2", "-gdwarf-4", "-gdwarf-5"] {
        let image = compile("#define N 4\nstruct s { char tag; int low : 5; unsigned high : 17; } s;", flag);
        let debug = DebugInfo::new(&image, &image.code);
        let high = debug.member(debug.type_named("struct s").unwrap(), "high").unwrap();
        assert_eq!((high.offset, high.bits), (1, Some(BitField { shift: 5, width: 17 })), "{flag}");
        let mut bytes = [0xff; 4];
        high.write_bits(&mut bytes, 2);
        assert_eq!((bytes, high.read_bits(&bytes)), ([0xff, 0x5f, 0, 0xc0], 2));
        assert_eq!(debug.macro_value("N"), Some(Constant::Integer(4)), "{flag}");
    }
}

#[test]
fn line_tables_give_no_signature() {
    let image = compile("int add(int a, int b) { return a + b; }", "-gline-tables-only");
    assert_eq!(DebugInfo::new(&image, &image.code).function("add"), None);
}

#[test]
fn knows_how_classes_are_passed() {
    let is_by_reference = |name| match CXX.debug[CXX.debug.type_named(name).unwrap()].kind() {
        Kind::Record(record) => record.is_passed_by_reference,
        other => panic!("{other:?}"),
    };
    assert!(
        is_by_reference("geo::Circle") && is_by_reference("std::string") && !is_by_reference("geo::Plain")
    );
}

#[test]
fn finds_types_and_enumerators_by_name() {
    let Guest { debug, .. } = &*C;
    assert_eq!(debug.enumerator("BLUE").unwrap().1, -2);
    assert_eq!(CXX.debug.enumerator("geo::Corner::Last").unwrap().1, 200);
    assert_eq!(RUST.debug.enumerator("samples::Side::Right").unwrap().1, 1);
    assert_eq!(
        debug.spell(debug.type_named("long unsigned int const **").unwrap()),
        "const unsigned long **"
    );
    assert_eq!(debug.type_named("union point"), None);
    assert!(debug.type_names().contains(&"comparison".to_owned()));
    let same = |name, variable| debug.is_same_type(debug.type_named(name).unwrap(), C.global(variable).ty);
    assert!(same("int *", "inside") && same("point", "origin") && !same("unsigned *", "inside"));
}

#[test]
fn evaluates_macros_as_c_does() {
    let integer = Constant::Integer;
    let expected = [
        ("ANSWER", integer(42)),
        ("CHOICE", integer(0xffff_ffff)),
        ("FLAGS", integer(33)),
        ("LETTER", integer(-1)),
        ("MASK", integer(0x0fff_ffff)),
        ("NARROW", integer(44)),
        ("NEGATIVE", integer(-43)),
        ("RATIO", Constant::Float(0.75)),
        ("TRANSIENT", integer(-1)),
        ("VERSION", Constant::String(b"v1\n42".into())),
        ("WIDE", integer(u64::MAX.into())),
    ];
    assert_eq!(C.debug.macros(), expected);
    assert_eq!(C.debug.macro_value("EOF"), Some(integer(-1)));
}

#[test]
fn converts_each_float_format() {
    use FloatFormat::{Brain, Double, Extended, Half, Quad, Single};
    for format in [Half, Brain, Single, Double, Extended, Quad] {
        let bytes = &format.encode(-1.5).to_le_bytes()[..format.size() as usize];
        assert_eq!((format.decode(bytes), &*format.spell(bytes)), (-1.5, "-1.5"));
    }
    assert_eq!(Extended.encode(1.0), 0x3fff_8000_0000_0000_0000);
}

#[test]
fn reads_a_program_that_was_compiled_in_pieces() {
    let steps = "total = total * 31 + (total >> 3) + sink; sink = total;".repeat(40);
    let function = |number| {
        format!("long step{number}(struct pair pair) {{ long total = pair.b; {steps} return total; }}\n")
    };
    let source = "struct pair { int a, b; } last; volatile long sink;\n".to_owned()
        + &(0..80).map(function).collect::<String>();
    let image = compile(&source, "-w");
    let debug = DebugInfo::new(&image, &image.code);
    let pair = debug.variable("last").unwrap().ty.unwrap();
    let mut copies = std::collections::HashSet::new();
    for number in 0..80 {
        let name = format!("step{number}");
        let parameter = debug.function(&name).unwrap().signature.parameters[0].ty;
        assert!(debug.is_same_type(parameter, pair));
        copies.insert(parameter);
        let code =
            image.code.functions[image.symbols.functions.iter().position(|symbol| *symbol == name).unwrap()];
        let [frame] = &debug.frames_at(CodeOffset(code.start.0 + code.size / 2))[..] else {
            panic!("{name}")
        };
        assert_eq!((&frame.function, frame.location.as_ref().unwrap().line), (&name, number + 2));
    }
    assert!(copies.len() > 1, "the program is too small to be split");
}
