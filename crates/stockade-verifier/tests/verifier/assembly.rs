//! Turns test cases into machine code with the system's assembler.

use std::collections::BTreeMap;
use std::process::Command;

use stockade_image::abi::{DISPATCH_TABLE_PLACEHOLDER, THREAD_SLOTS_PLACEHOLDER, function_pointer_mask};
use stockade_image::{Code, CodeOffset, Function, Gate};
use stockade_verifier::{Rule, VerifiedCode, verify};

/// Code with two gates and 64 bytes of constants.
///
/// A function starts at offset 0 and at each label that starts with `function`. The labels that start with
/// `case` are the jump targets, in the order of their names.
pub struct Assembly {
    pub code: Code,
    labels: BTreeMap<String, CodeOffset>,
}

impl Assembly {
    pub fn new(source: &str) -> Self {
        let span = Code::default().function_table_span();
        let mask = function_pointer_mask(span);
        let folder = tempfile::tempdir().unwrap();
        let text = format!(
            "start:; GATE0 = start - 16; GATE1 = start - 32; CONSTANTS = start + 4096
             SLOTS = {THREAD_SLOTS_PLACEHOLDER}; TABLE = {DISPATCH_TABLE_PLACEHOLDER}; MASK = {mask}
             CASES = TABLE + {span}
             {source}\n"
        );
        std::fs::write(folder.path().join("case.s"), text).unwrap();
        let run = |program: &str, arguments: &[&str]| {
            let output = Command::new(program).args(arguments).current_dir(&folder).output().unwrap();
            assert!(output.status.success(), "{source}: {}", String::from_utf8_lossy(&output.stderr));
            String::from_utf8(output.stdout).unwrap()
        };
        run("as", &["-o", "case.o", "case.s"]);
        run("objcopy", &["-O", "binary", "-j", ".text", "case.o", "case.bin"]);
        let bytes = std::fs::read(folder.path().join("case.bin")).unwrap();
        let labels: BTreeMap<_, _> = run("nm", &["case.o"])
            .lines()
            .filter_map(|line| line.split_once(" t "))
            .map(|(value, name)| {
                (name.to_owned(), CodeOffset(u64::from_str_radix(value, 16).unwrap() as u32))
            })
            .collect();

        let named =
            |prefix| labels.iter().filter(move |(name, _)| name.starts_with(prefix)).map(|(_, &at)| at);
        let mut bounds: Vec<_> = named("function").chain([0, bytes.len() as u32].map(CodeOffset)).collect();
        bounds.sort();
        let code = Code {
            bytes,
            constants: vec![0; 64],
            functions: bounds
                .windows(2)
                .map(|pair| Function { start: pair[0], size: pair[1].0 - pair[0].0 })
                .collect(),
            gates: vec![Gate::Service("syscall".into()), Gate::Import("tick".into())],
            jump_targets: named("case").collect(),
            ..Code::default()
        };
        Self { code, labels }
    }

    pub fn label(&self, name: &str) -> CodeOffset {
        self.labels[name]
    }

    pub fn verdict(&self) -> Result<(), Rule> {
        verify(self.code.clone()).map(drop).map_err(|rejection| rejection.rule)
    }

    #[track_caller]
    pub fn verified(&self) -> VerifiedCode {
        verify(self.code.clone()).unwrap_or_else(|rejection| panic!("{rejection}"))
    }
}

/// Checks that each of `cases` verifies, with a trap after it.
#[track_caller]
pub fn accepts(cases: &[&str]) {
    for case in cases {
        if let Err(rejection) = verify(Assembly::new(&format!("{case}; ud2")).code) {
            panic!("`{case}` was rejected {rejection}");
        }
    }
}

/// Checks that each of `cases` breaks `rule`, with a trap after it.
#[track_caller]
pub fn rejects(rule: Rule, cases: &[&str]) {
    for case in cases {
        assert_eq!(Assembly::new(&format!("{case}; ud2")).verdict(), Err(rule), "`{case}`");
    }
}
