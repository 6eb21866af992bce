//! The kernel interface. Arguments are written as qwords, from the layouts in `i915_drm.h`, and the error numbers
//! are those of Linux's `i915_gem_execbuffer.c` and its neighbours.

use std::ptr::from_ref;

use gensim::{Check, Config, Device, Errno, Node};
use libc::{EFAULT, EINTR, EINVAL, EIO, ENODEV, ENOENT, ENOMEM, ETIME};

use crate::rig::BATCH_END;

const GEM_CLOSE: u64 = 0x09;
const PRIME_EXPORT: u64 = 0x2d;
const PRIME_IMPORT: u64 = 0x2e;
const SYNC_CREATE: u64 = 0xbf;
const SYNC_WAIT: u64 = 0xc3;
const GETPARAM: u64 = 0x46;
const BUSY: u64 = 0x57;
const CREATE: u64 = 0x5b;
const SET_TILING: u64 = 0x61;
const MMAP_OFFSET: u64 = 0x64;
const EXECBUFFER: u64 = 0x69;
const WAIT: u64 = 0x6c;
const CONTEXT_CREATE: u64 = 0x6d;
const RESET_STATS: u64 = 0x72;
const USERPTR: u64 = 0x73;
const CONTEXT_SETPARAM: u64 = 0x75;
const QUERY: u64 = 0x79;
const SET_DOMAIN: u64 = 0x5f;

const PINNED: u64 = 0x18;
const TARGET: u64 = 0x10_0000;
const WRITE_BACK: u64 = 2;

struct Client {
    device: Device,
    node: Node,
}

type ExecObject = [u64; 7];

fn pinned(handle: u64, address: u64) -> ExecObject {
    [handle, 0, 0, address, PINNED, 0, 0]
}

fn address_of<T: ?Sized>(value: &mut T) -> u64 {
    std::ptr::from_mut(value).expose_provenance() as u64
}

impl Client {
    fn new(configure: impl FnOnce(&mut Config)) -> Self {
        let mut config = Config::new("skl".parse().unwrap());
        configure(&mut config);
        let device = Device::new(config);
        Client { node: device.open(), device }
    }

    fn with_fault(fault: &str) -> Self {
        Self::new(|config| config.faults.push(fault.parse().unwrap()))
    }

    fn call<const N: usize>(&self, number: u64, mut argument: [u64; N]) -> Result<[u64; N], i32> {
        let request = 3 << 30 | (8 * N as u64) << 16 | u64::from(b'd') << 8 | number;
        // SAFETY: the tests pass addresses of their own live variables, or addresses at which nothing is mapped.
        unsafe { self.node.ioctl(request, argument.as_mut_ptr().cast()) }.map(|()| argument).map_err(|Errno(n)| n)
    }

    fn create(&self) -> u64 {
        self.call(CREATE, [4096, 0]).unwrap()[1]
    }

    fn map(&self, handle: u64, kind: u64) -> &'static mut [u32; 1024] {
        let offset = self.call(MMAP_OFFSET, [handle, 0, kind, 0]).unwrap()[1];
        // SAFETY: the mapping is a page long, and is never unmapped.
        unsafe { &mut *self.node.mmap(offset, 4096).unwrap().cast() }
    }

    /// A batch that stores 7 at `TARGET`.
    fn storing_batch(&self) -> u64 {
        let batch = self.create();
        self.map(batch, WRITE_BACK)[..5].copy_from_slice(&[0x1000_0002, TARGET as u32, 0, 7, BATCH_END]);
        batch
    }

    /// A target at `TARGET`, and a batch that stores to it.
    fn storing_pair(&self) -> [ExecObject; 2] {
        [pinned(self.create(), TARGET), pinned(self.storing_batch(), 0x2000)]
    }

    /// `change` edits the request first.
    fn submit(&self, objects: &mut [ExecObject], change: impl FnOnce(&mut [u64; 8])) -> Result<[u64; 8], i32> {
        let mut request = [address_of(objects), objects.len() as u64, 0, 0, 0, 0, 0, 0];
        change(&mut request);
        self.call(EXECBUFFER, request)
    }

    fn first_dword(&self, handle: u64) -> u32 {
        // SAFETY: the reference is valid. The read is volatile because the GPU's thread may be writing.
        unsafe { from_ref(&self.map(handle, WRITE_BACK)[0]).read_volatile() }
    }

    fn hangs(&self, context: u64) -> u64 {
        self.call(RESET_STATS, [context, 0, 0]).unwrap()[1] >> 32
    }
}

