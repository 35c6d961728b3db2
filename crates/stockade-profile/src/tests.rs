use std::path::Path;

use crate::{Crossing, Direction, Format, Frame, Histogram, Kind, Node, Profile, Samples, Stack};

const HOSTILE: &str = "</script>\u{1b}[2J;\n";

fn row(name: &str, calls: u64, total_ns: u64) -> Crossing {
    Crossing { name: name.into(), calls, total_ns, self_ns: total_ns, ..Crossing::default() }
}

fn profile(crossings: Vec<Crossing>) -> Profile {
    let frames = ["main", HOSTILE].map(|name| Frame { function: name.into(), location: None }).into();
    let stacks = vec![Stack { frames: vec![0, 1], count: 3 }, Stack { frames: vec![0], count: 1 }];
    let tree = vec![Node { call_site: Some(HOSTILE.into()), calls: 1, ..Node::default() }];
    let samples = Samples { interval_ns: 1_000_000, frames, stacks };
    Profile { duration_ns: 1_000_000_000, crossings, tree, samples, ..Profile::default() }
}

fn text(profile: &Profile, format: Format) -> String {
    String::from_utf8(profile.render(format)).unwrap()
}

#[test]
fn names_stay_text_in_every_form() {
    let profile = profile(vec![row(HOSTILE, 5_000_000, 100_000_000)]);
    assert!(!text(&profile, Format::Text).contains('\u{1b}'));
    assert_eq!(text(&profile, Format::Html).matches("</script>").count(), 2);
    let folded = text(&profile, Format::Folded);
    assert_eq!(folded.lines().map(|line| line.split(';').count()).collect::<Vec<_>>(), [1, 2]);
    let json: serde_json::Value = serde_json::from_str(&text(&profile, Format::Json)).unwrap();
    assert_eq!(json["crossings"][0]["name"], HOSTILE);
    assert_eq!(json["crossings"][0]["direction"], Direction::HostToGuest.name());
}

#[test]
fn advice_names_the_costly_habits_and_nothing_else() {
    let advice = profile(vec![
        row("tiny", 5_000_000, 100_000_000),
        Crossing { bytes_copied: 100 << 20, ..row("copies", 100, 300_000_000) },
        Crossing { conversion_ns: 150_000_000, ..row("converts", 100_000, 200_000_000) },
        Crossing { kind: Kind::SystemCall, bytes_copied: 50_000, ..row("write", 50_000, 50_000_000) },
        row("works", 20_000, 300_000_000),
        row("rare", 20_000, 400_000),
    ])
    .advice();
    let starts = [
        "`copies` copies 1.00 MiB",
        "`converts` was called 100,000",
        "`tiny` was called 5,000,000",
        "`write` was",
    ];
    assert_eq!(advice.len(), starts.len(), "{advice:?}");
    assert!(advice.iter().zip(starts).all(|(advice, start)| advice.starts_with(start)), "{advice:?}");
}

#[test]
fn quantiles_are_close_at_every_size() {
    assert_eq!(Histogram::default().quantile(0.5), 0);
    for value in [0, 1, 15, 16, 31, 32, 33, 1000, 123_456_789, u64::MAX] {
        let mut histogram = Histogram::default();
        histogram.record(value);
        assert!(histogram.quantile(0.5).abs_diff(value) <= value / 32, "{value}");
    }
    let (mut low, mut high) = (Histogram::default(), Histogram::default());
    (0..98).for_each(|_| low.record(10));
    (0..2).for_each(|_| high.record(30));
    low.merge(&high);
    assert_eq!([low.quantile(0.5), low.quantile(0.98), low.quantile(0.99)], [10, 10, 30]);
}

#[test]
fn the_extension_chooses_the_form() {
    assert_eq!(Format::of_path(Path::new("é x.HTML")).unwrap(), Format::Html);
    assert!(Format::of_path(Path::new("profile.svg")).unwrap_err().to_string().contains(".pftrace"));
}
