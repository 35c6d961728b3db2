//! Changes where the host's libraries find a function of the C library.
//!
//! A library that is loaded at run time cannot interpose a symbol, so this writes to the global offset tables.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use libc::{Elf64_Phdr, Elf64_Sym, dl_phdr_info};

const PAGE_SIZE: usize = 4096;
const DT_PLTRELSZ: u64 = 2;
const DT_STRTAB: u64 = 5;
const DT_SYMTAB: u64 = 6;
const DT_RELA: u64 = 7;
const DT_RELASZ: u64 = 8;
const DT_JMPREL: u64 = 23;
const DT_RELACOUNT: u64 = 0x6fff_fff9;
const R_X86_64_GLOB_DAT: u32 = 6;
const R_X86_64_JUMP_SLOT: u32 = 7;

pub(super) struct Redirection {
    pub name: &'static CStr,
    pub replacement: usize,
}

#[repr(C)]
struct Relocation {
    offset: usize,
    kind: u32,
    symbol: u32,
    addend: i64,
}

/// The executable or a library.
struct Object<'a> {
    base: usize,
    segments: &'a [Elf64_Phdr],
}

/// Redirects the calls of all that is loaded. Those that someone else has redirected stay as they are.
pub(super) fn redirect(redirections: &[Redirection]) {
    static LOADS_DONE: AtomicU64 = AtomicU64::new(0);
    loop {
        let mut loads = 0;
        for_each_object(&mut |information| loads = information.dlpi_adds);
        if LOADS_DONE.swap(loads, SeqCst) == loads {
            return;
        }
        // SAFETY: the name is a C string. The call also waits until the loader has finished each object so far.
        let original = |name: &CStr| unsafe { libc::dlsym(libc::RTLD_NEXT, name.as_ptr()) }.addr();
        let redirections: Vec<_> = redirections.iter().map(|it| (it, original(it.name))).collect();
        for_each_object(&mut |information| {
            if information.dlpi_adds == loads {
                // SAFETY: the object is fully loaded, and stays so during the visit.
                unsafe {
                    let segments =
                        std::slice::from_raw_parts(information.dlpi_phdr, information.dlpi_phnum.into());
                    Object { base: information.dlpi_addr as usize, segments }.redirect(&redirections);
                }
            }
        });
    }
}

fn for_each_object(mut visit: &mut dyn FnMut(&dl_phdr_info)) {
    unsafe extern "C" fn forward(information: *mut dl_phdr_info, _: usize, visit: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid description, and our own pointer.
        unsafe { (*visit.cast::<&mut dyn FnMut(&dl_phdr_info)>())(&*information) };
        0
    }
    // SAFETY: `forward` takes the pointer for what it is.
    unsafe { libc::dl_iterate_phdr(Some(forward), (&raw mut visit).cast()) };
}

impl Object<'_> {
    unsafe fn redirect(&self, redirections: &[(&Redirection, usize)]) {
        // SAFETY: the loader has used these same tables, so they are whole and mapped.
        unsafe {
            let (Some(symbols), Some(names)) =
                (self.table::<Elf64_Sym>(DT_SYMTAB), self.table::<c_char>(DT_STRTAB))
            else {
                return;
            };
            // The many that need no symbol come first.
            let relative = self.entry(DT_RELACOUNT).unwrap_or(0);
            let data = self.relocations(DT_RELA, DT_RELASZ).iter().skip(relative);
            for relocation in data.chain(self.relocations(DT_JMPREL, DT_PLTRELSZ)) {
                let symbol = &*symbols.add(relocation.symbol as usize);
                let is_import =
                    symbol.st_shndx == 0 && matches!(relocation.kind, R_X86_64_GLOB_DAT | R_X86_64_JUMP_SLOT);
                let name = names.add(symbol.st_name as usize);
                let is_named =
                    |it: &&(&Redirection, usize)| is_import && libc::strcmp(name, it.0.name.as_ptr()) == 0;
                if let Some((redirection, original)) = redirections.iter().find(is_named) {
                    self.write(self.base + relocation.offset, *original, redirection.replacement);
                }
            }
        }
    }

    unsafe fn write(&self, address: usize, original: usize, replacement: usize) {
        // SAFETY: a relocation names an aligned word. Those that became read-only afterwards lie in the
        // whole pages of one segment, and become so again.
        unsafe {
            let slot = AtomicUsize::from_ptr(std::ptr::with_exposed_provenance_mut(address));
            let current = slot.load(SeqCst);
            // Until the first call, a lazy slot leads back into its own object.
            let is_lazy = self.ranges(libc::PT_LOAD).any(|segment| segment.contains(&current));
            if current == replacement || current != original && !is_lazy {
                return;
            }
            let page = address / PAGE_SIZE * PAGE_SIZE;
            let is_sealed = self
                .ranges(libc::PT_GNU_RELRO)
                .any(|part| part.start <= address && page + PAGE_SIZE <= part.end);
            let protect = |access| !is_sealed || libc::mprotect(page as *mut c_void, PAGE_SIZE, access) == 0;
            if protect(libc::PROT_READ | libc::PROT_WRITE) {
                slot.store(replacement, SeqCst);
                protect(libc::PROT_READ);
            }
        }
    }

    fn ranges(&self, kind: u32) -> impl Iterator<Item = std::ops::Range<usize>> {
        let segments = self.segments.iter().filter(move |segment| segment.p_type == kind);
        let start = |segment: &Elf64_Phdr| self.base.wrapping_add(segment.p_vaddr as usize);
        segments.map(move |segment| start(segment)..start(segment) + segment.p_memsz as usize)
    }

    /// A value of the dynamic section.
    unsafe fn entry(&self, tag: u64) -> Option<usize> {
        let section = self.ranges(libc::PT_DYNAMIC).next()?;
        // SAFETY: the segment is mapped, and holds pairs of words.
        let entries: &[[u64; 2]] = unsafe {
            std::slice::from_raw_parts(std::ptr::with_exposed_provenance(section.start), section.len() / 16)
        };
        entries
            .iter()
            .take_while(|entry| entry[0] != 0)
            .find(|entry| entry[0] == tag)
            .map(|entry| entry[1] as usize)
    }

    /// The loader adds the base to such an entry only where the section is writable.
    unsafe fn table<T>(&self, tag: u64) -> Option<*const T> {
        // SAFETY: as for `entry`.
        let value = unsafe { self.entry(tag) }?;
        let is_inside = |address: &usize| self.ranges(libc::PT_LOAD).any(|segment| segment.contains(address));
        [value, value.wrapping_add(self.base)]
            .into_iter()
            .find(is_inside)
            .map(std::ptr::with_exposed_provenance)
    }

    unsafe fn relocations(&self, table: u64, size: u64) -> &[Relocation] {
        // SAFETY: the two entries describe an array of the object's.
        unsafe {
            let parts = self.table::<Relocation>(table).zip(self.entry(size));
            parts.map_or(&[], |(start, size)| {
                std::slice::from_raw_parts(start, size / size_of::<Relocation>())
            })
        }
    }
}
