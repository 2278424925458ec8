// SPDX-License-Identifier: MIT
//! Loads libetap, and declares what `<etap/site.h>` and `<etap/voucher.h>` do.
use std::os::raw::{c_char, c_int, c_uint, c_void};
use std::ptr;
use std::sync::atomic::{AtomicPtr, AtomicU8, Ordering};
use std::sync::Once;

const RTLD_NOW: c_int = 2;

/// The second word of a new site's `bound`, as `ETAP_SITE_INIT` sets it.
pub const UNBOUND_SIZE: u32 = 0x4000_0000;

#[repr(C)]
pub struct RawField {
    pub name: *const c_char,
    pub kind: c_uint,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct RawArg {
    pub value: u64,
    pub size: u64,
}

#[repr(C)]
pub struct RawSite {
    pub status: *const AtomicU8,
    pub bound: [u32; 2],
    pub size: u16,
    pub kind: u8,
    pub nfields: u8,
    pub flags: u32,
    pub subsystem: *const c_char,
    pub name: *const c_char,
    pub fields: *const RawField,
}

extern "C" {
    fn dlopen(name: *const c_char, flags: c_int) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
}

macro_rules! symbols {
    ($($name:ident: $type:ty,)*) => {
        pub struct Library {
            $(pub $name: $type,)*
        }

        fn load() -> Option<Library> {
            // SAFETY: the names end in NUL, and each type is that of the symbol in libetap's headers.
            unsafe {
                let library = dlopen(b"libetap.so.1\0".as_ptr().cast(), RTLD_NOW);
                if library.is_null() {
                    return None;
                }
                Some(Library {
                    $($name: {
                        let name = concat!(stringify!($name), "\0");
                        let address = ptr::NonNull::new(dlsym(library, name.as_ptr().cast()))?;
                        std::mem::transmute::<*mut c_void, $type>(address.as_ptr())
                    },)*
                })
            }
        }
    };
}

symbols! {
    etap_site_unbound: *const AtomicU8,
    etap_connect: extern "C" fn() -> c_int,
    etap_site_bind: unsafe extern "C" fn(*mut RawSite) -> c_int,
    etap_site_emit: unsafe extern "C" fn(*mut RawSite, *const RawArg),
    etap_site_begin_with: unsafe extern "C" fn(*mut RawSite, *const RawArg),
    etap_site_end_with: unsafe extern "C" fn(*mut RawSite, *const RawArg),
    etap_handle_start: unsafe extern "C" fn(*mut RawSite, *const RawArg) -> u64,
    etap_handle_resume: extern "C" fn(u64),
    etap_handle_suspend: extern "C" fn(u64),
    etap_handle_finish: unsafe extern "C" fn(u64, *mut RawSite, *const RawArg),
    etap_voucher_create: unsafe extern "C" fn(*const c_char) -> u64,
    etap_voucher_from_traceparent: unsafe extern "C" fn(*const c_char, *const c_char) -> u64,
    etap_voucher_adopt: extern "C" fn(u64) -> u64,
    etap_voucher_current: extern "C" fn() -> u64,
    etap_voucher_received: extern "C" fn() -> u64,
}

static LIBRARY: AtomicPtr<Library> = AtomicPtr::new(ptr::null_mut());

/// Set once the process is attached. Probes that found no module watch it.
pub static CONNECTED: AtomicU8 = AtomicU8::new(0);

/// Attaches to the module now, as the first probe would, and tells whether probes can record. Call
/// it if the module was loaded after that probe.
pub fn connect() -> bool {
    if CONNECTED.load(Ordering::Acquire) != 0 {
        return true;
    }
    match load() {
        Some(library) if (library.etap_connect)() == 0 => {
            LIBRARY.store(Box::into_raw(Box::new(library)), Ordering::Release);
            CONNECTED.store(1, Ordering::Release);
            true
        }
        _ => false,
    }
}

/// The library, if the process is attached. Only the first call tries to attach.
pub fn get() -> Option<&'static Library> {
    static FIRST: Once = Once::new();

    FIRST.call_once(|| {
        connect();
    });
    // SAFETY: it is null, or a box that is never freed.
    unsafe { LIBRARY.load(Ordering::Acquire).as_ref() }
}

/// `text` as C takes it. C reads it up to its first NUL.
pub fn c_text(text: &str) -> Vec<u8> {
    [text.as_bytes(), b"\0"].concat()
}
