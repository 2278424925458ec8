// SPDX-License-Identifier: MIT
//! Events, spans, counters and vouchers for the ETAP tracer.
//!
//! ```
//! let checkout = etap::span!("checkout", order = 4711);
//! etap::event!("item", sku = "kettle", price = 19.5);
//! etap::counter!("stock", 9);
//! etap::finish!(checkout, paid = true);
//! ```
//!
//! libetap is loaded at the first probe. Without it, or without the kernel module, every probe does
//! nothing. Values are evaluated only while their event may be on.
#![warn(missing_docs, unsafe_op_in_unsafe_fn)]

mod future;
mod library;
mod site;
mod span;
mod value;
mod voucher;

pub use future::{Followed, FutureExt};
pub use library::connect;
pub use span::{Handle, Resumed, Span};
pub use value::{Field, Value};
pub use voucher::{Adopted, Voucher};

/// What the macros are made of.
#[doc(hidden)]
pub mod private {
    pub use crate::site::Probe;
}

/// Evaluates `$on` with a probe and the values of its fields if that may be on, and else `$off`.
#[doc(hidden)]
#[macro_export]
macro_rules! __probe {
    ($on:expr, $off:expr, $name:expr $(, $key:ident = $value:expr)*) => {{
        const ETAP_NAME_: &str = $name;
        static ETAP_PROBE_: $crate::private::Probe = $crate::private::Probe::new(&[$(stringify!($key)),*]);
        if ETAP_PROBE_.may_be_on() {
            $on(&ETAP_PROBE_, ETAP_NAME_, &[$($crate::Field::value(&$value)),*])
        } else {
            $off
        }
    }};
}

/// Records `user.NAME`: `event!("item", sku = "kettle", count = 2)`.
#[macro_export]
macro_rules! event {
    ($name:expr $(, $key:ident = $value:expr)* $(,)?) => {
        $crate::__probe!($crate::private::Probe::event, (), $name $(, $key = $value)*)
    };
}

/// Records the present value of a number that changes: `counter!("stock", 9)`.
#[macro_export]
macro_rules! counter {
    ($name:expr, $value:expr $(,)?) => {
        $crate::__probe!($crate::private::Probe::counter, (), $name, value = $value)
    };
}

/// Begins a [`Span`], which nests in its thread: `let _span = span!("parse", bytes = 512)`.
#[macro_export]
macro_rules! span {
    ($name:expr $(, $key:ident = $value:expr)* $(,)?) => {
        $crate::__probe!($crate::Span::begin, $crate::Span::none(), $name $(, $key = $value)*)
    };
}

/// Begins a span with a [`Handle`], which may overlap others and change threads.
#[macro_export]
macro_rules! start {
    ($name:expr $(, $key:ident = $value:expr)* $(,)?) => {
        $crate::__probe!($crate::Handle::begin, $crate::Handle::none(), $name $(, $key = $value)*)
    };
}

/// Ends a [`Span`] or a [`Handle`], and gives its end these fields: `finish!(span, status = 200)`.
#[macro_export]
macro_rules! finish {
    ($span:expr $(, $key:ident = $value:expr)* $(,)?) => {{
        static ETAP_PROBE_: $crate::private::Probe = $crate::private::Probe::new(&[$(stringify!($key)),*]);
        let span = $span;
        if span.is_recorded() {
            span.end_with(&ETAP_PROBE_, &[$($crate::Field::value(&$value)),*]);
        }
    }};
}
