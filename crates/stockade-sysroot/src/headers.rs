//! Installs the headers that users' sources see, and the clang configuration files that select them.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::Result;

use crate::files::{self, Key, Stamp};
use crate::guest::GuestTree;
use crate::sources::Sources;

/// These headers leave the version to the command line. `-idirafter` keeps clang's own headers first.
const C_CONFIG: &str = "\
--target=x86_64-unknown-linux-gnu
-nostdlibinc
-idirafter <CFGDIR>/include
-D__GLIBC_MINOR__=36
";

/// These headers have no `__config_site`. The settings are Debian's, so that bitcode built there links.
const CXX_CONFIG: &str = "\
-nostdinc++
-isystem <CFGDIR>/include/c++/v1
-D_LIBCPP_ABI_VERSION=1 -D_LIBCPP_ABI_NAMESPACE=__1 -D_LIBCPP_ABI_FORCE_ITANIUM=0
-D_LIBCPP_ABI_FORCE_MICROSOFT=0 -D_LIBCPP_HAS_THREADS=1 -D_LIBCPP_HAS_MONOTONIC_CLOCK=1
-D_LIBCPP_HAS_TERMINAL=1 -D_LIBCPP_HAS_MUSL_LIBC=0 -D_LIBCPP_HAS_THREAD_API_PTHREAD=0
-D_LIBCPP_HAS_THREAD_API_EXTERNAL=0 -D_LIBCPP_HAS_THREAD_API_WIN32=0 -D_LIBCPP_HAS_THREAD_API_C11=0
-D_LIBCPP_HAS_VENDOR_AVAILABILITY_ANNOTATIONS=0 -D_LIBCPP_HAS_FILESYSTEM=1 -D_LIBCPP_HAS_RANDOM_DEVICE=1
-D_LIBCPP_HAS_LOCALIZATION=1 -D_LIBCPP_HAS_UNICODE=1 -D_LIBCPP_HAS_WIDE_CHARACTERS=1
-D_LIBCPP_HAS_TIME_ZONE_DATABASE=1 -D_LIBCPP_INSTRUMENTED_WITH_ASAN=0 -D_LIBCPP_PSTL_BACKEND_STD_THREAD
-D_LIBCPP_HARDENING_MODE_DEFAULT=2 -D_LIBCPP_ASSERTION_SEMANTIC_DEFAULT=2 -D_LIBCPP_LIBC_PICOLIBC=0
-D_LIBCPP_LIBC_NEWLIB=0
";

const THIRD_PARTY: [(&str, &str); 4] = [
    ("linux-headers", ""),
    ("glibc-headers", ""),
    ("libcxx/include", "c++/v1/"),
    ("libcxxabi/include", "c++/v1/"),
];

/// Covers the flags in the configuration files.
pub fn configuration_key() -> Key {
    Key::of(format!("{C_CONFIG}{CXX_CONFIG}"))
}

/// Returns a key that covers all that it installed.
pub fn install(sources: &Sources, guest: &GuestTree, sysroot: &Path) -> Result<Key> {
    let ours: String =
        guest.below("include/").map(|(name, file)| format!("{name}\0{}\0", file.text)).collect();
    let key = Key::of(format!("{} {THIRD_PARTY:?} {} {ours}", sources.key, configuration_key()));
    let include = sysroot.join("include");
    let stamp = Stamp::beside(&include);
    if stamp.holds(key) {
        return Ok(key);
    }
    stamp.clear()?;

    let mut headers = BTreeMap::new();
    for (folder, prefix) in THIRD_PARTY {
        let folder = sources.path(folder);
        headers
            .extend(files::list(&folder)?.iter().map(|name| (format!("{prefix}{name}"), folder.join(name))));
    }
    headers.extend(guest.below("include/").map(|(name, file)| (name.into(), file.path.clone())));
    for (name, source) in &headers {
        let (content, path) = (fs::read(source)?, include.join(name));
        // Leave the others' times alone: users' build tools compare them.
        if fs::read(&path).ok().as_ref() != Some(&content) {
            files::write_atomically(&path, content)?;
        }
    }
    for stale in files::list(&include)?.iter().filter(|name| !headers.contains_key(*name)) {
        files::remove(&include.join(stale))?;
    }
    files::write_atomically(&sysroot.join("c.cfg"), C_CONFIG)?;
    files::write_atomically(&sysroot.join("c++.cfg"), format!("{CXX_CONFIG}{C_CONFIG}"))?;
    stamp.record(key)?;
    Ok(key)
}
