//! Attributes of functions and calls.

use llvm_sys::core::*;
use llvm_sys::prelude::*;

use super::{Context, Type, Value, borrowed_text, filled_array};

#[derive(Clone, Copy)]
pub struct Attribute(pub(super) LLVMAttributeRef);

/// What an attribute is attached to.
#[derive(Clone, Copy)]
pub enum Place {
    Function,
    Result,
    Parameter(usize),
}

impl Place {
    fn index(self) -> u32 {
        match self {
            Place::Function => llvm_sys::LLVMAttributeFunctionIndex,
            Place::Result => llvm_sys::LLVMAttributeReturnIndex,
            Place::Parameter(index) => index as u32 + 1,
        }
    }
}

pub(super) fn keyword_kind(keyword: &str) -> u32 {
    llvm!(LLVMGetEnumAttributeKindForName(keyword.as_ptr().cast(), keyword.len()))
}

impl Context {
    pub fn keyword_attribute(self, keyword: &str) -> Attribute {
        Attribute(llvm!(LLVMCreateEnumAttribute(self.0, keyword_kind(keyword), 0)))
    }

    pub fn text_attribute(self, key: &str, value: &str) -> Attribute {
        let (key_length, value_length) = (key.len() as u32, value.len() as u32);
        Attribute(llvm!(LLVMCreateStringAttribute(
            self.0,
            key.as_ptr().cast(),
            key_length,
            value.as_ptr().cast(),
            value_length
        )))
    }
}

impl Attribute {
    /// The key and the value, if it is a quoted attribute.
    pub fn as_text(self) -> Option<(String, String)> {
        (llvm!(LLVMIsStringAttribute(self.0)) != 0).then(|| {
            let (mut key_length, mut value_length) = (0, 0);
            let key = llvm!(LLVMGetStringAttributeKind(self.0, &mut key_length));
            let value = llvm!(LLVMGetStringAttributeValue(self.0, &mut value_length));
            (borrowed_text(key, key_length as usize), borrowed_text(value, value_length as usize))
        })
    }

    pub fn number(self) -> u64 {
        llvm!(LLVMGetEnumAttributeValue(self.0))
    }

    pub fn carried_type(self) -> Type {
        Type(llvm!(LLVMGetTypeAttributeValue(self.0)))
    }
}

/// Functions and calls.
impl Value {
    pub fn attributes(self, place: Place) -> Vec<Attribute> {
        let index = place.index();
        if self.is_function() {
            let count = llvm!(LLVMGetAttributeCountAtIndex(self.0, index));
            filled_array(count, |out| llvm!(LLVMGetAttributesAtIndex(self.0, index, out)), Attribute)
        } else {
            let count = llvm!(LLVMGetCallSiteAttributeCount(self.0, index));
            filled_array(count, |out| llvm!(LLVMGetCallSiteAttributes(self.0, index, out)), Attribute)
        }
    }

    /// The attribute with this keyword. A call also has those of the function that it names.
    pub fn attribute(self, place: Place, keyword: &str) -> Option<Attribute> {
        let (index, kind) = (place.index(), keyword_kind(keyword));
        let present = |raw: LLVMAttributeRef| (!raw.is_null()).then_some(Attribute(raw));
        if self.is_function() {
            return present(llvm!(LLVMGetEnumAttributeAtIndex(self.0, index, kind)));
        }
        present(llvm!(LLVMGetCallSiteEnumAttribute(self.0, index, kind))).or_else(|| {
            let callee = self.callee();
            (callee.is_function() && callee.content_type() == self.call_signature())
                .then(|| callee.attribute(place, keyword))?
        })
    }

    pub fn add_attribute(self, place: Place, attribute: Attribute) {
        if self.is_function() {
            llvm!(LLVMAddAttributeAtIndex(self.0, place.index(), attribute.0));
        } else {
            llvm!(LLVMAddCallSiteAttribute(self.0, place.index(), attribute.0));
        }
    }

    pub fn add_keyword(self, keyword: &str) {
        self.add_attribute(Place::Function, self.context().keyword_attribute(keyword));
    }

    pub fn remove_keyword(self, place: Place, keyword: &str) {
        if self.is_function() {
            llvm!(LLVMRemoveEnumAttributeAtIndex(self.0, place.index(), keyword_kind(keyword)));
        } else {
            llvm!(LLVMRemoveCallSiteEnumAttribute(self.0, place.index(), keyword_kind(keyword)));
        }
    }

    /// Functions only.
    pub fn remove_text_attribute(self, key: &str) {
        llvm!(LLVMRemoveStringAttributeAtIndex(
            self.0,
            Place::Function.index(),
            key.as_ptr().cast(),
            key.len() as u32
        ));
    }

    pub fn copy_attributes(self, place: Place, source: Value, source_place: Place) {
        for attribute in source.attributes(source_place) {
            self.add_attribute(place, attribute);
        }
    }
}
