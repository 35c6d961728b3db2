//! The `mmap` family: from Linux's flags to the operations of [`stockade_vm::Memory`].

use std::os::fd::AsFd;

use stockade_image::GuestAddress;
use stockade_image::layout::PAGE_SIZE;
use stockade_vm::{Backing, Placement, Protection, Relocation};

use super::Task;
use crate::descriptors::Mapping;
use crate::errno::{Errno, Result};

pub(super) fn mmap(
    task: &Task,
    hint: u64,
    length: u64,
    access: i32,
    flags: i32,
    descriptor: i32,
    offset: u64,
) -> Result {
    let shared = match flags & libc::MAP_TYPE {
        libc::MAP_PRIVATE => false,
        libc::MAP_SHARED | libc::MAP_SHARED_VALIDATE => true,
        _ => return Err(Errno::INVAL),
    };
    if !offset.is_multiple_of(PAGE_SIZE.into()) {
        return Err(Errno::INVAL);
    }
    if flags & libc::MAP_HUGETLB != 0 {
        return Err(Errno::NOMEM);
    }
    let placement = match exact_address(hint) {
        address if flags & libc::MAP_FIXED_NOREPLACE != 0 => Placement::Only(address?),
        address if flags & libc::MAP_FIXED != 0 => Placement::Replacing(address?),
        address => address.map_or(Placement::Anywhere, Placement::Preferably),
    };
    let source = match flags & libc::MAP_ANONYMOUS {
        0 => task.linux().descriptors.file_for_mapping(descriptor)?,
        _ => Mapping::Zero,
    };
    let backing = match &source {
        Mapping::Zero if shared => Backing::Shared,
        Mapping::Zero => Backing::Private,
        Mapping::File(file) => Backing::File { descriptor: file.as_fd(), offset, shared },
    };
    Ok(task.memory().map(placement, length, protection(access)?, backing)?.0.into())
}

pub(super) fn munmap(task: &Task, pointer: u64, length: u64) -> Result {
    task.memory().unmap(GuestAddress::of_pointer(pointer), length).map(|()| 0)
}

pub(super) fn mprotect(task: &Task, pointer: u64, length: u64, access: i32) -> Result {
    let protection = protection(access)?;
    unless_empty(pointer, length, |address| task.memory().protect(address, length, protection))
}

pub(super) fn mremap(
    task: &Task,
    pointer: u64,
    old_length: u64,
    new_length: u64,
    flags: i32,
    target: u64,
) -> Result {
    const MOVE_TO_TARGET: i32 = libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED;
    let relocation = match flags {
        0 => Relocation::Never,
        libc::MREMAP_MAYMOVE => Relocation::IfNeeded,
        MOVE_TO_TARGET => Relocation::To(exact_address(target)?),
        _ => return Err(Errno::INVAL),
    };
    Ok(task.memory().remap(GuestAddress::of_pointer(pointer), old_length, new_length, relocation)?.0.into())
}

pub(super) fn madvise(task: &Task, pointer: u64, length: u64, advice: i32) -> Result {
    use libc::{
        MADV_COLD, MADV_DODUMP, MADV_DOFORK, MADV_DONTDUMP, MADV_DONTFORK, MADV_HUGEPAGE, MADV_KEEPONFORK,
        MADV_MERGEABLE, MADV_NOHUGEPAGE, MADV_NORMAL, MADV_PAGEOUT, MADV_POPULATE_READ, MADV_POPULATE_WRITE,
        MADV_RANDOM, MADV_SEQUENTIAL, MADV_UNMERGEABLE, MADV_WILLNEED, MADV_WIPEONFORK,
    };
    unless_empty(pointer, length, |address| match advice {
        libc::MADV_DONTNEED | libc::MADV_FREE => task.memory().discard(address, length),
        // A guest that cannot fork sees no effect of these, and each would split the host's mappings.
        MADV_NORMAL | MADV_RANDOM | MADV_SEQUENTIAL | MADV_WILLNEED | MADV_COLD | MADV_PAGEOUT
        | MADV_POPULATE_READ | MADV_POPULATE_WRITE | MADV_HUGEPAGE | MADV_NOHUGEPAGE | MADV_MERGEABLE
        | MADV_UNMERGEABLE | MADV_DONTDUMP | MADV_DODUMP | MADV_DONTFORK | MADV_DOFORK | MADV_WIPEONFORK
        | MADV_KEEPONFORK => task.memory().check_mapped(address, length),
        _ => Err(Errno::INVAL),
    })
}

pub(super) fn msync(task: &Task, pointer: u64, length: u64, flags: i32) -> Result {
    unless_empty(pointer, length, |address| match flags & !libc::MS_INVALIDATE {
        libc::MS_SYNC => task.memory().synchronise(address, length),
        0 | libc::MS_ASYNC => task.memory().check_mapped(address, length),
        _ => Err(Errno::INVAL),
    })
}

fn unless_empty(pointer: u64, length: u64, act: impl FnOnce(GuestAddress) -> Result<()>) -> Result {
    if length == 0 && pointer.is_multiple_of(PAGE_SIZE.into()) {
        return Ok(0);
    }
    act(GuestAddress::of_pointer(pointer)).map(|()| 0)
}

/// A guest that names the place for a mapping expects to get that very number back.
fn exact_address(pointer: u64) -> Result<GuestAddress> {
    u32::try_from(pointer).map(GuestAddress).map_err(|_| Errno::NOMEM)
}

fn protection(access: i32) -> Result<Protection> {
    match access {
        _ if access & libc::PROT_EXEC != 0 => Err(Errno::ACCESS),
        _ if access & !(libc::PROT_READ | libc::PROT_WRITE) != 0 => Err(Errno::INVAL),
        libc::PROT_NONE => Ok(Protection::None),
        libc::PROT_READ => Ok(Protection::Read),
        _ => Ok(Protection::ReadWrite),
    }
}
