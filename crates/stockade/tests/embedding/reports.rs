//! What a trap carries, and what a host can see of a running guest.

use std::sync::mpsc;

use stockade::report::{Step, ThreadReport};
use stockade::{Context, Error, Handle, Isolate, Pointer};

use crate::{call, library, start};

const NESTED: &str = "
    int ask(int depth);
    _Thread_local void *kept;
    void keep(void *handle) { kept = handle; }
    int answer(int depth) { return depth ? ask(depth - 1) + 1 : *(volatile int *)0; }";

fn outline(thread: &ThreadReport) -> Vec<String> {
    let describe = |step: &Step| match step {
        Step::Guest(frame) => format!("{}:{}", frame.function, frame.line.unwrap_or(0)),
        Step::Host { function } => format!("host {function}"),
        other => format!("{other:?}"),
    };
    thread.backtrace.iter().map(describe).collect()
}

#[test]
fn a_report_has_host_calls_and_handles_and_outlives_a_reset() {
    let ask = |context: &mut Context, depth: i32| call::<_, i32>(context, "answer", (depth,));
    let mut isolate = Isolate::builder(&library(NESTED)).import("ask", ask).build().unwrap();
    let mut crash = |depth: i32| {
        let handle = isolate.handle(String::new());
        call::<(Handle,), ()>(&mut isolate, "keep", (handle,)).unwrap();
        let Err(Error::Trap(trap)) = call::<_, i32>(&mut isolate, "answer", (depth,)) else {
            panic!("no trap")
        };
        isolate.reset().unwrap();
        trap.report().threads[0].clone()
    };
    let thread = crash(1);
    assert_eq!(outline(&thread), ["answer:5", "host ask", "answer:5"]);
    assert!(thread.thread_locals[0].value.as_ref().unwrap().ends_with("(handle to alloc::string::String)"));
    assert_eq!(
        outline(&crash(20)),
        ["answer:5", "host ask", "answer:5", "Repeated { frames: 2, times: 19 }"]
    );
}

#[test]
fn a_host_function_sees_its_callers_and_their_thread_locals() {
    let (sender, receiver) = mpsc::channel();
    let ask = move |context: &mut Context, _: i32| {
        let kept = context.read_value::<u64>(context.thread_local("kept").unwrap()).unwrap();
        sender.send((context.thread_report().unwrap(), kept)).map(|()| 0)
    };
    let module = library(NESTED);
    let mut isolate = Isolate::builder(&module).import("ask", ask).build().unwrap();
    call::<_, ()>(&mut isolate, "keep", (Pointer(8),)).unwrap();
    assert_eq!(call::<_, i32>(&mut isolate, "answer", (1,)).unwrap(), 1);
    let (thread, kept) = receiver.recv().unwrap();
    assert_eq!((outline(&thread), kept), (vec!["host ask".into(), "answer:5".into()], 8));
    assert_eq!(module.thread_local_offset("kept"), Some(thread.thread_locals[0].offset));
    assert_eq!(module.thread_local_offset("answer"), None);
}

#[test]
fn an_inspector_sees_spinning_and_blocked_threads_and_disturbs_neither() {
    let module = library(
        "#include <unistd.h>
        _Thread_local int mine; volatile int is_done; int ends[2];
        int spin(void) { mine = 1; while (!is_done) {} return 0; }
        int block(void) { char byte; mine = 2; return read(ends[0], &byte, 1) - 1; }
        int begin(void) { return pipe(ends); }
        int finish(void) { is_done = 1; return write(ends[1], \"\", 1) - 1; }",
    );
    let mut isolate = start(&module);
    assert_eq!(call::<_, i32>(&mut isolate, "begin", ()).unwrap(), 0);
    let workers = ["spin", "block"].map(|name| {
        let mut thread = isolate.thread().unwrap();
        std::thread::spawn(move || call::<_, i32>(&mut thread, name, ()).unwrap())
    });
    let inspector = isolate.inspector();
    let sighting = |thread: &ThreadReport| (outline(thread).pop(), thread.thread_locals[0].value.clone());
    let expected = [("spin:3", "1 (0x1)"), ("block:4", "2 (0x2)")]
        .map(|(place, mine)| (Some(place.into()), Some(mine.into())));
    let is_seen = (0..2000).any(|_| inspector.threads().iter().map(sighting).eq(expected.clone()));
    assert!(is_seen, "{:#?}", inspector.threads());
    assert_eq!(call::<_, i32>(&mut isolate, "finish", ()).unwrap(), 0);
    assert_eq!(workers.map(|worker| worker.join().unwrap()), [0, 0]);
    drop(isolate);
    assert!(inspector.threads().is_empty());
}
