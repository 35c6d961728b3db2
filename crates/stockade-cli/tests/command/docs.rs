//! Runs the examples in the README and in `docs/`.
//!
//! Each page gets an empty folder with a link to `examples`. A code block whose opening line ends in
//! `file=NAME` is saved under that name. In a `console` block, each line that starts with `$ ` is run, and
//! must print the lines that follow it, on either stream; `...` stands for any text.

use std::fs;
use std::path::Path;

use crate::workspace::{Workspace, repository};

#[test]
fn the_examples_print_what_the_pages_show() {
    let docs = fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = docs
        .chain([repository().join("README.md")])
        .filter(|path| path.extension().is_some_and(|ending| ending == "md"));
    assert!(pages.map(|page| run_page(&page)).sum::<usize>() > 0);
}

#[test]
fn the_manual_names_each_option() {
    let manual = fs::read_to_string(repository().join("docs/command.md")).unwrap();
    let help =
        Workspace::new(&[]).run("for c in run build verify inspect; do stockade $c --help; done").stdout;
    let options: Vec<_> = help.split([' ', ',', '\n']).filter(|word| word.starts_with("--")).collect();
    assert!(options.contains(&"--dir"));
    for option in options {
        assert!(manual.contains(option), "{option} is missing from the manual");
    }
}

#[test]
fn an_ellipsis_stands_for_any_text() {
    assert!(matches("a...c\n...", "abc\nd\ne\n") && matches("", ""));
    assert!(
        !matches("a...c", "abcd") && !matches("a", "ab") && !matches("b...", "ab") && !matches("a...a", "a")
    );
}

/// Returns how many commands ran.
fn run_page(page: &Path) -> usize {
    let workspace = Workspace::new(&[]);
    std::os::unix::fs::symlink(repository().join("examples"), workspace.path("examples")).unwrap();
    let mut commands = 0;
    for block in fs::read_to_string(page).unwrap().split("\n```").skip(1).step_by(2) {
        let (opening, body) = block.split_at(block.find('\n').unwrap());
        if let Some((_, name)) = opening.split_once("file=") {
            workspace.write(name, format!("{}\n", &body[1..]));
        } else if opening == "console" {
            for example in body.split("\n$ ").skip(1) {
                let (command, expected) = example.split_once('\n').unwrap_or((example, ""));
                let printed = workspace.run(&format!("exec 2>&1; {command}")).stdout;
                assert!(matches(expected, &printed), "{}: `{command}` printed:\n{printed}", page.display());
                commands += 1;
            }
        }
    }
    commands
}

fn matches(pattern: &str, text: &str) -> bool {
    let (pattern, text) = (pattern.trim_end(), text.trim_end());
    let Some((first, others)) = pattern.split_once("...") else { return pattern == text };
    let (middle, last) = others.rsplit_once("...").unwrap_or(("", others));
    let inside = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    middle.split("...").fold(inside, |rest, part| Some(rest?.split_once(part)?.1)).is_some()
}
