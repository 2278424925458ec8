// SPDX-License-Identifier: MIT
//! Gives a future a span or a voucher, which has its thread only while the future is polled.
use std::future::Future;
use std::pin::Pin;
use std::task::{Context, Poll};

use crate::{Handle, Voucher};

/// A future with a span or a voucher. [`FutureExt`] makes one.
#[must_use = "a future does nothing unless it is polled"]
pub struct Followed<F> {
    future: F,
    span: Handle,
    voucher: Voucher,
}

impl<F: Future> Future for Followed<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        // SAFETY: `future` is never moved out, and the other members need no pinning.
        let this = unsafe { self.get_unchecked_mut() };
        let future = unsafe { Pin::new_unchecked(&mut this.future) };
        let result = {
            let _adopted = this.voucher.adopt();
            let _resumed = this.span.resume();
            future.poll(context)
        };
        if result.is_ready() {
            this.span = Handle::none();
        }
        result
    }
}

/// Works with any executor.
pub trait FutureExt: Future + Sized {
    /// Resumes `span` for each poll, and ends it when the future is ready or dropped.
    fn in_span(self, span: Handle) -> Followed<Self> {
        Followed {
            future: self,
            span,
            voucher: Voucher::default(),
        }
    }

    /// Adopts `voucher` for each poll.
    fn with_voucher(self, voucher: Voucher) -> Followed<Self> {
        Followed {
            future: self,
            span: Handle::none(),
            voucher,
        }
    }
}

impl<F: Future> FutureExt for F {}
