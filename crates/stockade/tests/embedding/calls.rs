//! Typed calls, in both directions.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;

use stockade::{Compiler, Context, Error, Isolate, IsolateBuilder, Module, Pointer, TrapKind};

use crate::{assert_fails_with, call, fault_of, library, start};

const SOURCE: &str = "
    #include <pthread.h>
    #include <stdarg.h>
    #include <stdlib.h>
    int tick(int);
    double weigh(char, short, int, long, unsigned char, _Bool, float, double, long, int);
    int variable;
    struct pair { int a, b; };
    int add(int a, int b) { return a + b; }
    int first(struct pair pair) { return pair.a; }
    int widen(signed char c) { return c; }
    int relay(int x) { return tick(x) + 1; }
    double relay_many(char a, short b, int c, long d, unsigned char e, _Bool f, float g, double h, long i, int j) {
        return weigh(a, b, c, d, e, f, g, h, i, j);
    }
    double ninth(double a, double b, double c, double d, double e, double f, double g, double h, float i) { return a + h + i; }
    double sum(int count, ...) {
        va_list list;
        va_start(list, count);
        double total = 0;
        while (count--) total += va_arg(list, double);
        va_end(list);
        return total;
    }
    int (*get_tick(void))(int) { return tick; }
    static void *run(void *x) { return (void *)(long)tick((long)x); }
    int relay_on_a_thread(int x) {
        pthread_t thread;
        void *result;
        pthread_create(&thread, 0, run, (void *)(long)x);
        pthread_join(thread, &result);
        return (long)result;
    }
    void leave(int status) { exit(status); }
    void end_thread(void) { pthread_exit(0); }
";

static MODULE: LazyLock<Module> = LazyLock::new(|| library(SOURCE));

type Many = (i8, i16, i32, i64, u8, bool, f32, f64, i64, i32);

fn builder(module: &Module) -> IsolateBuilder {
    let weigh = |a: i8, b: i16, c: i32, d: i64, e: u8, f: bool, g: f32, h: f64, i: i64, j: i32| {
        assert_eq!((a, b, c, d, e, f, g, h, i, j), (-1, -2, -3, -4, 200, true, 0.5, 0.25, 1 << 40, -9));
        7.5
    };
    Isolate::builder(module).import("tick", |x: i32| 2 * x).import("weigh", weigh)
}

#[test]
fn every_kind_of_scalar_crosses_in_registers_and_in_memory() {
    let mut isolate = builder(&MODULE).build().unwrap();
    let many = (-1, -2, -3, -4, 200, true, 0.5, 0.25, 1 << 40, -9);
    assert_eq!(call::<Many, f64>(&mut isolate, "relay_many", many).unwrap(), 7.5);
    assert_eq!(call::<_, f64>(&mut isolate, "ninth", (1., 0., 0., 0., 0., 0., 0., 2., 4_f32)).unwrap(), 7.);
    assert_eq!(call::<_, i32>(&mut isolate, "widen", (-5_i8,)).unwrap(), -5);
    assert_eq!(call::<_, f64>(&mut isolate, "sum", (2, 1.5, 2.0)).unwrap(), 3.5);
}

#[test]
fn signatures_are_checked_with_and_without_debug_information() {
    let bare = Compiler::new().stream("guest.c", SOURCE.as_bytes(), None).unwrap().as_library().flag("-g0");
    let bare = bare.compile().unwrap();
    assert_eq!(bare.sizes().debug_information, 0);
    for module in [&*MODULE, &Module::new(bare).unwrap()] {
        let isolate = builder(module).build().unwrap();
        assert_fails_with(isolate.export::<(i32,), i32>("add"), "`add` is (i32, i32) -> i32");
        assert_fails_with(isolate.export::<(i32, i64), i32>("add"), "(i32, i64) -> i32 in the host");
        assert_fails_with(isolate.export::<(i32, i32), ()>("add"), "`add`");
        assert_fails_with(isolate.export::<(i32, i32), f32>("add"), "`add`");
        assert_fails_with(isolate.export::<(u8,), i32>("widen"), "`widen` is (i8)");
        assert_fails_with(isolate.export::<(i32, f32), f64>("sum"), "`sum` is (i32, ...)");
        assert_fails_with(isolate.export::<(), ()>("absent"), "no function `absent`");
        assert_fails_with(isolate.export::<(), ()>("variable"), "it is a variable");
        assert_fails_with(builder(module).import("tick", |x: i64| x as i32).build(), "import `tick`");
        assert_fails_with(builder(module).import("tick", |_: i32| ()).build(), "import `tick`");
        assert_fails_with(Isolate::builder(module).import("tick", |x: i32| x).build(), "imports `weigh`,");
    }
    let isolate = builder(&MODULE).build().unwrap();
    assert_fails_with(isolate.export::<(i64,), i32>("first"), "int first(struct pair pair)");
}

