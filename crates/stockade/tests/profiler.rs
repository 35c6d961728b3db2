//! The profiler sees the whole process, so its tests have an executable of their own and take turns.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use stockade::profile::{Crossing, Direction, Kind, Profile};
use stockade::{
    Callback, Compiler, Context, Isolate, IsolateBuilder, Module, Pointer, Profiler, Result, Value,
};

const SOURCE: &str = r#"#include <setjmp.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
#include <graalvm/llvm/polyglot.h>
#include <stockade/packed.h>
int tick(int);
int ticks(int count) {
    int sum = 0;
    while (count--) sum += tick(count);
    return sum + tick(0) * 2;
}
int leaf(int x) { return x; }
int apply(int (*function)(int)) { return function(1) + function(2); }
int length(const char *text, int size) { return text[size - 1]; }
long talk(void) { return write(1, "hello", 5) + 1; }
int trap(void) { return tick(1) + *(volatile int *)0; }
void spin(void) { for (tick(1);;) __asm__(""); }
void leave(void) { exit(tick(3)); }
static jmp_buf back;
int jump(void) { if (!setjmp(back)) longjmp(back, tick(1)); return tick(2) + 1; }
static int relay(void *self, const stockade_value *in, int32_t count, stockade_value *out) {
    return stockade_call_named("host.echo", in, count, out);
}
STOCKADE_REGISTER("relay", relay);
int has_null(void) { return polyglot_is_null(polyglot_import("thing")) + 1; }

static inline __attribute__((always_inline)) void work(long steps) { while (steps--) __asm__ volatile(""); }
__attribute__((noinline)) void steps(long count) { work(count); }
__attribute__((noinline)) void three_parts(void) { steps(300000); __asm__(""); }
__attribute__((noinline)) void one_part(void) { steps(100000); __asm__(""); }
int split(int rounds) {
    int interrupted = 0;
    for (int round = 0; round < rounds; round++) {
        three_parts(), one_part();
        if (round % 16 == 0) interrupted += nanosleep(&(struct timespec){0, 100000}, 0) != 0;
    }
    return interrupted;
}
"#;

static MODULE: LazyLock<Module> = LazyLock::new(|| library("guest.c", SOURCE));

fn library(name: &str, source: &str) -> Module {
    Module::new(
        Compiler::new().stream(name, source.as_bytes(), None).unwrap().as_library().compile().unwrap(),
    )
    .unwrap()
}

fn turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

fn builder() -> IsolateBuilder {
    Isolate::builder(&MODULE).stdout(stockade::Output::Discard)
}

fn isolate() -> Isolate {
    builder().import("tick", |x: i32| x).build().unwrap()
}

fn call(context: &mut Context, name: &str, arguments: &[Value]) -> Result<Value> {
    context.module().function(name)?.call(context, arguments)
}

fn profile_of(act: impl FnOnce()) -> Profile {
    let profiler = Profiler::start().unwrap();
    act();
    profiler.stop()
}

#[track_caller]
fn row<'a>(profile: &'a Profile, name: &str) -> &'a Crossing {
    profile.crossings.iter().find(|row| row.name == name).unwrap_or_else(|| panic!("no {name} in {profile}"))
}

/// Each node as its chain of names, with its calls.
fn nesting(profile: &Profile) -> Vec<String> {
    let mut paths = Vec::<String>::new();
    for node in &profile.tree {
        let outer = node.parent.map(|parent| format!("{} > ", paths[parent])).unwrap_or_default();
        paths.push(outer + &profile.crossings[node.crossing].name);
    }
    let mut lines: Vec<_> =
        paths.iter().zip(&profile.tree).map(|(path, node)| format!("{path}: {}", node.calls)).collect();
    lines.sort();
    lines
}

#[test]
fn counts_are_exact_and_nested_calls_form_a_tree() {
    let _turn = turn();
    let tick = |context: &mut Context, x: i32| context.export::<(i32,), i32>("leaf")?.call(context, (x,));
    let mut isolate = builder().import("tick", tick).build().unwrap();
    let profile = profile_of(|| (0..3).for_each(|_| drop(call(&mut isolate, "ticks", &[5.into()]).unwrap())));
    let expected = [
        "ticks > tick > leaf: 15",
        "ticks > tick > leaf: 3",
        "ticks > tick: 15",
        "ticks > tick: 3",
        "ticks: 3",
    ];
    assert_eq!(nesting(&profile), expected);
    let sites: Vec<_> = profile.tree.iter().filter_map(|node| node.call_site.as_deref()).collect();
    assert!(
        sites[0].starts_with("ticks at ") && sites[0].ends_with(":10") && sites[1].ends_with(":11"),
        "{sites:?}"
    );

    let [outer, middle, inner] = ["ticks", "tick", "leaf"].map(|name| row(&profile, name));
    assert_eq!((middle.calls, middle.direction, middle.kind), (18, Direction::GuestToHost, Kind::Import));
    assert!(outer.total_ns.abs_diff(outer.self_ns + middle.self_ns + inner.self_ns) <= 5);
    assert!(
        middle.median_ns <= middle.p99_ns
            && middle.p99_ns <= middle.max_ns
            && middle.max_ns <= middle.total_ns
    );
    assert_eq!((profile.timeline.events.len(), profile.timeline.dropped), (39, 0));
}

