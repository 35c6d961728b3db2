//! What a trap tells.

use stockade::Trap;

use crate::abi::Out;
use crate::error::{Error, Status, produce};
use crate::value::Value;

fn trap(error: &Error) -> Option<&Trap> {
    if let stockade::Error::Trap(trap) = &error.inner { Some(trap) } else { None }
}

#[unsafe(no_mangle)]
extern "C" fn stockade_error_backtrace(error: Option<&Error>, result: Option<Out<Value>>) -> Status {
    produce(result, || {
        Ok(Value::list(trap(required!(error)).map(Trap::backtrace).unwrap_or_default().to_vec()))
    })
}
