//! Telling ThreadSanitizer what it cannot see, if the application was built with it.
//!
//! It intercepts the driver's `malloc`, `free` and `memcpy`, but not the atomics and futexes that order them, and would
//! take those for races. So it is told to ignore the driver's accesses, and that what any thread did before it entered
//! the driver comes before what a thread does after it leaves.

use std::{
    ffi::{CStr, c_char, c_int, c_void},
    ptr::{self, NonNull},
    sync::LazyLock,
};

type Order = unsafe extern "C" fn(*const c_void);
/// Takes a file's name and a line, and uses neither.
type Annotate = unsafe extern "C" fn(*const c_char, c_int);

struct Sanitizer {
    release: Order,
    acquire: Order,
    begin_ignoring: Annotate,
    end_ignoring: Annotate,
}

static SANITIZER: LazyLock<Option<Sanitizer>> = LazyLock::new(|| {
    // SAFETY: these are the types of `sanitizer/tsan_interface.h` and of the dynamic annotations.
    unsafe {
        Some(Sanitizer {
            release: function(c"__tsan_release")?,
            acquire: function(c"__tsan_acquire")?,
            begin_ignoring: function(c"AnnotateIgnoreWritesBegin")?,
            end_ignoring: function(c"AnnotateIgnoreWritesEnd")?,
        })
    }
});

/// # Safety
/// `F` is the type of the function with this name.
unsafe fn function<F>(name: &CStr) -> Option<F> {
    // SAFETY: the name is terminated. `dlerror` clears a failure, which the application must not find.
    unsafe {
        let address = NonNull::new(libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()));
        libc::dlerror();
        address.map(|address| std::mem::transmute_copy(&address))
    }
}

impl Sanitizer {
    fn enter_driver(&self) {
        // SAFETY: the address only names the order.
        unsafe {
            (self.release)(ptr::from_ref(self).cast());
            (self.begin_ignoring)(ptr::null(), 0);
        }
    }

    fn leave_driver(&self) {
        // SAFETY: as above, and the driver's code only ever runs after `enter_driver`.
        unsafe {
            (self.end_ignoring)(ptr::null(), 0);
            (self.acquire)(ptr::from_ref(self).cast());
        }
    }
}

#[inline]
fn between<T>(before: fn(&Sanitizer), work: impl FnOnce() -> T, after: fn(&Sanitizer)) -> T {
    let sanitizer = SANITIZER.as_ref().inspect(|sanitizer| before(sanitizer));
    let result = work();
    sanitizer.inspect(|sanitizer| after(sanitizer));
    result
}

/// Runs the driver's code: a call, or one of its threads.
#[inline]
pub fn in_driver<T>(work: impl FnOnce() -> T) -> T {
    between(Sanitizer::enter_driver, work, Sanitizer::leave_driver)
}

/// Runs the application's code from inside the driver.
pub fn in_application<T>(work: impl FnOnce() -> T) -> T {
    between(Sanitizer::leave_driver, work, Sanitizer::enter_driver)
}
