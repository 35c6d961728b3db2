//! Seeded random signatures, for which the host must place each value where clang does.

use std::fmt::Write;
use std::sync::{Arc, Mutex};

use stockade::{Callback, Record, Value};

use crate::values::call;
use crate::{library, start};

const FUNCTIONS: usize = 150;
const SCALARS: [&str; 14] = [
    "signed char",
    "short",
    "int",
    "unsigned",
    "long",
    "__int128",
    "float",
    "float",
    "double",
    "double",
    "_Float16",
    "long double",
    "float _Complex",
    "double _Complex",
];

struct Generator {
    state: u64,
    source: String,
    types: usize,
}

impl Generator {
    fn below(&mut self, limit: usize) -> usize {
        self.state =
            self.state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.state >> 33) as usize % limit
    }

    /// The name of a type, and a value of it.
    fn any(&mut self, depth: usize) -> (String, Value) {
        let number = self.below(100) as i32 + 1;
        if depth == 0 || self.below(3) == 0 {
            let name = SCALARS[self.below(SCALARS.len())];
            let value = match name {
                "unsigned" => number.into(),
                _ if name.ends_with("_Complex") => Value::Complex(number.into(), 0.5),
                _ if name.contains("loat") || name.contains("double") => (f64::from(number) + 0.5).into(),
                _ => (-number).into(),
            };
            return (name.into(), value);
        }
        let is_union = self.below(6) == 0;
        let is_packed = !is_union && self.below(8) == 0;
        // DWARF shows that a struct is packed only by a misplaced member.
        let (mut members, mut record) =
            (String::from(if is_packed { "char first; " } else { "" }), Record::new());
        for position in 0..=self.below(3) {
            let (ty, value) = self.any(depth - 1);
            let (declaration, value) = match self.below(8) {
                0 => (format!("int m{position} : 9"), (-number).into()),
                1 => (format!("{ty} m{position}[2]"), vec![value.clone(), value].into()),
                2 => (
                    format!("float __attribute__((vector_size(8))) m{position}"),
                    vec![1.5.into(), 2.5.into()].into(),
                ),
                _ => (format!("{ty} m{position}"), value),
            };
            write!(members, "{declaration}; ").unwrap();
            if !is_union || position == 0 {
                record.set(&format!("m{position}"), value);
            }
        }
        self.types += 1;
        let (keyword, packing) = (
            if is_union { "union" } else { "struct" },
            if is_packed { "__attribute__((packed))" } else { "" },
        );
        writeln!(self.source, "typedef {keyword} {packing} {{ {members}}} t{};", self.types).unwrap();
        (format!("t{}", self.types), record.into())
    }
}

/// A union comes back with more members than it was given.
fn includes(found: &Value, given: &Value) -> bool {
    match (found, given) {
        (Value::Record(found), Value::Record(given)) => {
            given.members().all(|(name, value)| includes(found.get(name).unwrap(), value))
        }
        (Value::List(found), Value::List(given)) => {
            found.iter().zip(given).all(|(found, given)| includes(found, given))
        }
        _ => found == given,
    }
}

#[test]
fn values_travel_where_clang_puts_them() {
    let (mut generator, mut cases) = (Generator { state: 4, source: String::new(), types: 0 }, Vec::new());
    for number in 0..FUNCTIONS {
        let (types, values): (Vec<_>, Vec<_>) = (0..=generator.below(11))
            .map(|_| generator.below(3))
            .collect::<Vec<_>>()
            .into_iter()
            .map(|depth| generator.any(depth))
            .unzip();
        let list = |item: &dyn Fn(usize) -> String| (0..types.len()).map(item).collect::<Vec<_>>().join(", ");
        let (parameters, result) = (list(&|at| format!("{} p{at}", types[at])), &types[0]);
        let (members, copies) = (parameters.replace(',', ";"), list(&|at| format!("seen{number}.p{at}")));
        // Each side meets the other through memory, which is converted with no regard to registers.
        writeln!(
            generator.source,
            "struct {{ {members}; }} seen{number};
             {result} in{number}({parameters}) {{ {}; return p0; }}
             void out{number}({result} (*host)({parameters}), {result} *result) {{ *result = host({copies}); }}",
            list(&|at| format!("seen{number}.p{at} = p{at}")),
        )
        .unwrap();
        cases.push(values);
    }
    let module = library(&generator.source);
    let isolate = &mut start(&module);
    for (number, given) in cases.into_iter().enumerate() {
        let function = module.function(&format!("in{number}")).unwrap();
        let agrees = |found: &[&Value]| {
            found.len() == given.len()
                && found.iter().zip(&given).all(|(found, given)| includes(found, given))
        };
        let result = function.call(isolate, &given[..]).unwrap();
        let seen: Record =
            module.global(&format!("seen{number}")).unwrap().read(isolate).unwrap().to().unwrap();
        assert!(agrees(&seen.members().map(|(_, value)| value).collect::<Vec<_>>()), "{function} saw {seen}");
        assert!(includes(&result, &given[0]), "{function} returned {result}");

        let (received, answer) = (Arc::new(Mutex::new(Vec::new())), given[0].clone());
        let sink = Arc::clone(&received);
        let host = Callback::new(move |_, arguments| {
            *sink.lock().unwrap() = arguments.to_vec();
            Ok(answer.clone())
        });
        let result = isolate.allocate(&function.result()).unwrap();
        match call(isolate, &format!("out{number}"), (host, &result)) {
            Err(error) => assert!(error.to_string().contains("cannot return a long double"), "{error}"),
            Ok(_) => {
                assert!(
                    agrees(&received.lock().unwrap().iter().collect::<Vec<_>>()),
                    "{function} gave {received:?}"
                );
                assert!(includes(&result.read(isolate).unwrap(), &given[0]), "the result of {function}");
            }
        }
    }
}
