// A tour of `std`: collections, formatting, wide arithmetic, files, the environment and SIMD detection.
//@ options: --dir .
//@ arguments: one two
//@ stdin: 20 22
//@ bitcode

use std::collections::{BTreeMap, HashMap};
use std::error::Error;
use std::hint::black_box;
use std::io::{self, Read, Seek};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

#[target_feature(enable = "avx2")]
fn wide_sum(values: &[u32]) -> u32 {
    values.iter().sum()
}

#[inline(never)]
fn reorder(a: u128, b: (u8, u128), c: [u64; 5], d: f32, e: i128, f: &str) -> (u128, f64, [u64; 5], usize) {
    (a / b.1 + u128::from(b.0), f64::from(d).powf(1.5) + e as f64, c.map(u64::reverse_bits), f.len())
}

fn main() -> Result<(), Box<dyn Error>> {
    let input = io::read_to_string(io::stdin())?;
    let sum = input.split_whitespace().map(str::parse::<i32>).sum::<Result<i32, _>>()?;
    println!("{sum} {:?}", env::args().skip(1).collect::<Vec<_>>());

    let mut counts = HashMap::new();
    "Straße ÉCOLE straße école"
        .split(' ')
        .for_each(|word| *counts.entry(word.to_lowercase()).or_insert(0) += 1);
    println!("{:?}", counts.into_iter().collect::<BTreeMap<_, _>>());
    println!(
        "{:x?}",
        black_box(reorder as fn(u128, (u8, u128), [u64; 5], f32, i128, &str) -> _)(
            u128::MAX,
            (1, 1 << 70),
            [1, 2, 3, 4, 5],
            4.0,
            -3,
            "six"
        )
    );
    println!("{} {} {:e}", black_box(1e30_f64) as i32, black_box(f32::NAN) as u128, black_box(0.1) + 0.2);

    let values: Vec<u32> = (0..1000).collect();
    // SAFETY: the processor has just said that it has AVX2.
    let total =
        if is_x86_feature_detected!("avx2") { unsafe { wide_sum(&values) } } else { values.iter().sum() };
    println!("{total}");

    fs::create_dir_all("a/b")?;
    fs::write("a/b/note", "some text")?;
    fs::copy("a/b/note", "a/copy")?;
    let (mut file, mut rest) = (fs::File::open("a/copy")?, String::new());
    file.seek(io::SeekFrom::End(-4))?;
    file.read_to_string(&mut rest)?;
    println!("{rest} {} {}", file.metadata()?.len(), fs::read_dir("a")?.count());
    fs::remove_dir_all("a")?;
    println!("{:?}", fs::read("a/copy").map_err(|error| error.kind()));

    let start = Instant::now();
    thread::sleep(Duration::from_millis(2));
    println!("{}", start.elapsed() >= Duration::from_millis(2));
    Ok(())
}
