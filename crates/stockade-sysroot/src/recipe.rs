//! Which sources go into which object, and with which flags.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::bitcode::{Tool, Unit};
use crate::files;
use crate::guest::{GuestFile, GuestTree};
use crate::options::Options;
use crate::sources::Sources;

/// Sources that are optimised together. Calls are never inlined from one object into another, and an
/// object's constructors run only in programs that use it.
pub struct Object {
    /// The path below `lib/`, without the extension. The folder is the tier.
    pub name: String,
    pub units: Vec<Unit>,
}

impl Object {
    pub fn cpu(&self) -> &str {
        cpu_of(&self.name)
    }

    /// Whether this is another object's bitcode, to be compiled again with checks.
    pub fn is_instrumented(&self) -> bool {
        self.name.starts_with("checked/") && self.name != CHECKED_RUNTIME
    }
}

/// All objects of the sysroot.
pub fn objects(options: &Options, sources: &Sources, guest: &GuestTree) -> Result<Vec<Object>> {
    let mut recipe = Recipe { options, sources, guest, objects: BTreeMap::new() };
    recipe.add_musl()?;
    recipe.add_guest();
    recipe.add_builtins();
    recipe.add_libcxx()?;
    for name in INSTRUMENTED {
        recipe.objects.insert(format!("checked/{name}"), recipe.objects[name].clone());
    }
    let mut objects: Vec<_> =
        recipe.objects.into_iter().map(|(name, units)| Object { name, units }).collect();
    objects.sort_by_key(|object| std::cmp::Reverse(object.units.len()));
    for object in &objects {
        let inputs: String = object.units.iter().map(|unit| format!("{}\n", unit.output.display())).collect();
        files::write_atomically(&options.work.join(format!("inputs/{}.txt", object.name)), inputs)?;
    }
    Ok(objects)
}

/// The object of `guest/checked`.
const CHECKED_RUNTIME: &str = "checked/runtime";
/// The objects that work on their callers' memory. Checked programs get copies that check their accesses.
const INSTRUMENTED: [&str; 4] = ["c/stdio", "c/system", "c/text", "c++/string"];

/// The files of musl's `math/` that are built a second time, with fused multiply-add.
const HOT_MATH: &str = "__cosdf __rem_pio2 __rem_pio2f __sindf __tandf acos acosf asin asinf cosf exp exp2 \
    exp2f expf log log2 log2f logf pow powf sincosf sinf tanf";

/// What we take of Zig's compiler-rt. It also has a libm and string functions, which we have already.
const BUILTINS: &str = "__*[sdt]i[234] __*[sdt]f2 __*[hx]f2 __*tf3 __fix*[sdt]i __float*i[hsdxt]f __*ei[45] \
    __atomic_* __gnu_?2?_ieee ceilf128 fabsf128 floorf128 fmaf128 fmaxf128 fminf128 fmodf128 roundf128 \
    sqrtf128 truncf128";

/// Sources of libc++ and libc++abi for other platforms, or whose symbols another file defines.
const UNUSED_CXX: &str =
    "new.cpp cxa_noexception.cpp cxa_thread_atexit.cpp filesystem/int128_builtins.cpp pstl/ support/";

struct Recipe<'a> {
    options: &'a Options,
    sources: &'a Sources,
    guest: &'a GuestTree,
    objects: BTreeMap<String, Vec<Unit>>,
}

