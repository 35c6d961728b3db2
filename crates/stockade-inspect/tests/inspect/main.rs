//! Reads the debug information and the memory of real guests.

mod damage;
mod types;
mod values;

use std::sync::{LazyLock, Mutex};

use stockade::{Compiler, Isolate, Module, Pointer};
use stockade_image::{GuestAddress, Image};
use stockade_inspect::{DebugInfo, GuestMemory, Reader, Storage, Value};

static C: LazyLock<Guest> = LazyLock::new(|| Guest::new("samples.c", "-std=gnu17"));
static CXX: LazyLock<Guest> = LazyLock::new(|| Guest::new("samples.cpp", "-std=c++20"));
static RUST: LazyLock<Guest> = LazyLock::new(|| Guest::new("samples.rs", "-g"));

/// A library whose `prepare` has run.
struct Guest {
    image: Image,
    debug: DebugInfo,
    isolate: Mutex<Isolate>,
}

impl Guest {
    fn new(name: &str, flag: &str) -> Self {
        let compiler = Compiler::new().file(format!("tests/guests/{name}")).unwrap().flag(flag).as_library();
        let compiled = compiler.compile().unwrap_or_else(|error| panic!("{error}"));
        let image = Image::from_bytes(&compiled.to_bytes()).unwrap();
        let module = Module::new(compiled).unwrap();
        let mut builder = Isolate::builder(&module);
        if module.imports().any(|name| name == "tick") {
            builder = builder.import("tick", |_: Pointer, _: u32| 0);
        }
        let mut isolate = builder.build().unwrap();
        isolate.export::<(), ()>("prepare").unwrap().call(&mut isolate, ()).unwrap();
        Self { debug: DebugInfo::new(&image, &image.code), image, isolate: Mutex::new(isolate) }
    }

    fn reader(&self) -> Reader<'_> {
        Reader::new(&self.debug, self)
    }

    fn global(&self, name: &str) -> Value {
        let variable = self.debug.variable(name).expect(name);
        let Storage::Global(address) = variable.storage else { panic!("{name} is thread-local") };
        Value::at(variable.ty.expect(name), address)
    }
}

impl GuestMemory for Guest {
    fn read(&self, address: GuestAddress, into: &mut [u8]) -> bool {
        self.isolate.lock().unwrap().read(Pointer(address.0.into()), into).is_ok()
    }
}
