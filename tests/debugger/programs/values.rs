#[derive(Clone, Copy)]
struct Point {
    x: i32,
    y: f64,
}

#[derive(Clone, Copy)]
enum Level {
    Low,
    High = 3,
}

static LIMIT: u16 = 500;

fn show(point: Point, by_reference: &Point, numbers: &[u64], name: &str) -> usize {
    let pair = (-3_i8, true);
    let grid = [[1_u16, 2], [3, 4]];
    let level = if numbers.is_empty() { Level::Low } else { Level::High };
    let count = 1;
    let count = count + numbers.len();
    let list = Vec::from([7_i32, 8]);
    let maybe = Some(point.x);
    std::hint::black_box((point.y, by_reference, pair, grid, level, maybe, &LIMIT)); // [stop]
    count + name.len() + list.len()
}

fn main() {
    let point = Point { x: -4, y: 2.5 };
    let size = show(point, &point, &[10, 20, 30], "crab"); // [call]
    assert!(std::env::args().len() == 1, "{size}"); // [panic]
}
