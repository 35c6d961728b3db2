//! The host's objects, and the handles by which a guest names them.

use std::ffi::{CStr, c_char, c_void};

use stockade::{Context, Error, HostObject, Listed, Pointer, Result, Value as Rust};

use crate::abi::{Data, Out, Text, span};
use crate::error::{Status, free, guard, produce};
use crate::function::{HostFunction, call_host};
use crate::isolate::Isolate;
use crate::value::Value;

pub use stockade::Object;

pub type ReleaseFunction = extern "C" fn(data: *mut c_void);
pub type LengthFunction = extern "C" fn(data: *mut c_void) -> usize;

#[repr(C)]
pub struct ClassMember {
    pub name: *const c_char,
    pub get: Option<HostFunction>,
    pub set: Option<HostFunction>,
    pub call: Option<HostFunction>,
}

#[repr(C)]
pub struct Class {
    pub release: Option<ReleaseFunction>,
    pub members: *const ClassMember,
    pub member_count: usize,
    pub length: Option<LengthFunction>,
    pub get_element: Option<HostFunction>,
    pub set_element: Option<HostFunction>,
}

// SAFETY: the caller promises that a class, with its members and their names, never changes.
unsafe impl Sync for Class {}

struct Instance {
    class: &'static Class,
    data: Data,
}

impl Instance {
    fn member(&self, name: &str) -> Option<&ClassMember> {
        // SAFETY: the caller promises this many members.
        let members = unsafe { span(self.class.members.cast_mut(), self.class.member_count).ok()?.as_ref() };
        // SAFETY: the caller promises that a name is a string.
        let has_name =
            |member: &&ClassMember| unsafe { CStr::from_ptr(member.name) }.to_bytes() == name.as_bytes();
        members.iter().filter(|member| !member.name.is_null()).find(has_name)
    }

    fn call(
        &self,
        function: Option<HostFunction>,
        context: &mut Context,
        arguments: &[Rust],
    ) -> Result<Rust> {
        let missing = || Error::Signature("the class of the host's object has no function for that".into());
        call_host(function.ok_or_else(missing)?, self.data, context, arguments)
    }
}

impl HostObject for Instance {
    fn listed(&self, name: &str) -> Option<Listed> {
        Some(match self.member(name)? {
            ClassMember { call: Some(_), .. } => Listed::Method,
            ClassMember { set: Some(_), .. } => Listed::Writable,
            _ => Listed::Readable,
        })
    }

    fn get(&self, context: &mut Context, name: &str) -> Result<Rust> {
        self.call(self.member(name).and_then(|member| member.get), context, &[])
    }

    fn set(&self, context: &mut Context, name: &str, value: Rust) -> Result<()> {
        self.call(self.member(name).and_then(|member| member.set), context, &[value]).map(drop)
    }

    fn invoke(&self, context: &mut Context, name: &str, arguments: &[Rust]) -> Result<Rust> {
        self.call(self.member(name).and_then(|member| member.call), context, arguments)
    }

    fn length(&self) -> Option<usize> {
        self.class.length.map(|length| length(self.data.get()))
    }

    fn element(&self, context: &mut Context, index: usize) -> Result<Rust> {
        self.call(self.class.get_element, context, &[index.into()])
    }

    fn set_element(&self, context: &mut Context, index: usize, value: Rust) -> Result<()> {
        self.call(self.class.set_element, context, &[index.into(), value]).map(drop)
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        if let Some(release) = self.class.release {
            release(self.data.get());
        }
    }
}

fn data_of(object: &Object, class: &Class) -> Option<*mut c_void> {
    let instance = object.downcast_ref::<Instance>()?;
    std::ptr::eq(instance.class, class).then_some(instance.data.get())
}

#[unsafe(no_mangle)]
extern "C" fn stockade_object_new(class: Option<&'static Class>, data: Data) -> Option<Box<Object>> {
    Some(Box::new(Object::new(Instance { class: class?, data })))
}

#[unsafe(no_mangle)]
extern "C" fn stockade_object_free(object: Option<Box<Object>>) {
    free(object);
}

#[unsafe(no_mangle)]
extern "C" fn stockade_object_data(object: Option<&Object>, class: Option<&Class>) -> *mut c_void {
    object.zip(class).and_then(|(object, class)| data_of(object, class)).unwrap_or_default()
}

#[unsafe(no_mangle)]
extern "C" fn stockade_handle_new(
    isolate: Option<&Isolate>,
    object: Option<&Object>,
    result: Option<Out<Pointer>>,
) -> Status {
    produce(result, || {
        required!(isolate).enter(|context| Ok(context.handle_of_object(required!(object))?.pointer()))
    })
}

#[unsafe(no_mangle)]
extern "C" fn stockade_handle_data(
    isolate: Option<&Isolate>,
    handle: Pointer,
    class: Option<&Class>,
    result: Option<Out<*mut c_void>>,
) -> Status {
    produce(result, || {
        let class = required!(class);
        required!(isolate)
            .enter(|context| context.with_object(handle.into(), |object| data_of(object, class)))
    })
}

#[unsafe(no_mangle)]
extern "C" fn stockade_handle_release(isolate: Option<&Isolate>, handle: Pointer) -> Status {
    guard(|| required!(isolate).enter(|context| context.release(handle.into())))
}

#[unsafe(no_mangle)]
extern "C" fn stockade_polyglot_value(
    isolate: Option<&Isolate>,
    name: Option<Text>,
    result: Option<Out<Value>>,
) -> Status {
    let find = |context: &mut Context| Ok(context.polyglot_value(required!(name).str()?));
    produce(result, || Ok(required!(isolate).enter(find)?.map(Value::owning).unwrap_or_default()))
}
