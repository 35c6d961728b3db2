//! A profile as text, for a terminal.

use std::cmp::Reverse;
use std::fmt::{self, Display, Formatter};

use crate::units::{count, name, size, time};
use crate::{Direction, Profile};

const ROWS_SHOWN: usize = 30;
const CHILDREN_SHOWN: usize = 8;
const LEVELS_SHOWN: usize = 8;
const FUNCTIONS_SHOWN: usize = 10;

impl Display for Profile {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let side = |direction| {
            self.crossings.iter().filter(|row| row.direction == direction).map(|row| row.self_ns).sum()
        };
        let calls = self.crossings.iter().map(|row| row.calls).sum();
        let (guest, host) = (time(side(Direction::HostToGuest)), time(side(Direction::GuestToHost)));
        writeln!(
            out,
            "Profile of {}: {} crossings; {guest} in the guest, {host} in its calls to the host",
            time(self.duration_ns),
            count(calls)
        )?;
        if calls == 0 {
            return Ok(());
        }
        self.write_crossings(out)?;
        writeln!(out, "\n{:>13} {:>9}  nesting", "calls", "total")?;
        self.write_children(out, None, 0)?;
        self.write_samples(out)?;
        if self.timeline.dropped > 0 {
            writeln!(
                out,
                "\nThe timeline dropped {} events. The totals count them all.",
                count(self.timeline.dropped)
            )?;
        }
        self.advice().iter().try_for_each(|advice| writeln!(out, "\n{advice}"))
    }
}

impl Profile {
    fn write_crossings(&self, out: &mut Formatter) -> fmt::Result {
        let mut line = |calls: &str, figures: [&str; 7], kind: &str, name: &str| {
            write!(out, "\n{calls:>13}")?;
            figures.iter().try_for_each(|figure| write!(out, " {figure:>9}"))?;
            write!(out, "  {kind:<15} {name}")
        };
        line("calls", ["total", "self", "median", "99%", "longest", "convert", "copied"], "kind", "name")?;
        let mut rows: Vec<_> = self.crossings.iter().collect();
        rows.sort_by_key(|row| Reverse(row.self_ns));
        for row in rows.iter().take(ROWS_SHOWN) {
            let [a, b, c, d, e, f] =
                [row.total_ns, row.self_ns, row.median_ns, row.p99_ns, row.max_ns, row.conversion_ns]
                    .map(time);
            let way = if row.direction == Direction::HostToGuest { "in " } else { "out" };
            let kind = format!("{way} {}", row.kind.name());
            line(
                &count(row.calls),
                [&a, &b, &c, &d, &e, &f, &size(row.bytes_copied)],
                &kind,
                &name(&row.name),
            )?;
        }
        writeln!(out)?;
        write_rest(out, rows.len().saturating_sub(ROWS_SHOWN), 0)
    }

    fn write_children(&self, out: &mut Formatter, parent: Option<usize>, level: usize) -> fmt::Result {
        let mut children: Vec<_> =
            self.tree.iter().enumerate().filter(|(_, node)| node.parent == parent).collect();
        children.sort_by_key(|(_, node)| Reverse(node.total_ns));
        // Each level shows fewer, so that the whole stays short.
        let shown = if level < LEVELS_SHOWN { (CHILDREN_SHOWN >> level.saturating_sub(1)).max(1) } else { 0 };
        for &(index, node) in children.iter().take(shown) {
            let callee = self.crossings.get(node.crossing).map(|row| name(&row.name)).unwrap_or_default();
            let site =
                node.call_site.as_deref().map(|site| format!(", from {}", name(site))).unwrap_or_default();
            writeln!(
                out,
                "{:>13} {:>9}  {}{callee}{site}",
                count(node.calls),
                time(node.total_ns),
                "  ".repeat(level)
            )?;
            self.write_children(out, Some(index), level + 1)?;
        }
        write_rest(out, children.len().saturating_sub(shown), level)
    }

    fn write_samples(&self, out: &mut Formatter) -> fmt::Result {
        let functions = self.samples.by_function();
        let total: u64 = functions.iter().map(|(_, samples)| samples).sum();
        if total > 0 {
            writeln!(out, "\n{:>13} {:>9}  guest function", "samples", "share")?;
        }
        for (function, samples) in functions.into_iter().take(FUNCTIONS_SHOWN) {
            writeln!(
                out,
                "{:>13} {:>8.1}%  {}",
                count(samples),
                100.0 * samples as f64 / total as f64,
                name(function)
            )?;
        }
        Ok(())
    }
}

fn write_rest(out: &mut Formatter, left_out: usize, level: usize) -> fmt::Result {
    if left_out == 0 { Ok(()) } else { writeln!(out, "{:25}{}and {left_out} more", "", "  ".repeat(level)) }
}
