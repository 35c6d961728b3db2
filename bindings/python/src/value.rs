//! From what the guest gives to Python's objects.

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyByteArray, PyBytes, PyComplex, PyDict, PyFloat, PyList, PyString};
use pyo3::{IntoPyObjectExt, intern};
use stockade::types::Kind;
use stockade::{Enumerator, Tensor, Type, TypedPointer, Value};

use crate::error::Raising;
use crate::function::{Callee, Target};
use crate::host::PythonObject;
use crate::instance::Instance;
use crate::pointer::Pointer;
use crate::structure::Struct;
use crate::{array, vectorcall};

/// The class of one of the guest's enums, and its members by value.
pub struct EnumClass {
    pub class: Py<PyAny>,
    members: Py<PyDict>,
}

#[inline]
pub fn to_python<'py>(instance: &Bound<'py, Instance>, value: &Value) -> PyResult<Bound<'py, PyAny>> {
    let py = instance.py();
    match value {
        Value::Integer(integer) if let Ok(integer) = i64::try_from(*integer) => integer.into_bound_py_any(py),
        Value::Void | Value::Null => Ok(py.None().into_bound(py)),
        Value::Float(float) => Ok(PyFloat::new(py, *float).into_any()),
        Value::Bool(truth) => Ok(PyBool::new(py, *truth).to_owned().into_any()),
        _ => other_to_python(instance, value),
    }
}

fn other_to_python<'py>(instance: &Bound<'py, Instance>, value: &Value) -> PyResult<Bound<'py, PyAny>> {
    let py = instance.py();
    let pointer = |pointer| Pointer::new(instance, pointer).into_bound_py_any(py);
    let function = |target| vectorcall::function(Callee::new(instance, target), py);
    match value {
        Value::Integer(integer) => integer.into_bound_py_any(py),
        Value::Huge(integer) => integer.into_bound_py_any(py),
        Value::Complex(real, imaginary) => Ok(PyComplex::from_doubles(py, *real, *imaginary).into_any()),
        Value::Text(text) => Ok(PyString::new(py, text).into_any()),
        Value::Bytes(bytes) => Ok(PyBytes::new(py, bytes).into_any()),
        Value::Enum(enumerator) => enumerator_to_python(instance, enumerator),
        Value::List(values) => {
            let objects =
                values.iter().map(|value| to_python(instance, value)).collect::<PyResult<Vec<_>>>()?;
            Ok(PyList::new(py, objects)?.into_any())
        }
        Value::Record(record) => Struct::of(instance, record)?.into_bound_py_any(py),
        Value::Tensor(tensor) => tensor_to_python(instance, tensor),
        Value::Pointer(typed) => pointer(typed.clone()),
        Value::Handle(handle) => {
            let void = instance.get().module.type_named("void").or_raise(py)?;
            pointer(TypedPointer::new(handle.pointer(), void))
        }
        Value::Callback(callback) => match instance.get().function_of(py, callback) {
            Some(function) => Ok(function.into_bound(py)),
            None => function(Target::Host(callback.clone())),
        },
        Value::Object(object) if let Some(PythonObject { hosted, is_wrapper }) = object.downcast_ref() => {
            let object = hosted.object.0.bind(py);
            if *is_wrapper { object.getattr(intern!(py, "value")) } else { Ok(object.clone()) }
        }
        Value::Packed(packed) => function(Target::Packed(packed.clone())),
        _ => Err(stockade::Error::Signature(format!("Python has no form for {value}"))).or_raise(py),
    }
}

impl EnumClass {
    pub fn new(py: Python<'_>, ty: &Type) -> PyResult<Self> {
        let enumerators = match ty.kind() {
            Kind::Enum(enumeration) => {
                enumeration.enumerators.iter().map(|it| (&it.name, it.value)).collect()
            }
            _ => Vec::new(),
        };
        let made =
            py.import("stockade._values")?.call_method1("enum_members", (short_name(ty), enumerators))?;
        made.extract().map(|(class, members)| Self { class, members })
    }
}

/// `point` for `const struct point`.
pub fn short_name(ty: &Type) -> String {
    let name = ty.to_string();
    let prefixes = ["const ", "volatile ", "struct ", "union ", "enum ", "class "];
    prefixes.iter().fold(name.as_str(), |name, prefix| name.strip_prefix(prefix).unwrap_or(name)).into()
}

/// A value with no name, such as a set of flags, is a plain integer.
fn enumerator_to_python<'py>(
    instance: &Bound<'py, Instance>,
    enumerator: &Enumerator,
) -> PyResult<Bound<'py, PyAny>> {
    let py = instance.py();
    let integer = to_python(instance, &Value::Integer(enumerator.value()))?;
    Ok(instance
        .get()
        .enum_class(py, enumerator.ty())?
        .members
        .bind(py)
        .get_item(&integer)?
        .unwrap_or(integer))
}

fn tensor_to_python<'py>(instance: &Bound<'py, Instance>, tensor: &Tensor) -> PyResult<Bound<'py, PyAny>> {
    let (py, layout) = (instance.py(), &tensor.layout);
    let size = layout.span().or_raise(py)? as usize;
    let data = match &tensor.data {
        Value::Pointer(start) if size > 0 => {
            let buffer = instance.get().enter(py, |context, _| context.view(start.address(), size))?;
            array::memoryview(py, buffer, None)?.into_any()
        }
        Value::Bytes(bytes) => PyByteArray::new(py, bytes).into_any(),
        _ => PyByteArray::new(py, &[]).into_any(),
    };
    let arguments = (data, layout.element.to_string(), &layout.shape, &layout.strides);
    py.import("stockade._values")?.call_method1("tensor", arguments)
}