#[test]
fn describes_the_device() {
    let client = Client::new(|_| {});
    let mut id = 0u32;
    client.call(GETPARAM, [4, address_of(&mut id)]).unwrap();
    assert_eq!(id, 0x1912);
    assert_eq!(client.call(GETPARAM, [999, address_of(&mut id)]), Err(EINVAL));
    assert_eq!(client.call(GETPARAM, [4, 8]), Err(EFAULT));

    let mut topology = [0u8; 64];
    let mut items = [[1, 64, address_of(&mut topology)], [99, 0, 0]];
    client.call(QUERY, [2, address_of(&mut items)]).unwrap();
    assert_eq!((items[0][1], items[1][1] as i32), (21, -EINVAL));
    assert_eq!(topology[16..21], [1, 0b111, 0xff, 0xff, 0xff]);
}

#[test]
fn execbuffer_refuses_what_linux_refuses() {
    let client = Client::new(|_| {});
    let [target, batch] = client.storing_pair();
    let with = |index: usize, value: u64| client.submit(&mut [target, batch], |request| request[index] |= value).err();
    assert_eq!(with(5, 1 << 30), Some(EINVAL), "an unknown flag");
    assert_eq!(with(5, 3), Some(EINVAL), "an engine that is absent");
    assert_eq!(with(1, 4 << 32), Some(EINVAL), "a misaligned start");
    assert_eq!(with(2, 8192), Some(EINVAL), "a length past the object");
    assert_eq!(with(6, 5), Some(ENOENT), "an unknown context");
    for (mut objects, errno, why) in [
        ([pinned(target[0], 0x2000), batch], EINVAL, "overlapping pins"),
        ([pinned(target[0], TARGET + 8), batch], EINVAL, "a misaligned pin"),
        ([pinned(target[0], 1 << 47), batch], EINVAL, "an address that is not canonical"),
        ([[target[0], 0, 0, 1 << 32, 0x10, 0, 0], batch], EINVAL, "a high address without the 48-bit flag"),
        ([target, [batch[0], 0, 0, 0x2000, PINNED | 4, 0, 0]], EINVAL, "a batch that is written"),
        ([batch, batch], EINVAL, "an object listed twice"),
        ([pinned(77, TARGET), batch], ENOENT, "an unknown handle"),
    ] {
        assert_eq!(client.submit(&mut objects, |_| {}), Err(errno), "{why}");
    }
    assert_eq!(client.first_dword(target[0]), 0);
    assert_eq!((with(5, 0), client.first_dword(target[0])), (None, 7));
}

#[test]
fn a_relocation_gets_the_address_that_was_chosen() {
    let client = Client::new(|_| {});
    let (target, batch) = (client.create(), client.storing_batch());
    let mut relocation = [target | 8 << 32, 4, u64::MAX, 2 | 2 << 32];
    let mut objects = [[target, 0, 0, 0, 0, 0, 0], [batch | 1 << 32, address_of(&mut relocation), 0, 0, 0, 0, 0]];
    client.submit(&mut objects, |_| {}).unwrap();
    assert_eq!(client.map(target, WRITE_BACK)[..3], [0, 0, 7]);
    assert_eq!(relocation[2], objects[0][3]);
}

