//! Generated wrappers. `BLESS=1` writes them again.

use stockade::{Module, Pointer};

use crate::start;

#[path = "bindgen/wrappers.rs"]
mod wrappers;

fn module() -> Module {
    Module::load("tests/embedding/bindgen/guest.c").unwrap()
}

#[test]
fn the_wrappers_here_are_what_bindgen_writes() {
    let (path, written) = ("tests/embedding/bindgen/wrappers.rs", stockade::bindgen::rust(&module()));
    if std::env::var_os("BLESS").is_some() {
        std::fs::write(path, &written).unwrap();
    }
    assert_eq!(std::fs::read_to_string(path).unwrap(), written);
}

#[test]
fn the_wrappers_call_the_guest() {
    use wrappers::{GREETING, LIMIT, Library, Result, mode};
    let module = module();
    let (library, isolate) = (Library::new(&module).unwrap(), &mut start(&module));
    assert_eq!((LIMIT, GREETING), (4_000_000_000_u32, "say \"hi\""));

    let mut value = Result { type_: 1, self_: mode::NEAR, name: "old".into(), pair: [-1, 2] };
    library.new_2(isolate, &mut value, "new").unwrap();
    let expected = Result { type_: 2, self_: mode::FAR, name: "new".into(), pair: [-1, 2] };
    assert_eq!(library.match_(isolate, &value, mode::FAR).unwrap(), expected);
    assert_eq!(
        (library.tail(isolate, "ab").unwrap(), library.tail(isolate, "").unwrap()),
        (Some("b".into()), None)
    );

    let mut sum = 0.0;
    library.add_all(isolate, Pointer::NULL, 0, &mut sum, (0,)).unwrap();
    library.add_all(isolate, &[1.5, 2.0], 2, &mut sum, (10,)).unwrap();
    assert_eq!((sum, library.total().read(isolate).unwrap()), (13.5, 2.into()));
}
