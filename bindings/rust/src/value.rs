// SPDX-License-Identifier: MIT
//! The values of fields.
use crate::library::RawArg;

/// What a field records.
#[derive(Clone, Copy, Debug)]
pub enum Value<'a> {
    /// An unsigned number.
    U64(u64),
    /// A signed number.
    I64(i64),
    /// A number with fractions.
    F64(f64),
    /// True or false.
    Bool(bool),
    /// Text, up to its first NUL. What does not fit in a record's 4096 bytes is cut, and marked so.
    Str(&'a str),
    /// Bytes, which are cut likewise.
    Bytes(&'a [u8]),
}

impl Value<'_> {
    /// Its `ETAP_ARG_*`.
    pub(crate) fn kind(&self) -> u32 {
        match self {
            Value::U64(_) => 1,
            Value::I64(_) => 2,
            Value::F64(_) => 3,
            Value::Bool(_) => 5,
            Value::Str(_) => 16,
            Value::Bytes(_) => 17,
        }
    }

    pub(crate) fn arg(&self) -> RawArg {
        let (value, size) = match *self {
            Value::U64(number) => (number, 0),
            Value::I64(number) => (number as u64, 0),
            Value::F64(number) => (number.to_bits(), 0),
            Value::Bool(truth) => (truth.into(), 0),
            Value::Str(text) => (text.as_ptr() as usize as u64, text.len() as u64),
            Value::Bytes(bytes) => (bytes.as_ptr() as usize as u64, bytes.len() as u64),
        };
        RawArg { value, size }
    }
}

/// A type that a field can hold.
pub trait Field {
    /// What is recorded for it.
    fn value(&self) -> Value<'_>;
}

macro_rules! numbers {
    ($variant:ident as $wide:ty: $($type:ty),*) => {
        $(impl Field for $type {
            fn value(&self) -> Value<'_> {
                Value::$variant(*self as $wide)
            }
        })*
    };
}

numbers!(U64 as u64: u8, u16, u32, u64, usize);
numbers!(I64 as i64: i8, i16, i32, i64, isize);
numbers!(F64 as f64: f32, f64);
numbers!(Bool as bool: bool);

macro_rules! slices {
    ($variant:ident: $($type:ty),*) => {
        $(impl Field for $type {
            fn value(&self) -> Value<'_> {
                Value::$variant(self)
            }
        })*
    };
}

slices!(Str: str, String, Box<str>, std::borrow::Cow<'_, str>);
slices!(Bytes: [u8], Vec<u8>);

impl<const N: usize> Field for [u8; N] {
    fn value(&self) -> Value<'_> {
        Value::Bytes(self)
    }
}

impl Field for Value<'_> {
    fn value(&self) -> Value<'_> {
        *self
    }
}

impl<T: Field + ?Sized> Field for &T {
    fn value(&self) -> Value<'_> {
        (**self).value()
    }
}
