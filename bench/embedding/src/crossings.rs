//! The time of one crossing, and of one isolate's life.

use std::hint::black_box;
use std::time::{Duration, Instant};

use stockade::{Context, Module, Value};
use wasmtime::Val;
use wasmtime::{Result, ensure};

use crate::builder;
use crate::peer::Peer;

/// The two sides take turns in short rounds, and each keeps its best.
const ROUNDS: usize = 200;
const CALLS: i32 = 100_000;
const ISOLATES: i32 = 200;
/// Long enough for the kernel to move a new thread to the other core.
const LONG_ROUND: i32 = 30_000_000;
const LONG_ROUNDS: usize = 7;
const TARGET: f64 = 0.5;

pub fn compare(module: &Module) -> Result<()> {
    let peer = Peer::new()?;
    let (mut store, instance) = peer.instantiate()?;
    let mut isolate = builder(module).build()?;
    println!("{:<34}{:>12}{:>12}{:>8}  target {TARGET}", "nanoseconds", "Stockade", "Wasmtime", "ratio");

    let add = isolate.export::<(i32, i32), i32>("add")?;
    let peer_add = instance.get_typed_func::<(i32, i32), i32>(&mut store, "add")?;
    row(
        "typed call in",
        CALLS,
        || count_to(CALLS, |x| Ok(add.call(&mut isolate, (x, 1))?)),
        || count_to(CALLS, |x| Ok(peer_add.call(&mut store, (x, 1))?)),
    )?;

    // This one can see the vector registers, so its crossing has to clear them.
    let add_reals = isolate.export::<(f64, f64), f64>("add_reals")?;
    let peer_add_reals = instance.get_typed_func::<(f64, f64), f64>(&mut store, "add_reals")?;
    row(
        "the same with floating point",
        CALLS,
        || count_to(CALLS, |x| Ok(add_reals.call(&mut isolate, (x.into(), 1.0))? as i32)),
        || count_to(CALLS, |x| Ok(peer_add_reals.call(&mut store, (x.into(), 1.0))? as i32)),
    )?;

    let call_out = isolate.export::<(i32,), i32>("call_out")?;
    let peer_call_out = instance.get_typed_func::<i32, i32>(&mut store, "call_out")?;
    row(
        "call out",
        CALLS,
        || Ok(call_out.call(&mut isolate, (CALLS,))?),
        || Ok(peer_call_out.call(&mut store, CALLS)?),
    )?;

    let dynamic_add = module.function("add")?;
    let (peer_dynamic_add, mut results) = (*peer_add.func(), [Val::I32(0)]);
    row(
        "dynamic call in",
        CALLS,
        || {
            count_to(CALLS, |x| {
                Ok(dynamic_add.call(&mut isolate, &[Value::from(x), Value::from(1)][..])?.to()?)
            })
        },
        || {
            count_to(CALLS, |x| {
                peer_dynamic_add.call(&mut store, &[Val::I32(x), Val::I32(1)], &mut results)?;
                Ok(results[0].unwrap_i32())
            })
        },
    )?;

    // Each counts one, if it finds its pages zeroed.
    let peer_life = |x| {
        let (mut store, instance) = peer.instantiate()?;
        Ok(x + 1 + instance.get_typed_func::<i32, i32>(&mut store, "write_pages")?.call(&mut store, 1)?)
    };
    let life = |builder: stockade::IsolateBuilder, x| {
        let mut isolate = builder.build()?;
        Ok(x + 1 + isolate.export::<(i32,), i32>("write_pages")?.call(&mut isolate, (1,))?)
    };
    let peer_lives = || count_to(ISOLATES, peer_life);
    row(
        "fresh isolate, three pages",
        ISOLATES,
        || count_to(ISOLATES, |x| life(builder(module), x)),
        peer_lives,
    )?;
    let snapshot = isolate.snapshot()?;
    row(
        "the same from a snapshot",
        ISOLATES,
        || count_to(ISOLATES, |x| life(snapshot.builder(), x)),
        peer_lives,
    )?;

    let native = black_box::<fn(i32) -> i32>(|x| x + 1);
    let native = (0..ROUNDS).map(|_| time(CALLS, || Ok((0..CALLS).fold(0, |x, _| native(x)))));
    println!("{:<34}{:>12.1}", "a native call, with no sandbox", least(native)?);
    isolate.set_timeout(Some(Duration::from_secs(60)));
    let with_deadline =
        (0..ROUNDS).map(|_| time(CALLS, || count_to(CALLS, |x| Ok(add.call(&mut isolate, (x, 1))?))));
    println!("{:<34}{:>12.1}", "typed call in, with a deadline", least(with_deadline)?);
    Ok(())
}

/// How many more calls two threads make than one.
pub fn scale(module: &Module) -> Result<()> {
    let (mut first, mut second) = (builder(module).build()?, builder(module).build()?);
    let mut thread = first.thread()?;
    let add = first.export::<(i32, i32), i32>("add")?;
    let work = |context: &mut Context| count_to(LONG_ROUND, |x| Ok(add.call(context, (x, 1))?));
    println!("calls of two threads, over those of one");
    scaling_row("in two isolates", || work(&mut first), || work(&mut second))?;
    scaling_row("in one isolate", || work(&mut first), || work(&mut thread))?;
    let native =
        || count_to(LONG_ROUND, |x| Ok((0..4).fold(x, |x, _| black_box::<fn(i32) -> i32>(|x| x)(x)) + 1));
    scaling_row("native calls, with no sandbox", native, native)
}

fn scaling_row(
    name: &str,
    mut first: impl FnMut() -> Result<i32>,
    mut second: impl FnMut() -> Result<i32> + Send,
) -> Result<()> {
    let (mut alone, mut together) = (f64::MAX, f64::MAX);
    for _ in 0..LONG_ROUNDS {
        alone = alone.min(time(LONG_ROUND, &mut first)?);
        together = together.min(time(LONG_ROUND, || {
            std::thread::scope(|scope| {
                let other = scope.spawn(&mut second);
                first().and(other.join().expect("the thread does not panic"))
            })
        })?);
    }
    println!("{name:<34}{:>12.2}", 2.0 * alone / together);
    Ok(())
}

/// Both sides do `count` operations, and return how many they did.
fn row(
    name: &str,
    count: i32,
    mut ours: impl FnMut() -> Result<i32>,
    mut theirs: impl FnMut() -> Result<i32>,
) -> Result<()> {
    let (mut own, mut peer) = (f64::MAX, f64::MAX);
    for _ in 0..ROUNDS {
        own = own.min(time(count, &mut ours)?);
        peer = peer.min(time(count, &mut theirs)?);
    }
    let verdict = if own / peer <= TARGET { "met" } else { "MISSED" };
    println!("{name:<34}{own:>12.1}{peer:>12.1}{:>8.2}  {verdict}", own / peer);
    Ok(())
}

fn count_to(count: i32, mut step: impl FnMut(i32) -> Result<i32>) -> Result<i32> {
    (0..count).try_fold(0, |x, _| step(black_box(x)))
}

/// In nanoseconds for each of `count` operations.
#[inline(never)]
fn time(count: i32, run: impl FnOnce() -> Result<i32>) -> Result<f64> {
    let start = Instant::now();
    let counted = run()?;
    let elapsed = start.elapsed();
    ensure!(counted == count, "the guest counted {counted} and not {count}");
    Ok(elapsed.as_secs_f64() * 1e9 / f64::from(count))
}

fn least(mut times: impl Iterator<Item = Result<f64>>) -> Result<f64> {
    times.try_fold(f64::MAX, |least, time| Ok(least.min(time?)))
}
