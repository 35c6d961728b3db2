// Rust's standard threads: joined results, scoped borrows, channels, locks, barriers, parking, timeouts and
// atomics.
//@ bitcode

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicU16, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Barrier, Condvar, Mutex, OnceLock, RwLock, mpsc};
use std::{thread, time::Duration};
static ONCE: OnceLock<u64> = OnceLock::new();
fn main() {
    let named = thread::Builder::new().name("adder".into()).stack_size(256 << 10);
    let handle = named.spawn(|| (thread::current().name().map(String::from), (1..=100u128).sum::<u128>()));
    println!("{:?}", handle.unwrap().join().unwrap());
    let mut data: Vec<u64> = (0..4000).collect();
    let (inits, peak, small) = (AtomicU64::new(0), AtomicU64::new(0), AtomicU16::new(65000));
    let (barrier, table, leaders) = (Barrier::new(4), RwLock::new(HashMap::new()), Mutex::new(0));
    thread::scope(|s| {
        for chunk in data.chunks_mut(1000) {
            s.spawn(|| {
                if barrier.wait().is_leader() {
                    *leaders.lock().unwrap() += 1;
                }
                let factor = *ONCE.get_or_init(|| inits.fetch_add(1, SeqCst) + 3);
                for x in chunk {
                    *x *= factor;
                    peak.fetch_max(*x, SeqCst);
                    small.fetch_add(1, SeqCst);
                    *table.write().unwrap().entry(*x % 5).or_insert(0u64) += *x;
                }
            });
        }
    });
    let mut rows: Vec<_> = table.into_inner().unwrap().into_iter().collect();
    rows.sort();
    println!("{rows:?}\ninits {inits:?} peak {peak:?} wrapped {small:?} leaders {}", leaders.lock().unwrap());
    let (tx, rx) = mpsc::sync_channel(0);
    println!("idle channel {:?}", rx.recv_timeout(Duration::from_millis(5)));
    let senders: Vec<_> = (0..3u32)
        .map(|id| {
            let tx = tx.clone();
            thread::spawn(move || (0..50).for_each(|n| tx.send(id * 100 + n).unwrap()))
        })
        .collect();
    drop(tx);
    println!("received {}", rx.iter().sum::<u32>());
    senders.into_iter().for_each(|h| h.join().unwrap());
    let turn = Arc::new((Mutex::new(String::new()), Condvar::new()));
    let players: Vec<_> = (0..3usize)
        .map(|me| {
            let turn = Arc::clone(&turn);
            thread::spawn(move || {
                for _ in 0..4 {
                    turn.1
                        .wait_while(turn.0.lock().unwrap(), |s| s.len() % 3 != me)
                        .unwrap()
                        .push((b'a' + me as u8) as char);
                    turn.1.notify_all();
                }
            })
        })
        .collect();
    players.into_iter().for_each(|h| h.join().unwrap());
    println!("turns {}", turn.0.lock().unwrap());
    static GO: AtomicBool = AtomicBool::new(false);
    let sleeper = thread::spawn(|| {
        while !GO.load(SeqCst) {
            thread::park();
        }
        "woken"
    });
    GO.store(true, SeqCst);
    sleeper.thread().unpark();
    println!("{}", sleeper.join().unwrap());
}