#[test]
fn on_gen7_objects_move_and_commands_are_parsed() {
    let client = Client::new(|config| config.model = "hsw".parse().unwrap());
    let (target, batch) = (client.create(), client.create());
    let run = |commands: &[u32], length: u64| {
        client.map(batch, WRITE_BACK)[..commands.len()].copy_from_slice(commands);
        let mut relocation = [target, 8, u64::MAX, 0];
        let mut objects = [[target, 0, 0, 0, 0, 0, 0], [batch | 1 << 32, address_of(&mut relocation), 0, 0, 0, 0, 0]];
        client.submit(&mut objects, |request| request[2] = length).unwrap();
        objects[0][3]
    };
    let addresses = [7, 8, 9].map(|value| {
        let address = run(&[0x7a00_0003, 1 << 20 | 1 << 14, 0, value, 0, BATCH_END], 24);
        assert_eq!(client.first_dword(target), value);
        address
    });
    assert!(addresses[0] != addresses[2] && client.device.violations().is_empty());
    run(&[0x1100_0001, 0x7034, 0, BATCH_END], 16);
    run(&[0x7a00_0003, 1 << 20 | 1 << 14, 0, 0, 0, 0, BATCH_END], 24);
    let refusals = client.device.violations();
    assert!(refusals.iter().all(|violation| violation.check == Check::Parser), "{refusals:?}");
    assert!(refusals[0].detail.contains("0x7034") && refusals[1].detail.contains("length"));
}

#[test]
fn user_memory_must_be_aligned_and_mapped() {
    #[repr(align(4096))]
    struct Page([u32; 1024]);
    let (client, mut page) = (Client::new(|_| {}), Box::new(Page([0; 1024])));
    let run = |address: u64| {
        let handle = client.call(USERPTR, [address, 4096, 0])?[2] >> 32;
        client.submit(&mut [pinned(handle, TARGET), pinned(client.storing_batch(), 0x2000)], |_| {}).map(drop)
    };
    assert_eq!((run(address_of(&mut *page) + 4), run(4096)), (Err(EINVAL), Err(EFAULT)));
    assert_eq!((run(address_of(&mut *page)), page.0[0]), (Ok(()), 7));
}

#[test]
fn the_aperture_shows_a_tiled_object_in_rows() {
    let client = Client::new(|_| {});
    let handle = client.create();
    assert_eq!(client.call(SET_TILING, [handle | 2 << 32, 100]), Err(EINVAL));
    client.call(SET_TILING, [handle | 2 << 32, 128]).unwrap();
    // Byte 16 of row 1 is in the second column of a Y tile, which starts 32 rows of 16 bytes in.
    client.map(handle, 0)[(128 + 16) / 4] = 9;
    client.call(SET_DOMAIN, [handle | 1 << 32, 0]).unwrap();
    assert_eq!(client.map(handle, WRITE_BACK)[(512 + 16) / 4], 9);
}

#[test]
fn a_dma_buf_shares_an_object_and_outlives_its_handle() {
    let first = Client::new(|_| {});
    let second = Client { device: first.device.clone(), node: first.device.open() };
    let handle = first.create();
    first.map(handle, WRITE_BACK)[0] = 5;
    let descriptor = first.call(PRIME_EXPORT, [handle, 0]).unwrap()[1];
    first.call(GEM_CLOSE, [handle]).unwrap();
    assert_eq!(first.call(GEM_CLOSE, [handle]), Err(EINVAL));
    let imported = second.call(PRIME_IMPORT, [0, descriptor]).unwrap()[0];
    assert_eq!(second.call(PRIME_IMPORT, [0, descriptor]).unwrap()[0], imported);
    assert_eq!(second.first_dword(imported), 5);
    assert_eq!(second.call(PRIME_IMPORT, [0, 2]), Err(EINVAL));
}

