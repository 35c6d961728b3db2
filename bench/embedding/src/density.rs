//! What many isolates take, and what they leave behind.

use stockade::{Isolate, Module};
use wasmtime::error::Context as _;
use wasmtime::{Result, ensure};

use crate::builder;

const LIVE: usize = 10_000;
const MAX_KIB_EACH: f64 = 256.0;
const DEFAULT_MAPPING_LIMIT: usize = 65_530;
const ROUNDS: usize = 1_000_000;
/// The host's allocator moves its heap's end by this much. One byte for each round would be four times more.
const NOISE_KIB: usize = 256;

/// What the process holds.
#[derive(Debug)]
struct Usage {
    /// With the page tables.
    resident_kib: usize,
    mappings: usize,
    descriptors: usize,
}

pub fn fill(module: &Module) -> Result<()> {
    for (name, uses_heap) in [("", false), (" with a heap", true)] {
        let before = Usage::now()?;
        let isolates = (0..LIVE).map(|_| used_isolate(module, uses_heap)).collect::<Result<Vec<_>>>()?;
        let after = Usage::now()?;
        let each = after.resident_kib.saturating_sub(before.resident_kib) as f64 / isolates.len() as f64;
        let is_met = each <= MAX_KIB_EACH && after.mappings <= DEFAULT_MAPPING_LIMIT;
        println!(
            "{LIVE} live isolates{name}: {each:.0} KiB each with page tables (target {MAX_KIB_EACH}), {} mappings (limit {DEFAULT_MAPPING_LIMIT})  {}",
            after.mappings,
            if is_met { "met" } else { "MISSED" }
        );
    }
    Ok(())
}

pub fn churn(module: &Module) -> Result<()> {
    // Some rounds take the other ways out: with a heap, a handle and a deadline, or after a trap.
    let round = |number: usize| {
        let mut isolate = used_isolate(module, number.is_multiple_of(100))?;
        if number.is_multiple_of(10) {
            isolate.handle(vec![0_u8; 100]);
            isolate.set_timeout(Some(std::time::Duration::from_secs(3600)));
        }
        if number.is_multiple_of(1000) {
            isolate.canceller().cancel();
        }
        Ok::<_, wasmtime::Error>(())
    };
    (0..ROUNDS / 100).try_for_each(round)?;
    let before = Usage::now()?;
    (0..ROUNDS).try_for_each(round)?;
    let after = Usage::now()?;
    println!("{ROUNDS} rounds of create, call and drop\n  before: {before:?}\n  after:  {after:?}");
    let is_level = after.resident_kib <= before.resident_kib + NOISE_KIB
        && after.mappings <= before.mappings
        && after.descriptors <= before.descriptors;
    ensure!(is_level, "the rounds leak");
    Ok(())
}

fn used_isolate(module: &Module, uses_heap: bool) -> Result<Isolate> {
    let mut isolate = builder(module).build()?;
    let old = isolate.export::<(i32,), i32>("write_pages")?.call(&mut isolate, (1,))?;
    ensure!(old == 0, "an isolate found the bytes of another");
    if uses_heap {
        isolate.copy_in(&[1; 100])?;
    }
    Ok(isolate)
}

impl Usage {
    fn now() -> Result<Self> {
        let status = std::fs::read_to_string("/proc/self/status")?;
        let kib = |field| {
            let value = status.lines().find_map(|line| line.strip_prefix(field)?.strip_suffix("kB"));
            value
                .and_then(|value| value.trim().parse::<usize>().ok())
                .context("cannot read /proc/self/status")
        };
        Ok(Self {
            resident_kib: kib("VmRSS:")? + kib("VmPTE:")?,
            mappings: std::fs::read_to_string("/proc/self/maps")?.lines().count(),
            descriptors: std::fs::read_dir("/proc/self/fd")?.count(),
        })
    }
}
