//! Decompresses untrusted data with zlib, unchanged and with no glue.
//!
//! `scripts/vendor-sources.sh && cargo run --release --example zlib`

use std::time::Duration;

use stockade::{Compiler, Isolate, Module, Value};

const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/sources/libz-sys/src/zlib");
const FILES: &str = "adler32 compress crc32 deflate inffast inflate inftrees trees uncompr zutil";

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result<()> {
    let add = |compiler: Compiler<'static>, name| compiler.file(format!("{SOURCES}/{name}.c"));
    let module = Module::new(FILES.split(' ').try_fold(Compiler::new(), add)?.as_library().compile()?)?;
    let mut zlib = Isolate::builder(&module).max_memory(64 << 20).timeout(Duration::from_secs(10)).build()?;
    zlib.snapshot()?;
    println!("zlib {}", module.function("zlibVersion")?.call(&mut zlib, ())?);

    let text = "All work and no play. ".repeat(10_000);
    let packed = convert(&mut zlib, "compress", text.as_bytes())?;
    assert_eq!(convert(&mut zlib, "uncompress", &packed)?, text.as_bytes());
    println!("{} bytes became {}, and came back", text.len(), packed.len());

    // Whatever the input does to zlib stays in the isolate, and a reset forgets it.
    let mut damaged = packed.clone();
    damaged[packed.len() / 2] ^= 0xff;
    println!("damaged input: {}", convert(&mut zlib, "uncompress", &damaged).unwrap_err());
    zlib.reset()?;

    // So does a mistake in the call, such as a length that is far too large.
    let checksum = module.function("crc32")?.call(&mut zlib, (0, &packed, u32::MAX));
    println!("an overrun: {}", checksum.unwrap_err());
    zlib.reset()?;
    assert_eq!(convert(&mut zlib, "uncompress", &packed)?, text.as_bytes());
    Ok(())
}

/// Both functions are `int f(Bytef *dest, uLongf *destLen, const Bytef *source, uLong sourceLen)`.
fn convert(zlib: &mut Isolate, function: &str, input: &[u8]) -> Result<Vec<u8>> {
    let module = zlib.module().clone();
    let mut output = vec![0_u8; 1 << 20];
    let mut length = output.len();
    let status = module.function(function)?.call(zlib, (&mut output, &mut length, input, input.len()))?;
    if Some(&status) != module.constant("Z_OK").as_ref() {
        let message: Value = module.function("zError")?.call(zlib, (status,))?;
        return Err(message.to::<String>()?.into());
    }
    // The length is the guest's word too.
    Ok(output.get(..length).ok_or("zlib claims more output than there is room for")?.to_vec())
}
