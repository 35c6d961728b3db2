//! The processor that an image is compiled for.

use std::fmt::Write as _;

use anyhow::Result;
use stockade_image::processor::FEATURES;

use crate::llvm::{self, Context, TargetMachine};

/// Features that make LLVM write code which the verifier refuses, by the start of their names.
const UNCONFINABLE: &[&str] = &[
    "amx",
    "ccmp",
    "cf",
    "egpr",
    "harden-sls",
    "lvi",
    "ndd",
    "nf",
    "ppx",
    "push2pop2",
    "retpoline",
    "seses",
    "soft-float",
    "tagged-globals",
    "tbm",
    "xop",
    "zu",
];

/// Those of them that a processor's name can switch on.
const IMPLIED_BUT_UNCONFINABLE: &str = "-ccmp,-cf,-egpr,-ndd,-nf,-ppx,-push2pop2,-tbm,-xop,-zu";

const LEVEL_3: &[&str] = &["avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe"];
const LEVEL_4: &[&str] = &["avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"];

pub struct Processor {
    /// LLVM's name for it.
    pub name: String,
    /// The entries of [`FEATURES`] that it has.
    pub features: Vec<String>,
    /// How it differs from what its name implies, as `+a,-b`. A virtual machine may lack features.
    pub adjustments: String,
}

impl Processor {
    pub fn named(name: &str) -> Result<Self> {
        let (name, adjustments) =
            if name == "native" { llvm::host_processor() } else { (name.to_owned(), String::new()) };
        let mut adjustments: Vec<_> =
            adjustments.split(',').filter(|entry| !entry.is_empty()).map(str::to_owned).collect();
        for entry in adjustments.iter_mut().filter(|entry| !is_confinable(&entry[1..])) {
            entry.replace_range(..1, "-");
        }
        // LLVM lists them in the order of a hash table, and images must not depend on that.
        adjustments.sort();
        let features = if adjustments.is_empty() {
            adjustments.push(IMPLIED_BUT_UNCONFINABLE.to_owned());
            implied_features(&name)?
        } else {
            let present = |feature: &&&str| adjustments.contains(&format!("+{feature}"));
            FEATURES.iter().filter(present).map(|feature| feature.to_string()).collect()
        };
        Ok(Self { name, features, adjustments: adjustments.join(",") })
    }

    pub fn machine(&self, optimisation_level: u8) -> TargetMachine {
        TargetMachine::new(&self.name, &self.adjustments, optimisation_level)
    }

    /// The processor whose costs guide code generation.
    pub fn tuning(&self) -> &str {
        if self.name == "x86-64" { "generic" } else { &self.name }
    }

    /// The features of a function that asks for `requested` (`+a,-b`) on top of this processor's.
    pub fn features_with(&self, requested: &str) -> String {
        let known: Vec<_> = self.adjustments.split(',').filter(|entry| !entry.is_empty()).collect();
        let is_extra =
            |entry: &&str| entry.strip_prefix('+').is_some_and(is_confinable) && !known.contains(entry);
        let extra: Vec<_> = requested.split(',').filter(is_extra).collect();
        [known, extra].concat().join(",")
    }

    /// The width of its widest vector register.
    pub fn vector_bits(&self) -> u64 {
        [("avx512f", 512), ("avx", 256)]
            .into_iter()
            .find(|(feature, _)| self.has(feature))
            .map_or(128, |(_, bits)| bits)
    }

    /// The sysroot's tuned folders that it can use, best first.
    pub fn levels(&self) -> &'static [&'static str] {
        let has_all = |features: &[&str]| features.iter().all(|feature| self.has(feature));
        match (has_all(LEVEL_3), has_all(LEVEL_4)) {
            (true, true) => &["x86-64-v4", "x86-64-v3"],
            (true, false) => &["x86-64-v3"],
            _ => &[],
        }
    }

    fn has(&self, feature: &str) -> bool {
        self.features.iter().any(|present| present == feature)
    }
}

fn is_confinable(feature: &str) -> bool {
    !UNCONFINABLE.iter().any(|prefix| feature.starts_with(prefix))
}

/// The C API does not list a processor's features, but the inliner reveals them: it takes a function
/// only into a caller that has all of the function's features.
fn implied_features(processor: &str) -> Result<Vec<String>> {
    anyhow::ensure!(
        processor.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)),
        llvm::UNKNOWN_PROCESSOR
    );
    let (mut text, mut calls) = (String::new(), String::new());
    for feature in FEATURES {
        let attributes = format!(r#""target-cpu"="x86-64" "target-features"="+{feature}""#);
        writeln!(
            text,
            "define internal void @{feature}() {attributes} {{ store volatile i8 0, ptr @sink ret void }}"
        )?;
        writeln!(calls, "call void @{feature}()")?;
    }
    writeln!(
        text,
        "@sink = global i8 0\ndefine void @probe() \"target-cpu\"=\"{processor}\" {{ {calls} ret void }}"
    )?;
    let module = Context::new().parse(text.as_bytes(), "probe")?;
    let machine = TargetMachine::baseline();
    machine.adopt(&module);
    machine.run_passes(&module, "cgscc(inline),globaldce")?;
    let left: Vec<_> = module.functions().into_iter().map(|function| function.name()).collect();
    Ok(FEATURES.iter().map(|feature| feature.to_string()).filter(|feature| !left.contains(feature)).collect())
}
