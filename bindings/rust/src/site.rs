// SPDX-License-Identifier: MIT
//! A macro's place in the program, and the sites of libetap that it has needed.
use std::cell::UnsafeCell;
use std::ptr;
use std::sync::atomic::{AtomicPtr, AtomicU8, Ordering};

use crate::library::{self, c_text, Library, RawArg, RawField, RawSite};
use crate::Value;

/// `ETAP_SITE_*`
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Event = 0,
    Counter = 2,
    Span = 3,
    Handle = 4,
}

static NEVER: AtomicU8 = AtomicU8::new(0);

/// One event's definition. It is never freed.
pub(crate) struct Site {
    raw: UnsafeCell<RawSite>,
    pub(crate) library: &'static Library,
    pub(crate) name: &'static str,
    kind: Kind,
    fields: &'static [RawField],
    /// Set while the event is on.
    status: &'static AtomicU8,
    next: *const Site,
}

// SAFETY: threads may share a site of libetap's, and the rest does not change once it is shared.
unsafe impl Sync for Site {}

impl Site {
    fn new(
        library: &'static Library,
        kind: Kind,
        name: &'static str,
        keys: &[&str],
        values: &[Value],
    ) -> Self {
        let lasting = |text: &str| c_text(text).leak().as_ptr().cast();
        let describe = |(key, value): (&&str, &Value)| RawField {
            name: lasting(key.trim_start_matches("r#")),
            kind: value.kind(),
        };
        let fields = keys
            .iter()
            .zip(values)
            .map(describe)
            .collect::<Vec<_>>()
            .leak();
        let mut raw = RawSite {
            status: library.etap_site_unbound,
            bound: [0, library::UNBOUND_SIZE],
            size: std::mem::size_of::<RawSite>() as u16,
            kind: kind as u8,
            nfields: fields.len().try_into().unwrap_or(u8::MAX),
            flags: 0,
            subsystem: b"user\0".as_ptr().cast(),
            name: lasting(name),
            fields: fields.as_ptr(),
        };
        // SAFETY: all that the site points to lasts, and so does the status byte that it is given.
        let status = unsafe {
            match (library.etap_site_bind)(&mut raw) {
                0 => &*raw.status,
                _ => &NEVER,
            }
        };
        Site {
            raw: UnsafeCell::new(raw),
            library,
            name,
            kind,
            fields,
            status,
            next: ptr::null(),
        }
    }

    fn suits(&self, kind: Kind, name: &str, values: &[Value]) -> bool {
        let same_name = ptr::eq(self.name, name) || self.name == name;
        let types = values.iter().map(Value::kind);
        self.kind == kind && same_name && self.fields.iter().map(|field| field.kind).eq(types)
    }

    pub(crate) fn raw(&self) -> *mut RawSite {
        self.raw.get()
    }
}

/// In generic code one macro may meet several types, and so needs a site for each.
pub struct Probe {
    status: AtomicPtr<AtomicU8>,
    keys: &'static [&'static str],
    sites: AtomicPtr<Site>,
}

#[doc(hidden)]
impl Probe {
    pub const fn new(keys: &'static [&'static str]) -> Self {
        Probe {
            status: AtomicPtr::new(ptr::null_mut()),
            keys,
            sites: AtomicPtr::new(ptr::null_mut()),
        }
    }

    #[inline]
    pub fn may_be_on(&self) -> bool {
        // SAFETY: it is null, or points to a byte that lasts as long as the process.
        let status = unsafe { self.status.load(Ordering::Acquire).as_ref() };
        status.map_or(true, |status| status.load(Ordering::Relaxed) != 0)
    }

    fn watch(&self, status: &'static AtomicU8) {
        self.status.store(
            status as *const AtomicU8 as *mut AtomicU8,
            Ordering::Release,
        );
    }

    #[cold]
    fn add(&self, kind: Kind, name: &'static str, values: &[Value]) -> Option<&'static Site> {
        let library = match library::get() {
            Some(library) => library,
            None => {
                self.watch(&library::CONNECTED);
                return None;
            }
        };
        let site = Box::into_raw(Box::new(Site::new(library, kind, name, self.keys, values)));
        let mut first = self.sites.load(Ordering::Acquire);
        // SAFETY: no other thread sees the site until the exchange succeeds, and it is never freed.
        let site = unsafe {
            loop {
                (*site).next = first;
                match self
                    .sites
                    .compare_exchange(first, site, Ordering::AcqRel, Ordering::Acquire)
                {
                    Ok(_) => break &*site,
                    Err(newer) => first = newer,
                }
            }
        };
        self.watch(site.status);
        Some(site)
    }

    fn find(&self, kind: Kind, name: &str, values: &[Value]) -> Option<&'static Site> {
        // SAFETY: the list holds only sites that are never freed.
        let first = unsafe { self.sites.load(Ordering::Acquire).as_ref() };
        std::iter::successors(first, |site| unsafe { site.next.as_ref() })
            .find(|site| site.suits(kind, name, values))
    }

    /// If the event is on, calls `record` with its site, and with arguments of the site's types.
    #[inline]
    pub(crate) fn with_site<T, const N: usize>(
        &self,
        kind: Kind,
        name: &'static str,
        values: &[Value; N],
        record: impl FnOnce(&'static Site, *const RawArg) -> T,
    ) -> Option<T> {
        let site = self
            .find(kind, name, values)
            .or_else(|| self.add(kind, name, values))?;
        let args = values.map(|value| value.arg());
        (site.status.load(Ordering::Relaxed) != 0).then(|| record(site, args.as_ptr()))
    }

    fn emit<const N: usize>(&self, kind: Kind, name: &'static str, values: &[Value; N]) {
        // SAFETY: the arguments suit the site, and what they point to is borrowed for the call.
        self.with_site(kind, name, values, |site, args| unsafe {
            (site.library.etap_site_emit)(site.raw(), args)
        });
    }

    pub fn event<const N: usize>(&self, name: &'static str, values: &[Value; N]) {
        self.emit(Kind::Event, name, values);
    }

    pub fn counter(&self, name: &'static str, values: &[Value; 1]) {
        self.emit(Kind::Counter, name, values);
    }
}
