// SPDX-License-Identifier: MIT
//! Spans: those that nest in a thread, and those with a handle.
use std::marker::PhantomData;
use std::{mem, ptr};

use crate::site::{Kind, Probe, Site};
use crate::Value;

/// Keeps a value in the thread that made it.
pub(crate) type InThread = PhantomData<*const ()>;

/// A span that nests in its thread, and ends when it is dropped. [`span!`](crate::span!) makes one.
///
/// It must not live across an `.await`: a [`Handle`] is for that.
#[must_use = "the span ends when this is dropped"]
pub struct Span {
    site: Option<&'static Site>,
    thread: InThread,
}

impl Span {
    /// One that records nothing.
    #[inline]
    pub fn none() -> Self {
        Span {
            site: None,
            thread: PhantomData,
        }
    }

    /// Whether its event was on when it began.
    #[inline]
    pub fn is_recorded(&self) -> bool {
        self.site.is_some()
    }

    #[doc(hidden)]
    pub fn begin<const N: usize>(probe: &Probe, name: &'static str, values: &[Value; N]) -> Self {
        let site = probe.with_site(Kind::Span, name, values, |site, args| {
            // SAFETY: the arguments suit the site.
            unsafe { (site.library.etap_site_begin_with)(site.raw(), args) };
            site
        });
        Span {
            site,
            thread: PhantomData,
        }
    }

    #[doc(hidden)]
    pub fn end_with<const N: usize>(self, probe: &Probe, values: &[Value; N]) {
        let ended = self.site.and_then(|begun| {
            // SAFETY: the arguments suit the site.
            probe.with_site(Kind::Span, begun.name, values, |site, args| unsafe {
                (site.library.etap_site_end_with)(site.raw(), args)
            })
        });
        if ended.is_some() {
            mem::forget(self);
        }
    }
}

impl Drop for Span {
    #[inline]
    fn drop(&mut self) {
        if let Some(site) = self.site {
            // SAFETY: without arguments, the end has no fields.
            unsafe { (site.library.etap_site_end_with)(site.raw(), ptr::null()) }
        }
    }
}

/// A span that may overlap others and change threads, and ends when it is dropped.
/// [`start!`](crate::start!) makes one.
#[must_use = "the span ends when this is dropped"]
pub struct Handle {
    open: Option<(&'static Site, u64)>,
}

impl Handle {
    /// One that records nothing.
    #[inline]
    pub fn none() -> Self {
        Handle { open: None }
    }

    /// Whether its event was on when it began.
    #[inline]
    pub fn is_recorded(&self) -> bool {
        self.open.is_some()
    }

    /// Says that this thread works for the span, until the result is dropped.
    #[inline]
    pub fn resume(&self) -> Resumed<'_> {
        if let Some((site, handle)) = self.open {
            (site.library.etap_handle_resume)(handle);
        }
        Resumed {
            handle: self,
            thread: PhantomData,
        }
    }

    #[doc(hidden)]
    pub fn begin<const N: usize>(probe: &Probe, name: &'static str, values: &[Value; N]) -> Self {
        // SAFETY: the arguments suit the site.
        let open = probe.with_site(Kind::Handle, name, values, |site, args| unsafe {
            (site, (site.library.etap_handle_start)(site.raw(), args))
        });
        Handle { open }
    }

    #[doc(hidden)]
    pub fn end_with<const N: usize>(self, probe: &Probe, values: &[Value; N]) {
        let ended = self.open.and_then(|(begun, handle)| {
            // SAFETY: the arguments suit the site.
            probe.with_site(Kind::Handle, begun.name, values, |site, args| unsafe {
                (site.library.etap_handle_finish)(handle, site.raw(), args)
            })
        });
        if ended.is_some() {
            mem::forget(self);
        }
    }
}

impl Drop for Handle {
    #[inline]
    fn drop(&mut self) {
        if let Some((site, handle)) = self.open {
            // SAFETY: without a site, the end has no fields.
            unsafe { (site.library.etap_handle_finish)(handle, ptr::null_mut(), ptr::null()) }
        }
    }
}

/// A thread's work for a [`Handle`]. Dropping it suspends the span.
#[must_use = "the span is suspended when this is dropped"]
pub struct Resumed<'a> {
    handle: &'a Handle,
    thread: InThread,
}

impl Drop for Resumed<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some((site, handle)) = self.handle.open {
            (site.library.etap_handle_suspend)(handle);
        }
    }
}