#[test]
fn an_asynchronous_batch_completes_only_when_waited_for() {
    let client = Client::new(|config| config.asynchronous = true);
    let mut objects = client.storing_pair();
    // The batch first waits for the test to set the target's second dword, so that it cannot finish too soon.
    let gate = [0x0e00_c002, 1, TARGET as u32 + 4, 0, 0x1000_0002, TARGET as u32, 0, 7, BATCH_END];
    client.map(objects[1][0], WRITE_BACK)[..9].copy_from_slice(&gate);
    let (target, mut sync) = (objects[0][0], client.call(SYNC_CREATE, [0]).unwrap()[0]);
    let mut signal = sync | 2 << 32;
    let with_fences =
        |request: &mut [u64; 8]| request[3..6].copy_from_slice(&[1 << 32, address_of(&mut signal), 5 << 17]);
    let sync_file = (client.submit(&mut objects, with_fences).unwrap()[7] >> 32) as i32;
    // SAFETY: one `pollfd` is passed.
    let readable =
        || unsafe { libc::poll(&mut libc::pollfd { fd: sync_file, events: libc::POLLIN, revents: 0 }, 1, 0) };
    let mut wait_for_sync = |deadline| client.call(SYNC_WAIT, [address_of(&mut sync), deadline, 1, 0]).err();

    assert_ne!(client.call(BUSY, [target]).unwrap()[0] >> 32, 0);
    assert_eq!((client.call(WAIT, [target, 1000]).err(), wait_for_sync(0)), (Some(ETIME), Some(ETIME)));
    assert_eq!((client.first_dword(target), readable()), (0, 0));
    client.map(target, WRITE_BACK)[1] = 1;
    assert_eq!((wait_for_sync(i64::MAX as u64), client.call(WAIT, [target, 0]).err()), (None, None));
    assert_eq!((client.first_dword(target), readable()), (7, 1));
}

#[test]
fn an_object_that_is_not_listed_is_out_of_reach_and_hangs_the_batch() {
    let client = Client::new(|_| {});
    let mut objects = client.storing_pair();
    client.submit(&mut objects, |_| {}).unwrap();
    client.submit(&mut objects[1..], |_| {}).unwrap();
    let checks: Vec<Check> = client.device.violations().iter().map(|violation| violation.check).collect();
    assert_eq!((checks, client.hangs(0)), (vec![Check::Memory], 1));
}

#[test]
fn an_injected_hang_bans_a_context_that_is_not_recoverable() {
    let client = Client::with_fault("hang:1");
    let (mut objects, context) = (client.storing_pair(), client.call(CONTEXT_CREATE, [0]).unwrap()[0]);
    client.call(CONTEXT_SETPARAM, [context, 8, 0]).unwrap();
    client.submit(&mut objects, |request| request[6] = context).unwrap();
    assert_eq!((client.first_dword(objects[0][0]), client.hangs(context)), (0, 1));
    assert_eq!(client.submit(&mut objects, |request| request[6] = context), Err(EIO));
    client.submit(&mut objects, |_| {}).unwrap();
    assert_eq!((client.first_dword(objects[0][0]), client.device.violations()), (7, vec![]));
}

#[test]
fn the_third_hang_bans_a_context_unless_bans_are_off() {
    for (bans, fourth) in [(true, Err(EIO)), (false, Ok(()))] {
        let client = Client::new(|config| (config.bans, config.faults) = (bans, vec!["hang".parse().unwrap()]));
        let mut objects = client.storing_pair();
        let outcomes = [(); 4].map(|()| client.submit(&mut objects, |_| {}).map(drop));
        assert_eq!(outcomes, [Ok(()), Ok(()), Ok(()), fourth]);
    }
}

#[test]
fn injected_errors() {
    let creations = |client: Client| [(); 3].map(|()| client.call(CREATE, [1, 0]).err());
    assert_eq!(creations(Client::with_fault("enomem:2")), [None, Some(ENOMEM), None]);
    assert_eq!(creations(Client::with_fault("enomem:2+")), [None, Some(ENOMEM), Some(ENOMEM)]);
    let submissions = |client: Client| {
        let mut objects = client.storing_pair();
        [(); 3].map(|()| client.submit(&mut objects, |_| {}).err())
    };
    assert_eq!(submissions(Client::with_fault("eintr")), [Some(EINTR), None, Some(EINTR)]);
    assert_eq!(submissions(Client::with_fault("enomem-submit:1")), [Some(ENOMEM), None, None]);
    assert_eq!(submissions(Client::with_fault("lost:2")), [None, None, Some(ENODEV)]);
}
