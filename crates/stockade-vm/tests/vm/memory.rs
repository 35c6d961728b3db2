use std::os::fd::AsFd;
use std::sync::Arc;

use rustix::io::Errno;
use stockade_image::GuestAddress;
use stockade_image::layout::{MAPPABLE_END, READ_ONLY_START};
use stockade_vm::{Backing, BadAddress, Isolate, Limits, Placement, Protection, Relocation};

use crate::{code, module};

const PAGE: u64 = 4096;

fn isolate(memory: Option<u64>) -> Arc<Isolate> {
    Isolate::new(module(&[code!("ret")]), Limits { memory }).unwrap()
}

#[test]
fn the_host_gets_an_error_where_the_guest_would_fault() {
    let isolate = isolate(None);
    let (memory, constants) = (isolate.memory(), u64::from(READ_ONLY_START.0));
    assert_eq!(memory.read_string(constants | 7 << 40, 99), Ok(Some(b"constant".to_vec())));
    assert_eq!(memory.read_string(constants, 8), Ok(None));
    assert_eq!(memory.read_string(constants + PAGE - 1, 99), Ok(Some(Vec::new())));
    for length in [1, 8, 13, 128, 129, 5000] {
        assert_eq!(memory.write(constants, &vec![0; length]), Err(BadAddress));
        assert_eq!(memory.read(constants + PAGE + 1 - length as u64, &mut vec![0; length]), Err(BadAddress));
    }
    assert_eq!(memory.span(u32::MAX.into(), 2), Err(BadAddress));
    assert_eq!(memory.span(8, u64::MAX), Err(BadAddress));
}

#[test]
fn copies_of_every_small_length_are_exact() {
    let isolate = isolate(None);
    let at = u64::from(isolate.module().layout().stack_limit.0);
    for length in 0..200 {
        let mut expected: Vec<u8> = (1..=length).collect();
        isolate.memory().write(at, &expected).unwrap();
        expected.push(0);
        let mut found = vec![255; expected.len()];
        isolate.memory().read(at, &mut found).unwrap();
        assert_eq!(found, expected);
    }
}

#[test]
fn a_mapped_file_that_is_cut_short_is_an_error() {
    let (isolate, file) = (isolate(None), tempfile::tempfile().unwrap());
    file.set_len(PAGE).unwrap();
    let backing = Backing::File { descriptor: file.as_fd(), offset: 0, shared: true };
    let at =
        isolate.memory().map(Placement::Anywhere, PAGE, Protection::ReadWrite, backing).unwrap().0.into();
    assert_eq!(isolate.memory().write_value(at, &1_u64), Ok(()));
    file.set_len(0).unwrap();
    assert_eq!(isolate.memory().read_value::<u64>(at), Err(BadAddress));
}

#[test]
fn nothing_is_mapped_at_either_end() {
    let isolate = isolate(None);
    let map = |address: u64, length| {
        let placement = Placement::Replacing(GuestAddress(address as u32));
        isolate.memory().map(placement, length, Protection::Read, Backing::Private)
    };
    assert_eq!(map(0, PAGE), Err(Errno::PERM));
    assert_eq!(map(MAPPABLE_END - PAGE, PAGE + 1), Err(Errno::NOMEM));
    assert_eq!(map(MAPPABLE_END - PAGE, u64::MAX), Err(Errno::NOMEM));
    assert!(map(MAPPABLE_END - PAGE, PAGE).is_ok());
}

#[test]
fn one_guest_cannot_use_up_the_mappings_of_the_host() {
    let isolate = isolate(None);
    let map = |protection| isolate.memory().map(Placement::Anywhere, PAGE, protection, Backing::Private);
    let alternating = [Protection::Read, Protection::None].into_iter().cycle().take(30_000);
    assert_eq!(alternating.map(map).find_map(Result::err), Some(Errno::NOMEM));
}

/// Random operations on a few pages, beside a model with one entry for each.
#[test]
fn the_mmap_family_agrees_with_a_model() {
    const PAGES: usize = 48;
    const LIMIT: usize = 30;
    #[derive(Clone, Copy, PartialEq)]
    struct Page {
        protection: Protection,
        is_charged: bool,
        value: u64,
    }
    let isolate = isolate(Some((LIMIT as u64 + 1) * PAGE));
    let (memory, base) = (isolate.memory(), 1 << 30);
    let address = |page: usize| GuestAddress(base + page as u32 * PAGE as u32);
    let charged = |model: &[Option<Page>]| model.iter().flatten().filter(|page| page.is_charged).count();
    let mut model = [None::<Page>; PAGES];
    let mut random = fastrand::Rng::with_seed(1);
    for round in 1..3000 {
        let (start, count) = (random.usize(..PAGES - 8), random.usize(1..=8));
        let (range, length) = (start..start + count, count as u64 * PAGE);
        let protection = random.choice([Protection::None, Protection::Read, Protection::ReadWrite]).unwrap();
        let is_charged = protection == Protection::ReadWrite;
        let mut next = model;
        let (result, is_valid) = match random.u8(..4) {
            0 => {
                next[range].fill(Some(Page { protection, is_charged, value: 0 }));
                (
                    memory
                        .map(Placement::Replacing(address(start)), length, protection, Backing::Private)
                        .is_ok(),
                    true,
                )
            }
            1 => {
                next[range].fill(None);
                (memory.unmap(address(start), length).is_ok(), true)
            }
            2 => {
                for page in next[range.clone()].iter_mut().flatten() {
                    *page = Page { protection, is_charged: page.is_charged || is_charged, ..*page };
                }
                (memory.protect(address(start), length, protection).is_ok(), !model[range].contains(&None))
            }
            _ => {
                let target = random.usize(..PAGES - 8);
                let kind = |page: &Option<Page>| page.map(|page| (page.protection, page.is_charged));
                let is_one =
                    model[range.clone()].iter().all(|it| it.is_some() && kind(it) == kind(&model[start]));
                next[range.clone()].fill(None);
                next[target..target + count].copy_from_slice(&model[range]);
                let moved = memory.remap(address(start), length, length, Relocation::To(address(target)));
                (moved.is_ok(), is_one && start.abs_diff(target) >= count)
            }
        };
        assert_eq!(result, is_valid && charged(&next) <= LIMIT, "round {round}");
        model = if result { next } else { model };
        assert_eq!(memory.used(), (charged(&model) as u64 + 1) * PAGE);
        for (index, page) in model.iter_mut().enumerate() {
            let at = address(index).0.into();
            let readable = page.filter(|page| page.protection != Protection::None);
            assert_eq!(memory.read_value(at).ok(), readable.map(|page| page.value), "round {round}");
            let writable = page.as_mut().filter(|page| page.protection == Protection::ReadWrite);
            let value = round * 100 + index as u64;
            assert_eq!(
                memory.write_value(at, &value).is_ok(),
                writable.map(|page| page.value = value).is_some()
            );
        }
    }
}
