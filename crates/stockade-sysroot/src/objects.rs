//! Turns bitcode into the sysroot's confined objects.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::files::{self, Key, Stamp};
use crate::options::Options;
use crate::recipe::Object;

/// Brings each object up to date, except those whose sources failed to compile.
pub fn link(options: &Options, compiler: Key, objects: &[&Object]) -> Result<()> {
    let mut stale = Vec::new();
    for object in objects.iter().filter(|object| object.units.iter().all(|unit| unit.output.exists())) {
        let inputs =
            object.units.iter().map(|unit| Key::of_file(&unit.output)).collect::<Result<Vec<_>>>()?;
        let key = Key::of(format!("{compiler} {inputs:?}"));
        if !Stamp::beside(&path_of(&options.output, object)).holds(key) {
            stale.push((object, key));
        }
    }
    files::in_parallel("confining", &stale, |(object, key)| {
        let path = path_of(&options.output, object);
        let (stamp, partial) = (Stamp::beside(&path), path.with_added_extension("partial"));
        stamp.clear()?;
        let mut command = Command::new(&options.compiler);
        command.args(["object", "--cpu", object.cpu(), "-o"]).arg(&partial);
        command.args(object.is_instrumented().then_some("--checked"));
        files::run(command.args(object.units.iter().map(|unit| &unit.output)))
            .with_context(|| object.name.clone())?;
        fs::rename(partial, path)?;
        stamp.record(*key)
    })
}

/// Removes the objects that are no longer in the recipe, and returns a key of the rest.
pub fn prune_and_hash(sysroot: &Path, objects: &[Object]) -> Result<Key> {
    let lib = sysroot.join("lib");
    fs::create_dir_all(&lib)?;
    let mut keys = String::new();
    for name in files::list(&lib)?.iter().filter(|name| name.ends_with(".o")) {
        let path = lib.join(name);
        if objects.iter().any(|object| path_of(sysroot, object) == path) {
            keys += &format!("{name} {}\n", Key::of_file(&path)?);
        } else {
            Stamp::beside(&path).clear()?;
            files::remove(&path)?;
        }
    }
    Ok(Key::of(keys))
}

fn path_of(sysroot: &Path, object: &Object) -> PathBuf {
    sysroot.join(format!("lib/{}.o", object.name))
}
