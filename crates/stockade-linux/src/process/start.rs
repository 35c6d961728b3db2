//! The start of a program: its first stack, laid out as Linux would.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::sync::{Arc, LazyLock};

use stockade_image::layout::{MAIN_STACK_SIZE, PAGE_SIZE};
use stockade_vm::{Slots, Thread};

use super::task::GuestThread;
use super::{CallingThread, Process, ProcessError};
use crate::system::{group_id, user_id};

/// As in Linux, three quarters of the stack.
const MAX_SIZE: usize = MAIN_STACK_SIZE as usize / 4 * 3;

/// Returns when the main thread ends.
pub(super) fn run_main_thread(process: &Arc<Process>, arguments: &[&OsStr]) -> Result<(), ProcessError> {
    let entry = process.isolate.module().entry("program_start").ok_or(ProcessError::NotAProgram)?;
    let (CallingThread { thread, guest }, arguments) = main_thread(process, arguments)?;
    guest.run(thread, entry, arguments);
    Ok(())
}

/// Makes the first thread, and returns it with the arguments for the guest's start.
pub(super) fn main_thread(
    process: &Arc<Process>,
    arguments: &[&OsStr],
) -> Result<(CallingThread, [u64; 3]), ProcessError> {
    let layout = process.isolate.module().layout();
    let top = u64::from(layout.writable_start.0);
    let contents = first_stack(top, arguments, process.linux.policy.variables())?;
    let stack_pointer = top - contents.len() as u64;
    process.isolate.memory().write(stack_pointer, &contents).map_err(|_| ProcessError::ArgumentsTooLong)?;

    let stack_limit = layout.stack_limit.0.into();
    let slots = Slots { stack_pointer, stack_limit, thread_pointer: 0 };
    let thread = Thread::new(&process.isolate, slots, MAIN_STACK_SIZE)?;
    let guest = GuestThread::register(process, &mut process.state.lock(), &thread, None);
    Ok((CallingThread { thread, guest }, [stack_pointer, stack_limit, top]))
}

/// The bytes that end at `top`: the count of arguments, the pointers to them and to the variables, the
/// auxiliary vector, and all that these point at.
fn first_stack(top: u64, arguments: &[&OsStr], variables: &[Vec<u8>]) -> Result<Vec<u8>, ProcessError> {
    if let Some(index) = arguments.iter().position(|argument| argument.as_bytes().contains(&0)) {
        return Err(ProcessError::NulInArgument(index));
    }
    let arguments: Vec<&[u8]> = arguments.iter().map(|argument| argument.as_bytes()).collect();
    let variables: Vec<&[u8]> = variables.iter().map(Vec::as_slice).collect();
    let mut random = [0_u8; 16];
    // This fails only under a filter on the host's own system calls, and then zeroes have to do.
    let _ = rustix::rand::getrandom(&mut random, rustix::rand::GetRandomFlags::empty());

    let strings_size: usize = arguments.iter().chain(&variables).map(|text| text.len() + 1).sum();
    if strings_size + 8 * (arguments.len() + variables.len()) > MAX_SIZE {
        return Err(ProcessError::ArgumentsTooLong);
    }
    let data_size = (random.len() + strings_size).next_multiple_of(16);
    let data_start = top - data_size as u64;
    let mut data = random.to_vec();
    let mut words = vec![arguments.len() as u64];
    for list in [arguments, variables] {
        for text in list {
            words.push(data_start + data.len() as u64);
            data.extend(text);
            data.push(0);
        }
        words.push(0);
    }
    data.resize(data_size, 0);
    // Natively too, these are the ids with which the process began.
    static IDS: LazyLock<[u64; 2]> = LazyLock::new(|| [user_id().into(), group_id().into()]);
    let [user, group] = *IDS;
    let auxiliary = [
        [libc::AT_PAGESZ, PAGE_SIZE.into()],
        [libc::AT_CLKTCK, 100],
        [libc::AT_UID, user],
        [libc::AT_EUID, user],
        [libc::AT_GID, group],
        [libc::AT_EGID, group],
        [libc::AT_SECURE, 0],
        [libc::AT_RANDOM, data_start],
        [libc::AT_EXECFN, data_start + random.len() as u64],
        [libc::AT_NULL, 0],
    ];
    words.extend(auxiliary.as_flattened());
    words.resize(words.len().next_multiple_of(2), 0);
    Ok([bytemuck::cast_slice(&words), data.as_slice()].concat())
}
