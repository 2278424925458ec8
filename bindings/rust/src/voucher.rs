// SPDX-License-Identifier: MIT
//! Vouchers: request ids that follow a thread's messages through other processes.
use std::fmt;
use std::marker::PhantomData;

use crate::library::{self, c_text};
use crate::span::InThread;

/// A request's id. It is 0 for none, as always without the module.
#[derive(Clone, Copy, Debug, Default, Eq, Hash, PartialEq)]
pub struct Voucher(pub u64);

impl Voucher {
    /// A new voucher.
    pub fn new(name: &str) -> Self {
        // SAFETY: the text ends in NUL.
        Voucher(library::get().map_or(0, |library| unsafe {
            (library.etap_voucher_create)(c_text(name).as_ptr().cast())
        }))
    }

    /// A new voucher. With a valid W3C `traceparent` header, exported spans join that trace.
    pub fn from_traceparent(name: &str, traceparent: &str) -> Self {
        // SAFETY: the texts end in NUL.
        let joined = library::get().map_or(0, |library| unsafe {
            (library.etap_voucher_from_traceparent)(
                c_text(name).as_ptr().cast(),
                c_text(traceparent).as_ptr().cast(),
            )
        });
        match joined {
            0 => Voucher::new(name),
            _ => Voucher(joined),
        }
    }

    /// The one that the thread holds, or else has borrowed from a message.
    pub fn current() -> Self {
        Voucher(library::get().map_or(0, |library| (library.etap_voucher_current)()))
    }

    /// That of the first message in the thread's latest read.
    pub fn received() -> Self {
        Voucher(library::get().map_or(0, |library| (library.etap_voucher_received)()))
    }

    /// The thread holds it until the result is dropped. Adopting none changes nothing.
    pub fn adopt(self) -> Adopted {
        Adopted {
            before: (self.0 != 0).then(|| exchange(self.0)),
            thread: PhantomData,
        }
    }
}

/// As ETAP's tools show it.
impl fmt::Display for Voucher {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:016X}", self.0)
    }
}

fn exchange(voucher: u64) -> u64 {
    library::get().map_or(0, |library| (library.etap_voucher_adopt)(voucher))
}

/// A thread's hold on a [`Voucher`]. Dropping it gives the thread back the one that it had.
#[must_use = "the voucher is let go when this is dropped"]
pub struct Adopted {
    before: Option<u64>,
    thread: InThread,
}

impl Drop for Adopted {
    fn drop(&mut self) {
        if let Some(before) = self.before {
            exchange(before);
        }
    }
}
