//! The last resort against a runaway template.
//!
//! Fuel stops loops, but it is charged between operations, and a single one can be the runaway:
//! printing a list that holds itself twice over forty levels, or dropping one nested a million
//! deep. Nothing can unwind out of those, so passing a limit here ends the process with a message.
//! No file has been written at that point.

// An allocator and a signal handler cannot be written without `unsafe`.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use nix::libc;
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, sigaction};

use crate::base::input::MIB;

/// With the program and a full 8 MiB stack, this stays inside the init container's 32Mi.
const MEMORY: usize = 20 * MIB;
/// Fuel runs out long before this even on a slow processor. It is for one operation that never ends.
const CPU_TIME: libc::timeval = libc::timeval {
    tv_sec: 30,
    tv_usec: 0,
};

static ENABLED: AtomicBool = AtomicBool::new(false);
static ARMED: AtomicBool = AtomicBool::new(false);
static IN_USE: AtomicUsize = AtomicUsize::new(0);
static CEILING: AtomicUsize = AtomicUsize::new(MEMORY);
static TEMPLATE: Mutex<String> = Mutex::new(String::new());

/// Lets `arm` take effect. The limits are the whole process's, so only the program asks for them.
pub fn enable() {
    ENABLED.store(true, Relaxed);
}

/// Counts a job's memory from here: a manifest that `patch` or `check` holds is not part of it.
pub fn begin_job() {
    CEILING.store(IN_USE.load(Relaxed).saturating_add(MEMORY), Relaxed);
}

/// The limits hold until this is dropped.
pub struct Guard(Option<SigAction>);

pub fn arm(template: &str) -> Guard {
    if !ENABLED.load(Relaxed) {
        return Guard(None);
    }
    if let Ok(mut name) = TEMPLATE.lock() {
        template.clone_into(&mut name);
    }
    // SA_ONSTACK: the standard library has set up a spare stack for overflows.
    let action = SigAction::new(
        SigHandler::Handler(on_signal),
        SaFlags::SA_ONSTACK,
        SigSet::empty(),
    );
    // SAFETY: the handler only tries a lock, writes and exits, all of which are safe in a handler.
    let (_, overflow) = unsafe {
        (
            sigaction(Signal::SIGVTALRM, &action),
            sigaction(Signal::SIGSEGV, &action),
        )
    };
    set_timer(CPU_TIME);
    ARMED.store(true, Relaxed);
    Guard(overflow.ok())
}

impl Drop for Guard {
    fn drop(&mut self) {
        if ARMED.swap(false, Relaxed) {
            set_timer(NEVER);
        }
        if let Some(previous) = &self.0 {
            // SAFETY: this puts back the handler that was there before.
            let _ = unsafe { sigaction(Signal::SIGSEGV, previous) };
        }
    }
}

/// Gives the next rendering of the template the full CPU time.
pub fn restart_clock() {
    if ARMED.load(Relaxed) {
        set_timer(CPU_TIME);
    }
}

/// Runs `work` outside the limits, where its cost is bounded and not the template's doing.
pub fn paused<T>(work: impl FnOnce() -> T) -> T {
    let was_armed = ARMED.swap(false, Relaxed);
    if !was_armed {
        return work();
    }
    let left = set_timer(NEVER);
    let result = work();
    set_timer(left);
    ARMED.store(true, Relaxed);
    result
}

const NEVER: libc::timeval = libc::timeval {
    tv_sec: 0,
    tv_usec: 0,
};

/// Sets the CPU-time alarm, and returns what was left of the one before.
fn set_timer(after: libc::timeval) -> libc::timeval {
    let new = libc::itimerval {
        it_interval: NEVER,
        it_value: after,
    };
    let mut old = libc::itimerval {
        it_interval: NEVER,
        it_value: NEVER,
    };
    // SAFETY: both pointers are to live values of the right type.
    unsafe { libc::setitimer(libc::ITIMER_VIRTUAL, &new, &mut old) };
    old.it_value
}

extern "C" fn on_signal(signal: libc::c_int) {
    refuse(if signal == libc::SIGSEGV {
        "nesting"
    } else {
        "CPU time (30 s)"
    })
}

fn refuse(limit: &str) -> ! {
    let template = TEMPLATE.try_lock();
    let template = template.as_ref().map_or("a template", |name| name.as_str());
    for part in [
        "podinit: ",
        template,
        ": the template passes the limit on ",
        limit,
        "; look for a runaway loop\n",
    ] {
        // SAFETY: the pointer and length are those of a live string.
        unsafe { libc::write(libc::STDERR_FILENO, part.as_ptr().cast(), part.len()) };
    }
    // SAFETY: `_exit` runs no destructors or exit handlers, so it is safe anywhere.
    unsafe { libc::_exit(1) }
}

struct Counting;

#[cfg_attr(not(fuzzing), global_allocator)]
static ALLOCATOR: Counting = Counting;

/// What a block really takes: the static build's allocator adds a header, and rounds a small one up.
fn cost(size: usize) -> usize {
    if size < 64 * 1024 {
        (size + 16).next_power_of_two()
    } else {
        size
    }
}

fn charge(size: usize) {
    let bytes = cost(size);
    if IN_USE.fetch_add(bytes, Relaxed).saturating_add(bytes) > CEILING.load(Relaxed)
        && ARMED.load(Relaxed)
    {
        refuse("memory (20 MiB)");
    }
}

// SAFETY: every call is passed to the system allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        charge(layout.size());
        // SAFETY: the caller's promises are the ones `System` needs.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        charge(layout.size());
        // SAFETY: as for `alloc`.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        IN_USE.fetch_sub(cost(layout.size()), Relaxed);
        charge(size);
        // SAFETY: as for `alloc`.
        unsafe { System.realloc(block, layout, size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        IN_USE.fetch_sub(cost(layout.size()), Relaxed);
        // SAFETY: as for `alloc`.
        unsafe { System.dealloc(block, layout) }
    }
}