#[test]
fn threads_add_up_and_a_full_timeline_says_so() {
    let _turn = turn();
    let mut isolate = isolate();
    let threads: Vec<_> = (0..4).map(|_| isolate.thread().unwrap()).collect();
    let profile = profile_of(|| {
        std::thread::scope(|scope| {
            for mut thread in threads {
                scope.spawn(move || call(&mut thread, "ticks", &[49_999.into()]).unwrap());
            }
        })
    });
    assert_eq!((row(&profile, "ticks").calls, row(&profile, "tick").calls), (4, 200_000));
    let calls: u64 = profile.crossings.iter().map(|row| row.calls).sum();
    assert!(profile.timeline.events.len() <= 100_000);
    assert_eq!(profile.timeline.events.len() as u64 + profile.timeline.dropped, calls);
}

#[test]
fn rows_have_the_name_of_the_real_callee() {
    let _turn = turn();
    let echo = Callback::new(|_, arguments| Ok(arguments[0].clone()));
    let builder = builder()
        .import("tick", |x: i32| x)
        .packed("host.echo", &echo)
        .polyglot_value("thing", Value::from(1));
    let isolate = &mut builder.build().unwrap();
    let named = isolate.callback(|context: &mut Context, x: i32| {
        context.profile_as(|| "double");
        2 * x
    });
    let profile = profile_of(|| {
        isolate.export::<(Pointer,), i32>("apply").unwrap().call(isolate, (named.pointer(),)).unwrap();
        isolate.function_pointer::<(i32,), i32>(named.pointer()).unwrap().call(isolate, (1,)).unwrap();
        isolate.packed("relay").unwrap().call(isolate, (7,)).unwrap();
        call(isolate, "has_null", &[]).unwrap();
        call(isolate, "talk", &[]).unwrap();
    });
    for (name, kind, calls) in [
        ("double", Kind::Callback, 3),
        ("relay", Kind::Packed, 1),
        ("host.echo", Kind::Packed, 1),
        ("polyglot_import", Kind::Handle, 1),
        ("write", Kind::SystemCall, 1),
    ] {
        assert_eq!((row(&profile, name).kind, row(&profile, name).calls), (kind, calls), "{name}");
    }
    assert_eq!(row(&profile, "write").bytes_copied, 5);
    assert!(!profile.crossings.iter().any(|row| row.name.contains("aim")), "{profile}");
}

#[test]
#[allow(unsafe_code)]
fn a_granted_native_function_has_a_row() {
    let _turn = turn();
    let source = "int toupper(int); int shout(int letter) { return toupper(letter); }";
    let compiler = Compiler::new().stream("shout.c", source.as_bytes(), None).unwrap().as_library();
    let module = Module::new(compiler.import("toupper").compile().unwrap()).unwrap();
    let grant = "libc.so.6:int toupper(unsigned char)".parse().unwrap();
    // SAFETY: this is sound for every `unsigned char`.
    let mut isolate = unsafe { Isolate::builder(&module).allow_native(&grant) }.build().unwrap();
    let profile = profile_of(|| drop(call(&mut isolate, "shout", &[97.into()]).unwrap()));
    assert_eq!((row(&profile, "toupper").kind, row(&profile, "toupper").calls), (Kind::Native, 1));
}

#[test]
fn copies_and_conversions_are_charged_to_their_call() {
    let _turn = turn();
    let (mut isolate, text) = (isolate(), vec![b'x'; 1 << 20]);
    let length = MODULE.function("length").unwrap();
    let profile =
        profile_of(|| (0..8).for_each(|_| drop(length.call(&mut isolate, (&text[..], 1 << 20)).unwrap())));
    let length = row(&profile, "length");
    assert_eq!((length.calls, length.bytes_copied >> 20), (8, 8));
    assert!(0 < length.conversion_ns && length.conversion_ns < length.total_ns);
    assert!(
        Profile { duration_ns: length.total_ns, ..profile }.advice()[0].contains("`length` copies 1.00 MiB")
    );
}

