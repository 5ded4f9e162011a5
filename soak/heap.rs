//! A Node addon whose one export is a function that gives the bytes which `malloc` has handed out and not got back.
//! Unlike resident memory, that figure does not depend on fragmentation. It needs glibc 2.33 or macOS.
#![expect(unsafe_code, reason = "it calls Node and the C library with no crate in between")]

use std::ffi::{c_char, c_void};
use std::ptr::{null, null_mut};

type Handle = *mut c_void;
type Callback = extern "C" fn(env: Handle, call: Handle) -> Handle;

unsafe extern "C" {
    fn napi_create_double(env: Handle, value: f64, result: &mut Handle) -> i32;
    fn napi_create_function(
        env: Handle,
        name: *const c_char,
        name_length: usize,
        callback: Callback,
        data: *mut c_void,
        result: &mut Handle,
    ) -> i32;
}

#[cfg(target_os = "linux")]
fn live_bytes() -> usize {
    #[repr(C)]
    struct Mallinfo2([usize; 10]);
    unsafe extern "C" {
        safe fn mallinfo2() -> Mallinfo2;
    }
    let Mallinfo2([_, _, _, _, in_own_mappings, _, _, in_arenas, _, _]) = mallinfo2();
    in_own_mappings + in_arenas
}

#[cfg(target_os = "macos")]
fn live_bytes() -> usize {
    #[repr(C)]
    struct Mstats([usize; 5]);
    unsafe extern "C" {
        safe fn mstats() -> Mstats;
    }
    let Mstats([_, _, bytes_used, _, _]) = mstats();
    bytes_used
}

extern "C" fn measure(env: Handle, _: Handle) -> Handle {
    let mut number = null_mut();
    // SAFETY: `env` is the one that Node passed for this call.
    unsafe { napi_create_double(env, live_bytes() as f64, &mut number) };
    number
}

#[unsafe(no_mangle)]
extern "C" fn napi_register_module_v1(env: Handle, _: Handle) -> Handle {
    let mut function = null_mut();
    // SAFETY: `env` is the one that Node passed for this call, and a function needs no name or data.
    unsafe { napi_create_function(env, null(), 0, measure, null_mut(), &mut function) };
    function
}
