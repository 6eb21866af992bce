//! The processors that the driver may use: those of the whole process, whichever of its threads asks.

use std::{
    ffi::{CStr, c_int, c_void},
    sync::LazyLock,
};

use super::limits;

/// The most that Linux can be built for on x86-64. It refuses a smaller mask than the machine needs, as `cpu_set_t` is.
const MOST: usize = 8192;
const WORD: usize = u64::BITS as usize;

/// A set of processors.
#[derive(PartialEq)]
pub struct Mask([u64; MOST / WORD]);

impl Mask {
    fn of_thread(thread: libc::pid_t) -> Self {
        let mut mask = Self([0; _]);
        // SAFETY: the pointer and the size are an array's.
        unsafe { libc::sched_getaffinity(thread, size_of_val(&mask.0), mask.0.as_mut_ptr().cast()) };
        mask
    }

    /// Where the caller or the main thread may run, and where OpenMP may put its threads.
    pub fn of_process() -> Self {
        static OPEN_MP: LazyLock<Mask> = LazyLock::new(open_mp_places);
        let [own, main] = [0, std::process::id() as libc::pid_t].map(Self::of_thread);
        Self(std::array::from_fn(|index| own.0[index] | main.0[index] | OPEN_MP.0[index]))
    }

    /// Lets the calling thread run on these. Hardened services may forbid the call, so it is made only if it is needed.
    pub fn adopt(&self) {
        if *self != Self::of_thread(0) {
            // SAFETY: the pointer and the size are an array's.
            unsafe { libc::sched_setaffinity(0, size_of_val(&self.0), self.0.as_ptr().cast()) };
        }
    }
}

/// How many threads the affinity masks and the cgroup quota let run at once.
pub fn count() -> usize {
    let allowed = Mask::of_process().0.iter().map(|word| word.count_ones() as usize).sum::<usize>();
    allowed.min(limits::processor_quota().unwrap_or(usize::MAX)).max(1)
}

/// If OpenMP is told to bind its threads, it pins the main one too. Only it then knows what the process was given.
fn open_mp_places() -> Mask {
    const VARIABLES: [&str; 4] = ["OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY"];
    const RUNTIMES: [&CStr; 4] = [c"libgomp.so.1", c"libomp.so.5", c"libomp.so", c"libiomp5.so"];

    let mut mask = Mask([0; _]);
    if VARIABLES.iter().any(|name| std::env::var_os(name).is_some()) {
        let processors = RUNTIMES.into_iter().filter_map(processors_of_runtime).flatten();
        for processor in processors.map(|id| id as usize).filter(|&id| id < MOST) {
            mask.0[processor / WORD] |= 1 << (processor % WORD);
        }
        // SAFETY: it has no preconditions. The application must not find our failures there.
        unsafe { libc::dlerror() };
    }
    mask
}

/// The processors in the places of an OpenMP runtime, if the application has loaded it.
fn processors_of_runtime(name: &CStr) -> Option<Vec<c_int>> {
    // SAFETY: the names are C strings, the functions have the types that OpenMP 4.5 gives them, and `ids` has the room
    // that the runtime asks for.
    unsafe {
        let runtime = libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD).as_mut()?;
        let mut find = |name: &CStr| Some(libc::dlsym(runtime, name.as_ptr())).filter(|found| !found.is_null());
        let places = std::mem::transmute::<*mut c_void, extern "C" fn() -> c_int>(find(c"omp_get_num_places")?);
        let size = std::mem::transmute::<*mut c_void, extern "C" fn(c_int) -> c_int>(find(c"omp_get_place_num_procs")?);
        let list =
            std::mem::transmute::<*mut c_void, extern "C" fn(c_int, *mut c_int)>(find(c"omp_get_place_proc_ids")?);
        let processors_in = |place| {
            let mut ids = vec![0; size(place).max(0) as usize];
            list(place, ids.as_mut_ptr());
            ids
        };
        Some((0..places()).flat_map(processors_in).collect())
    }
}
