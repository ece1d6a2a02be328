//! Builds a list on Harrow through its exported functions, with no C in between.
//!
//!     rustc --edition 2021 -L build/lib -C link-arg=-Wl,-rpath,build/lib examples/list.rs
use std::ffi::{c_void, CStr};
use std::mem::size_of;
use std::os::raw::{c_char, c_int, c_uint};
use std::ptr::{addr_of_mut, null, null_mut};

type Opaque = *mut c_void;

/// A `harrow_type_spec`. The library checks its `size`.
#[repr(C)]
struct TypeSpec {
    size: usize,
    name: *const c_char,
    bytes: usize,
    reference_offsets: *const usize,
    reference_count: usize,
    /// From `flags` on. All zeroes suits a struct with plain pointers.
    rest: [usize; 24],
}

type Error = [c_char; 512];
type Frame = [usize; 3];

const ATTACH_EXACT: c_uint = 1;
const COLLECT_COMPACTING: c_uint = 2;

#[link(name = "harrow")]
extern "C" {
    fn harrow_create(config: *const c_void, error: *mut Error) -> Opaque;
    fn harrow_destroy(heap: Opaque);
    fn harrow_attach(heap: Opaque, flags: c_uint) -> Opaque;
    fn harrow_define_type(heap: Opaque, spec: *const TypeSpec, error: *mut Error) -> Opaque;
    fn harrow_new(thread: Opaque, node_type: Opaque) -> *mut Node;
    fn harrow_store(thread: Opaque, slot: *mut *mut Node, value: *mut Node);
    fn harrow_push_frame(thread: Opaque, frame: *mut Frame, slots: *mut *mut Node, count: usize);
    fn harrow_pop_frame(thread: Opaque, frame: *const Frame);
    fn harrow_blocking_begin(thread: Opaque);
    fn harrow_blocking_end(thread: Opaque);
    fn harrow_collect(thread: Opaque, generation: c_int, flags: c_uint) -> bool;
}

#[repr(C)]
struct Node {
    header: Opaque,
    next: *mut Node,
    number: u64,
}

/// The collector writes to the root, so it is only ever reached through a raw pointer.
unsafe fn sum_of_list(thread: Opaque, node_type: Opaque, length: u64) -> u64 {
    let (mut variable, mut frame): (*mut Node, Frame) = (null_mut(), [0; 3]);
    let list = addr_of_mut!(variable);
    harrow_push_frame(thread, addr_of_mut!(frame), list, 1);
    for number in 1..=length {
        let node = harrow_new(thread, node_type);
        assert!(!node.is_null(), "out of memory");
        (*node).number = number;
        harrow_store(thread, addr_of_mut!((*node).next), *list);
        *list = node;
    }
    harrow_collect(thread, 2, COLLECT_COMPACTING);

    let mut sum = 0;
    while !(*list).is_null() {
        sum += (**list).number;
        *list = (**list).next;
    }
    harrow_pop_frame(thread, addr_of_mut!(frame));
    sum
}

fn main() {
    let offsets = [size_of::<Opaque>()];
    let name = std::ffi::CString::new("node").unwrap();
    let spec = TypeSpec {
        size: size_of::<TypeSpec>(),
        name: name.as_ptr(),
        bytes: size_of::<Node>(),
        reference_offsets: offsets.as_ptr(),
        reference_count: offsets.len(),
        rest: [0; 24],
    };
    let mut error: Error = [0; 512];
    unsafe {
        let heap = harrow_create(null(), &mut error);
        assert!(!heap.is_null(), "{:?}", CStr::from_ptr(error.as_ptr()));
        let node_type = harrow_define_type(heap, &spec, &mut error);
        assert!(!node_type.is_null(), "{:?}", CStr::from_ptr(error.as_ptr()));
        let thread = harrow_attach(heap, ATTACH_EXACT);
        assert!(!thread.is_null(), "out of memory");
        let sum = sum_of_list(thread, node_type, 1_000_000);

        harrow_blocking_begin(thread);
        println!("sum {sum}");
        harrow_blocking_end(thread);
        harrow_destroy(heap);
    }
}