#[test]
fn an_export_serves_only_the_isolates_of_its_module() {
    let add = builder(&MODULE).build().unwrap().export::<(i32, i32), i32>("add").unwrap();
    assert_eq!(add.call(&mut builder(&MODULE).build().unwrap(), (1, 2)).unwrap(), 3);
    assert_fails_with(
        add.call(&mut start(&library("int one(void) { return 1; }")), (1, 2)),
        "another module",
    );
}

#[test]
fn calls_nest_up_to_a_limit() {
    let descend = |context: &mut Context, x: i32| {
        if x == 0 { Ok(0) } else { call::<_, i32>(context, "relay", (x - 1,)) }
    };
    let mut isolate = builder(&MODULE).import("tick", descend).build().unwrap();
    assert_eq!(call::<_, i32>(&mut isolate, "relay", (50,)).unwrap(), 51);
    for stack_size in [256 << 10, 64 << 20] {
        let mut isolate = builder(&MODULE).import("tick", descend).build().unwrap();
        let endless = move || fault_of(call::<_, i32>(&mut isolate, "relay", (-1,)));
        let thread = std::thread::Builder::new().stack_size(stack_size).spawn(endless).unwrap();
        assert_eq!(thread.join().unwrap(), TrapKind::StackOverflow);
    }
}

#[test]
fn an_error_of_the_host_comes_back_intact() {
    let refuse = |_: i32| Err::<i32, _>(std::io::Error::from(std::io::ErrorKind::PermissionDenied));
    let mut isolate = builder(&MODULE).import("tick", refuse).build().unwrap();
    for name in ["relay", "relay_on_a_thread"] {
        let Err(Error::Callback(cause)) = call::<_, i32>(&mut isolate, name, (1,)) else { panic!("{name}") };
        assert_eq!(
            cause.downcast_ref::<std::io::Error>().unwrap().kind(),
            std::io::ErrorKind::PermissionDenied
        );
        assert_fails_with(call::<_, i32>(&mut isolate, "add", (1, 2)), "reset it");
        isolate.reset().unwrap();
    }
}

#[test]
fn a_panic_of_the_host_passes_over_nested_guest_frames() {
    let descend = |context: &mut Context, x: i32| {
        if x == 0 {
            std::panic::resume_unwind(Box::new(42_u8))
        } else {
            call::<_, i32>(context, "relay", (x - 1,))
        }
    };
    let mut isolate = builder(&MODULE).import("tick", descend).build().unwrap();
    let panic = catch_unwind(AssertUnwindSafe(|| call::<_, i32>(&mut isolate, "relay", (3,)))).unwrap_err();
    assert_eq!(panic.downcast_ref(), Some(&42_u8));
    assert!(matches!(call::<_, i32>(&mut isolate, "add", (1, 2)), Err(Error::Stopped(_))));
    isolate.reset().unwrap();
    assert_eq!(call::<_, i32>(&mut isolate, "add", (1, 2)).unwrap(), 3);
}

#[test]
fn a_host_function_cannot_hide_a_nested_trap() {
    let swallow = |context: &mut Context, _: i32| call::<_, ()>(context, "leave", (3,)).map_or(0, |()| 1);
    let mut isolate = builder(&MODULE).import("tick", swallow).build().unwrap();
    assert!(matches!(call::<_, i32>(&mut isolate, "relay", (0,)), Err(Error::Exited(3))));
}

#[test]
fn the_guests_own_threads_reach_the_imports() {
    assert_eq!(
        call::<_, i32>(&mut builder(&MODULE).build().unwrap(), "relay_on_a_thread", (21,)).unwrap(),
        42
    );
}

#[test]
fn the_guest_cannot_end_a_thread_of_the_host() {
    let mut isolate = builder(&MODULE).build().unwrap();
    let mut thread = isolate.thread().unwrap();
    assert_fails_with(call::<_, ()>(&mut thread, "end_thread", ()), "belongs to the host");
}

#[test]
fn the_host_calls_any_function_pointer() {
    let mut isolate = builder(&MODULE).build().unwrap();
    let tick = call::<_, Pointer>(&mut isolate, "get_tick", ()).unwrap();
    assert_eq!(isolate.function_pointer::<_, i32>(tick).unwrap().call(&mut isolate, (4,)).unwrap(), 8);
    assert_fails_with(isolate.function_pointer::<(f64,), i32>(tick), "`tick`");

    let closure =
        isolate.callback(|a: i64, _: i64, _: i64, _: i64, _: i64, _: i64, b: i64, c: f64| (a + b) as f64 + c);
    let function = isolate.function_pointer::<_, f64>(closure.pointer()).unwrap();
    assert_eq!(
        function.call(&mut isolate, (1_i64, 0_i64, 0_i64, 0_i64, 0_i64, 0_i64, 2_i64, 0.5)).unwrap(),
        3.5
    );

    for bad in [Pointer::NULL, tick.offset(1), Pointer(u64::MAX)] {
        assert_fails_with(isolate.function_pointer::<(), ()>(bad), "bad function pointer");
    }
    assert_eq!(call::<_, i32>(&mut isolate, "add", (1, 2)).unwrap(), 3);
}
