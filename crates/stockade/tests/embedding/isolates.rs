//! Threads, deadlines, cancellation, and many isolates at once.

use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::{Arc, Barrier, LazyLock};
use std::time::Duration;

use stockade::{Cause, Context, Error, Isolate, IsolateBuilder, Module, Result};

use crate::{assert_fails_with, call, library, start};

static MODULE: LazyLock<Module> = LazyLock::new(|| {
    library(
        "#include <pthread.h>
         #include <signal.h>
         #include <stdlib.h>
         #include <unistd.h>
         void meet(void);
         static _Thread_local int own = 100;
         static int total;
         static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
         int work(int rounds) {
             meet();
             for (int i = 0; i < rounds; i++) {
                 int *volatile block = malloc(8 + i % 900);
                 *block = 1;
                 pthread_mutex_lock(&lock);
                 total += *block;
                 pthread_mutex_unlock(&lock);
                 free(block);
                 own++;
             }
             return own;
         }
         int get_total(void) { return total; }
         static void at_thread_exit(void *unused) { total += 1000; }
         void watch_exit(void) {
             pthread_key_t key;
             pthread_key_create(&key, at_thread_exit);
             pthread_setspecific(key, &total);
         }
         static void count_signal(int number) { total += number; }
         int signal_self(void) { signal(SIGUSR1, count_signal); raise(SIGUSR1); return total; }
         void nap(int milliseconds) { usleep(1000 * milliseconds); }
         void spin(void) { meet(); for (;;) {} }
         static void *spin_thread(void *unused) { spin(); return 0; }
         void spin_in_background(void) { pthread_t thread; pthread_create(&thread, 0, spin_thread, 0); }",
    )
});

fn builder() -> IsolateBuilder {
    Isolate::builder(&MODULE).import("meet", || ())
}

/// Each of `count` threads waits in `meet` for the others.
fn meeting(count: usize) -> (Isolate, Arc<Barrier>) {
    let barrier = Arc::new(Barrier::new(count));
    let shared = Arc::clone(&barrier);
    let meet = move || {
        shared.wait();
    };
    (builder().import("meet", meet).build().unwrap(), barrier)
}

fn is_timeout<T>(outcome: Result<T>) -> bool {
    matches!(outcome, Err(Error::Trap(trap)) if matches!(trap.cause(), Cause::Timeout))
}

#[test]
fn an_isolate_keeps_its_thread_locals_when_it_moves() {
    let mut isolate = builder().build().unwrap();
    assert_eq!(call::<_, i32>(&mut isolate, "work", (1,)).unwrap(), 101);
    let moved = std::thread::spawn(move || call::<_, i32>(&mut isolate, "work", (1,)));
    assert_eq!(moved.join().unwrap().unwrap(), 102);
}

#[test]
fn host_threads_run_in_one_isolate_at_once() {
    let (mut isolate, _) = meeting(4);
    std::thread::scope(|scope| {
        for rounds in [10_000, 20_000, 30_000] {
            let mut thread = isolate.thread().unwrap();
            scope.spawn(move || {
                assert_eq!(call::<_, i32>(&mut thread, "work", (rounds,)).unwrap(), 100 + rounds)
            });
        }
        assert_eq!(call::<_, i32>(&mut isolate, "work", (40_000,)).unwrap(), 40_100);
    });
    assert_eq!(call::<_, i32>(&mut isolate, "get_total", ()).unwrap(), 100_000);
}

#[test]
fn a_host_thread_takes_signals_runs_its_destructors_and_frees_its_stack() {
    let mut isolate = builder().build().unwrap();
    let mut thread = isolate.thread().unwrap();
    assert_eq!(call::<_, i32>(&mut thread, "signal_self", ()).unwrap(), 10);
    call::<_, ()>(&mut thread, "watch_exit", ()).unwrap();
    drop(thread);
    assert_eq!(call::<_, i32>(&mut isolate, "get_total", ()).unwrap(), 1010);
    // More stacks than 4 GiB holds.
    for _ in 0..600 {
        isolate.thread().unwrap();
    }
}

#[test]
fn a_deadline_counts_for_each_call_alone() {
    let mut isolate = builder().timeout(Duration::from_secs(1)).build().unwrap();
    for _ in 0..12 {
        call::<_, ()>(&mut isolate, "nap", (100,)).unwrap();
    }
    isolate.set_timeout(Some(Duration::from_millis(20)));
    assert!(is_timeout(call::<_, ()>(&mut isolate, "nap", (1_000_000,))));
    assert_fails_with(call::<_, ()>(&mut isolate, "nap", (0,)), "timed out); reset it");
}