#[test]
fn each_early_exit_ends_its_crossings() {
    let _turn = turn();
    let throwing = library(
        "guest.cpp",
        r#"extern "C" { int tick(int); int fail() { throw tick(1); } int leaf(int x) { return x; } }"#,
    );
    let panicking = |_: i32| -> i32 { std::panic::resume_unwind(Box::new(())) };
    let plain =
        |module| Isolate::builder(module).import("tick", |x: i32| x).stderr(stockade::Output::Discard);
    let cases = || {
        [
            ("trap", plain(&MODULE)),
            ("spin", plain(&MODULE).timeout(Duration::from_millis(200))),
            ("leave", plain(&MODULE)),
            ("jump", plain(&MODULE)),
            ("fail", plain(&throwing)),
            ("trap", builder().import("tick", panicking)),
            ("trap", builder().import("tick", |_: i32| Err::<i32, _>("refused"))),
        ]
        .map(|(name, builder)| (name, builder.build().unwrap(), isolate()))
    };
    let end_early = |(name, early, after): &mut (&str, Isolate, Isolate)| {
        let outcome = catch_unwind(AssertUnwindSafe(|| call(early, name, &[])));
        assert_eq!(matches!(outcome, Ok(Ok(_))), *name == "jump");
        // Had anything stayed open, this would nest in it.
        call(after, "leaf", &[1.into()]).unwrap();
    };
    for uses_threads in [false, true] {
        let mut cases = cases();
        let profile = profile_of(|| {
            std::thread::scope(|scope| {
                for case in &mut cases {
                    if uses_threads { drop(scope.spawn(|| end_early(case))) } else { end_early(case) }
                }
            })
        });
        let lines = nesting(&profile);
        for line in [
            "leaf: 7",
            "trap: 3",
            "trap > tick: 3",
            "spin > tick: 1",
            "leave > tick: 1",
            "fail > tick: 1",
            "jump: 1",
        ] {
            assert!(lines.contains(&line.to_owned()), "{line} is not in {lines:?}");
        }
        assert_eq!(row(&profile, "tick").calls, 8);
        assert!(row(&profile, "spin").total_ns >= 200_000_000);
    }
}

#[test]
fn a_reset_splits_the_totals_even_within_a_call() {
    let _turn = turn();
    static PROFILER: Mutex<Option<Profiler>> = Mutex::new(None);
    static PARTS: Mutex<Vec<Profile>> = Mutex::new(Vec::new());
    let tick = |x: i32| {
        PARTS.lock().unwrap().extend((x == 3).then(|| PROFILER.lock().unwrap().as_ref().unwrap().reset()));
        x
    };
    let mut isolate = builder().import("tick", tick).build().unwrap();
    *PROFILER.lock().unwrap() = Some(Profiler::start().unwrap());
    assert!(Profiler::start().is_err());
    call(&mut isolate, "ticks", &[10.into()]).unwrap();
    let (first, second) = (PARTS.lock().unwrap().remove(0), PROFILER.lock().unwrap().take().unwrap().stop());
    assert_eq!(
        [&first, &second].map(|part| (row(part, "ticks").calls, row(part, "tick").calls)),
        [(1, 7), (0, 4)]
    );
    call(&mut isolate, "leaf", &[1.into()]).unwrap();
    assert_eq!(profile_of(|| ()).crossings, []);
}

#[test]
fn samples_find_a_known_split_and_interrupt_no_sleep() {
    let _turn = turn();
    let mut isolate = isolate();
    let mut other = isolate.thread().unwrap();
    let profiler = Profiler::sampling_at(4000).unwrap();
    let count = |profile: &Profile, name: &str| -> u64 {
        let samples = &profile.samples;
        let holds = |stack: &&stockade::profile::Stack| {
            stack.frames.iter().any(|&frame| samples.frames[frame].function == name)
        };
        samples.stacks.iter().filter(holds).map(|stack| stack.count).sum()
    };
    // With this many, five points are more than six standard deviations.
    while count(&profiler.snapshot(), "steps") < 3000 {
        let split =
            |context: &mut Context| assert_eq!(call(context, "split", &[1000.into()]).unwrap(), 0.into());
        std::thread::scope(|scope| {
            scope.spawn(|| split(&mut other));
            split(&mut isolate);
        });
    }
    let profile = profiler.stop();
    let share = count(&profile, "three_parts") as f64 / count(&profile, "steps") as f64;
    assert!((share - 0.75).abs() <= 0.05, "{share}");
    assert_eq!(profile.samples.by_function()[0].0, "work");
    assert!(
        profile
            .samples
            .frames
            .iter()
            .any(|frame| frame.location.as_ref().is_some_and(|at| at.ends_with(":28")))
    );
}