impl Recipe<'_> {
    fn add_musl(&mut self) -> Result<()> {
        let root = self.sources.path("musl/src");
        let mut replaced: Vec<&str> = self.guest.below("libc/").map(|(name, _)| name).collect();
        let mut wrapped = Vec::new();
        for (_, file) in self.guest.below("") {
            for name in file.directive("Replaces") {
                ensure!(root.join(name).exists(), "guest/{} replaces {name}, which musl lacks", file.name);
                replaced.push(name);
            }
            wrapped.extend(file.directive("Wraps"));
        }
        for name in files::list(&root)? {
            let Some((folder, stem)) = name.strip_suffix(".c").and_then(|name| name.split_once('/')) else {
                continue;
            };
            // Deeper folders hold code for particular processors.
            if stem.contains('/') || replaced.iter().any(|other| Path::new(&name).starts_with(other)) {
                continue;
            }
            let mut flags = [self.musl_flags(), words("-std=c99 -D_XOPEN_SOURCE=700 -w")].concat();
            if wrapped.contains(&stem) {
                flags.push(format!("-D{stem}=__musl_{stem}"));
            }
            let label = format!("musl/{name}");
            self.add(object_of_musl_folder(folder), &label, root.join(&name), &flags);
            if folder == "math" && HOT_MATH.split(' ').any(|hot| hot == stem) {
                flags.extend(words("-ffp-contract=on -D__FP_FAST_FMA"));
                self.add("x86-64-v3/math", &label, root.join(&name), &flags);
            }
        }
        Ok(())
    }

    fn add_guest(&mut self) {
        for (name, file) in self.guest.below("").filter(|(name, _)| name.ends_with(".c")) {
            let object = match (file.directive("Object").next(), &name.split('/').collect::<Vec<_>>()[..]) {
                (Some(object), _) => format!("c/{object}"),
                (None, ["checked", ..]) => CHECKED_RUNTIME.into(),
                (None, ["libc", folder, ..]) => object_of_musl_folder(folder).into(),
                (None, folders) => format!("c/{}", folders[0]),
            };
            let flags = self.guest_flags(file);
            let variants = file.directive("Variants").map(|tier| format!("{tier}{}", &object[1..]));
            for object in variants.chain([object.clone()]) {
                let unit = self.add(&object, &format!("guest/{name}"), file.path.clone(), &flags);
                unit.exports = file.directive("Exports").map(String::from).collect();
            }
        }
    }

    fn add_builtins(&mut self) {
        let executable = self.sources.path("zig/zig");
        let unit = self.add("c/builtins", "compiler_rt", self.sources.path("zig/lib/compiler_rt.zig"), &[]);
        unit.tool = Tool::Zig { executable };
        unit.exports = words(BUILTINS);
    }

    fn add_libcxx(&mut self) -> Result<()> {
        let mut flags = vec![format!("--config={}", self.options.output.join("c++.cfg").display())];
        flags.extend(["libcxx/src", "libcxx/libc"].map(|folder| self.include(folder)));
        flags.extend(words(
            "-std=c++23 -w -DNDEBUG -fvisibility-inlines-hidden -D_LIBCPP_BUILDING_LIBRARY \
             -DLIBCXX_BUILDING_LIBCXXABI -DLIBC_NAMESPACE=__llvm_libc_common_utils",
        ));
        for library in ["libcxx", "libcxxabi"] {
            let root = self.sources.path(library).join("src");
            for name in files::list(&root)? {
                let Some(stem) = name.strip_suffix(".cpp") else { continue };
                if UNUSED_CXX.split(' ').any(|unused| name.starts_with(unused)) {
                    continue;
                }
                // As in a static library, a file is an object: programs pay only for the constructors they need.
                let (object, extra) = match (library, stem) {
                    ("libcxxabi", "stdlib_new_delete") => ("new".into(), "-D_LIBCXXABI_BUILDING_LIBRARY"),
                    ("libcxxabi", _) => ("abi".into(), "-D_LIBCXXABI_BUILDING_LIBRARY"),
                    _ if stem.starts_with("experimental/") => {
                        (stem.replace('/', "-"), "-fexperimental-library")
                    }
                    _ => (stem.replace('/', "-"), ""),
                };
                let flags = [flags.clone(), words(extra)].concat();
                self.add(&format!("c++/{object}"), &format!("{library}/{name}"), root.join(&name), &flags);
            }
        }
        Ok(())
    }

    fn add(&mut self, object: &str, label: &str, source: PathBuf, flags: &[String]) -> &mut Unit {
        let cpu = cpu_of(object);
        let tool = Tool::Clang { flags: [flags, &[format!("-march={cpu}")]].concat() };
        let output = self.options.work.join(format!("bitcode/{cpu}/{label}.bc"));
        self.objects.entry(object.into()).or_default().push_mut(Unit {
            source,
            tool,
            exports: Vec::new(),
            output,
        })
    }

    fn guest_flags(&self, file: &GuestFile) -> Vec<String> {
        let headers = if file.directive("Headers").any(|headers| headers == "glibc") {
            let config = format!("--config={}", self.options.output.join("c.cfg").display());
            vec![config, "-fno-strict-aliasing".into(), "-D__NO_INLINE__".into()]
        } else {
            self.musl_flags()
        };
        let third_party = file
            .directive("Includes")
            .map(|folder| format!("-isystem{}", self.sources.path(folder).display()));
        [headers, third_party.collect(), words("-std=gnu17 -D_GNU_SOURCE -Wall -Werror")].concat()
    }

    fn musl_flags(&self) -> Vec<String> {
        let mut flags = words(
            "--target=x86_64-unknown-linux-gnu -nostdlibinc -ffreestanding -fno-strict-aliasing -ffp-contract=off",
        );
        let ours = ["runtime/include", "libc/include"].map(|folder| self.options.guest.join(folder));
        flags.extend(ours.map(|folder| format!("-I{}", folder.display())));
        let musl = "musl/arch/x86_64 musl/arch/generic musl/src/include musl/src/internal musl-headers linux-headers";
        flags
            .extend(musl.split(' ').map(|folder| format!("-isystem{}", self.sources.path(folder).display())));
        flags
    }

    fn include(&self, folder: &str) -> String {
        format!("-I{}", self.sources.path(folder).display())
    }
}

fn object_of_musl_folder(folder: &str) -> &'static str {
    match folder {
        "env" | "errno" | "exit" | "internal" | "setjmp" | "signal" | "thread" => "c/runtime",
        "stdio" => "c/stdio",
        "ctype" | "locale" | "multibyte" | "prng" | "regex" | "search" | "stdlib" | "string" => "c/text",
        "complex" | "fenv" | "math" => "c/math",
        "crypt" | "network" | "passwd" => "c/network",
        _ => "c/system",
    }
}

fn cpu_of(object: &str) -> &str {
    object.split('/').next().filter(|tier| tier.starts_with("x86-64")).unwrap_or("x86-64")
}

fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(String::from).collect()
}