#[test]
fn a_deadline_covers_nested_calls_constructors_and_destructors() {
    let short = Duration::from_millis(200);
    let nap = |context: &mut Context| (0..).try_for_each(|_| call::<_, ()>(context, "nap", (1,)));
    let mut isolate = builder().import("meet", nap).build().unwrap();
    isolate.set_timeout(Some(short));
    assert!(is_timeout(call::<_, ()>(&mut isolate, "spin", ())));

    let slow_start = library("__attribute__((constructor)) static void start(void) { for (;;) {} }");
    assert!(is_timeout(Isolate::builder(&slow_start).timeout(short).build()));
    let mut slow_end = start(&library("__attribute__((destructor)) static void end(void) { for (;;) {} }"));
    slow_end.set_timeout(Some(short));
    assert!(is_timeout(slow_end.close()));
}

#[test]
fn one_canceller_stops_every_thread_before_and_after_a_reset() {
    let (mut isolate, barrier) = meeting(3);
    let canceller = isolate.canceller();
    for _ in 0..2 {
        let mut thread = isolate.thread().unwrap();
        std::thread::scope(|scope| {
            let other = scope.spawn(move || call::<_, ()>(&mut thread, "spin", ()));
            scope.spawn(|| {
                barrier.wait();
                canceller.cancel();
            });
            assert_fails_with(call::<_, ()>(&mut isolate, "spin", ()), "cancelled");
            assert_fails_with(other.join().unwrap(), "cancelled");
        });
        isolate.reset().unwrap();
    }
}

#[test]
fn a_reset_or_a_close_ends_the_other_threads() {
    let mut isolate = builder().build().unwrap();
    let mut thread = isolate.thread().unwrap();
    isolate.reset().unwrap();
    assert_fails_with(call::<_, ()>(&mut thread, "nap", (0,)), "was reset");

    // The guest's thread holds the imports, and so the barrier, until it has ended.
    let (mut isolate, barrier) = meeting(2);
    call::<_, ()>(&mut isolate, "spin_in_background", ()).unwrap();
    barrier.wait();
    isolate.close().unwrap();
    while Arc::strong_count(&barrier) > 1 {
        std::thread::sleep(Duration::from_millis(1));
    }
}

#[test]
fn constructors_run_once_and_destructors_on_close() {
    let module = library(
        "#include <stdlib.h>
         void note(int);
         static void last(void) { note(2); }
         __attribute__((constructor)) static void start(void) { note(1); atexit(last); }
         __attribute__((destructor)) static void end(void) { note(3); }
         void crash(void) { abort(); }",
    );
    let digits = Arc::new(AtomicI32::new(0));
    let notes = Arc::clone(&digits);
    let note = move |digit: i32| notes.store(10 * notes.load(Ordering::SeqCst) + digit, Ordering::SeqCst);
    let mut isolate = Isolate::builder(&module).import("note", note).build().unwrap();
    let snapshot = isolate.snapshot().unwrap();
    assert_eq!(digits.load(Ordering::SeqCst), 1);
    isolate.close().unwrap();
    drop(snapshot.builder().build().unwrap());
    assert_eq!(digits.load(Ordering::SeqCst), 12323);
    assert!(call::<_, ()>(&mut snapshot.builder().build().unwrap(), "crash", ()).is_err());
    assert_eq!(digits.load(Ordering::SeqCst), 12323);
}

#[test]
fn an_isolate_with_a_heap_takes_six_of_the_hosts_mappings() {
    let mut isolate = builder().build().unwrap();
    call::<_, i32>(&mut isolate, "work", (100,)).unwrap();
    let block = isolate.malloc(1).unwrap();
    let start = isolate.view(block, 1).unwrap().as_ptr().addr() - block.0 as usize;
    // The first native stack follows the 4 GiB.
    let slot = start..start + (4 << 30) + (32 << 20);
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let address = |text| usize::from_str_radix(text, 16).unwrap();
    let ranges = maps.lines().filter_map(|line| line.split_once(' ')?.0.split_once('-'));
    assert_eq!(ranges.filter(|&(from, to)| address(from) < slot.end && slot.start < address(to)).count(), 6);
}
