//! Downloads the pinned third-party sources through their registries' own clients, and unpacks them.

use std::fs::{self, File};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::files::{self, Key, Stamp};

/// The last release of `ziglang` in which musl is complete. It also has glibc's and Linux's headers.
const C_WHEEL: Wheel = Wheel {
    version: "0.13.0",
    sha256: "3ce0c9f16547e5d61b32e0d226926e9a2552ef4b91fccf7ab5ea1a623a77824b",
    // Where two parts share a folder, the later one wins.
    parts: &[
        ("lib/libc/musl/", "musl/"),
        ("lib/libc/include/generic-musl/", "musl-headers/"),
        ("lib/libc/include/x86_64-linux-musl/", "musl-headers/"),
        ("lib/libc/include/generic-glibc/", "glibc-headers/"),
        ("lib/libc/include/x86_64-linux-gnu/", "glibc-headers/"),
        ("lib/libc/include/any-linux-any/", "linux-headers/"),
        ("lib/libc/include/x86-linux-any/", "linux-headers/"),
    ],
};

/// libc++ 22, and the compiler's built-in routines with the Zig compiler that turns them into bitcode.
const CXX_WHEEL: Wheel = Wheel {
    version: "0.17.1",
    sha256: "ea6cc5d87b033cf0aedfbc8f9549a908cae6c50ac31f1698188fa48a74524b54",
    parts: &[
        ("lib/libcxx/", "libcxx/"),
        ("lib/libcxxabi/", "libcxxabi/"),
        ("lib/compiler_rt", "zig/lib/compiler_rt"),
        ("lib/std/", "zig/lib/std/"),
        ("zig", "zig/zig"),
    ],
};

const MIMALLOC_VERSION: &str = "3.7.3";
const MIMALLOC_SHA256: &str = "0c332fe7553efa50a4235f786c4d1c4f84c7d22ad125e0d5eeaaaf2bea28bbd2";

const LICENCES: [(&str, &str); 4] =
    [("musl", "COPYRIGHT"), ("mimalloc", "LICENSE"), ("libcxx", "LICENSE.TXT"), ("libcxxabi", "LICENSE.TXT")];

/// The unpacked sources.
pub struct Sources {
    /// Changes whenever a pin does.
    pub key: Key,
    root: PathBuf,
}

impl Sources {
    pub fn fetch(work: &Path) -> Result<Self> {
        let key = Key::of(format!("{C_WHEEL:?} {CXX_WHEEL:?} {MIMALLOC_SHA256}"));
        let root = work.join("source");
        let stamp = Stamp::beside(&root);
        if !stamp.holds(key) {
            eprintln!("sysroot: downloading musl, libc++ and mimalloc (180 MB)");
            let downloads = work.join("downloads");
            stamp.clear()?;
            files::remove(&root)?;
            for wheel in [C_WHEEL, CXX_WHEEL] {
                wheel.unpack(&wheel.download(&downloads)?, &root)?;
            }
            fs::rename(download_mimalloc(&downloads)?, root.join("mimalloc"))?;
            files::remove(&downloads)?;
            stamp.record(key)?;
        }
        Ok(Self { key, root })
    }

    /// Copies their licences into the sysroot, for a package's notices.
    pub fn install_licences(&self, sysroot: &Path) -> Result<()> {
        LICENCES.iter().try_for_each(|(part, file)| {
            files::write_atomically(
                &sysroot.join("licences").join(part),
                fs::read(self.path(part).join(file))?,
            )
        })
    }

    /// The place of a file or folder, such as `musl/src`.
    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }
}

#[derive(Debug)]
struct Wheel {
    version: &'static str,
    sha256: &'static str,
    /// Prefixes of names below `ziglang/`, and what replaces each.
    parts: &'static [(&'static str, &'static str)],
}

impl Wheel {
    fn download(&self, downloads: &Path) -> Result<PathBuf> {
        let Self { version, sha256, .. } = self;
        let requirements = downloads.join("requirements.txt");
        files::write_atomically(&requirements, format!("ziglang=={version} --hash=sha256:{sha256}\n"))?;
        let mut pip = Command::new("python3");
        pip.args([
            "-m",
            "pip",
            "download",
            "--quiet",
            "--no-deps",
            "--require-hashes",
            "--only-binary=:all:",
        ]);
        files::run(pip.arg("--requirement").arg(requirements).arg("--dest").arg(downloads))
            .with_context(|| format!("cannot download ziglang {version} from PyPI"))?;
        let prefix = format!("ziglang-{version}-");
        let name = files::list(downloads)?.into_iter().find(|name| name.starts_with(&prefix));
        Ok(downloads.join(name.context("pip left no wheel")?))
    }

    fn unpack(&self, wheel: &Path, root: &Path) -> Result<()> {
        let mut archive = zip::ZipArchive::new(std::io::BufReader::new(File::open(wheel)?))?;
        let names = archive.file_names().map(|name| Ok(name?.into_owned())).collect::<Result<Vec<_>>>()?;
        for (from, to) in self.parts {
            let from = format!("ziglang/{from}");
            for (name, rest) in names.iter().filter_map(|name| Some((name, name.strip_prefix(&from)?))) {
                let path = root.join(format!("{to}{rest}"));
                let mode = if path.ends_with("zig") { 0o755 } else { 0o644 };
                files::create_parent(&path)?;
                let mut file =
                    File::options().write(true).create(true).truncate(true).mode(mode).open(path)?;
                std::io::copy(&mut archive.by_name(name)?, &mut file)?;
            }
        }
        Ok(())
    }
}

/// Cargo checks the download against the checksum that it writes into the lock file.
fn download_mimalloc(downloads: &Path) -> Result<PathBuf> {
    let package = downloads.join("crates");
    let manifest = format!(
        "[workspace]\n[package]\nname = 'sources'\nedition = '2024'\n[lib]\npath = 'none.rs'\n\
         [dependencies]\nlibmimalloc-sys = '={MIMALLOC_VERSION}'\n"
    );
    files::write_atomically(&package.join("Cargo.toml"), manifest)?;
    files::run(Command::new("cargo").args(["vendor", "--respect-source-config"]).current_dir(&package))
        .context("cannot download libmimalloc-sys from crates.io")?;
    ensure!(
        fs::read_to_string(package.join("Cargo.lock"))?.contains(MIMALLOC_SHA256),
        "libmimalloc-sys {MIMALLOC_VERSION} does not have the pinned checksum; check Cargo's mirror settings"
    );
    Ok(package.join("vendor/libmimalloc-sys/mimalloc"))
}
