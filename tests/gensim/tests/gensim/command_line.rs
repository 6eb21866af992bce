//! The `gensim` command and its preload library, under programs that know nothing of them.

use std::process::{Command, Output};

/// Opens the node, and submits a batch that holds its first argument and then ends.
const SUBMIT: &str = "
import ctypes, fcntl, mmap, os, struct, sys
node = os.dup(os.open('/dev/dri/renderD128', os.O_RDWR))
def call(number, *qwords):
    request = 3 << 30 | 8 * len(qwords) << 16 | ord('d') << 8 | number
    return struct.unpack(f'{len(qwords)}Q', fcntl.ioctl(node, request, struct.pack(f'{len(qwords)}Q', *qwords)))
handle = call(0x5B, 4096, 0)[1]
offset = call(0x64, handle, 0, 2, 0)[1]
libc = ctypes.CDLL(None)
libc.mmap.restype = ctypes.c_void_p
batch = libc.mmap(None, 4096, mmap.PROT_WRITE, mmap.MAP_SHARED, node, ctypes.c_long(offset))
ctypes.memmove(batch, struct.pack('2I', int(sys.argv[1], 0), 0x05000000), 8)
objects = (ctypes.c_uint64 * 7)(handle, 0, 0, 0x4000, 0x10)
call(0x69, ctypes.addressof(objects), 1, 0, 0, 0, 0, 0, 0)
";

fn gensim(arguments: &[&str]) -> (Option<i32>, String, String) {
    let Output { status, stdout, stderr } =
        Command::new(env!("CARGO_BIN_EXE_gensim")).args(arguments).output().unwrap();
    (status.code(), String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap())
}

#[test]
fn the_simulated_node_is_the_only_one() {
    let (status, listing, errors) = gensim(&["--", "ls", "/dev/dri"]);
    assert_eq!((status, listing.as_str()), (Some(0), "by-path\nrenderD128\n"), "{errors}");
}

#[test]
fn the_trace_decodes_a_batch() {
    let (status, _, trace) = gensim(&["--trace", "--", "python3", "-c", SUBMIT, "0x69040302"]);
    assert_eq!(status, Some(0), "{trace}");
    assert!(trace.contains("PIPELINE_SELECT at 0x4000: 69040302"), "{trace}");
}

#[test]
fn the_exit_status_is_the_commands_unless_a_rule_was_broken() {
    assert_eq!(gensim(&["--", "sh", "-c", "exit 3"]).0, Some(3));
    let (status, _, errors) = gensim(&["--", "python3", "-c", SUBMIT, "0x7b000000"]);
    assert_eq!(status, Some(70), "{errors}");
    assert!(errors.contains("unknown violation: command 0x7b000000"), "{errors}");
}

#[test]
fn bad_arguments_are_explained() {
    for (arguments, status, words) in [
        (["--device", "snb", "true"], 2, "choose from ivb, byt, hsw, bdw, skl, kbl, bxt, icl, tgl, adl"),
        (["--fault", "hang:0", "true"], 2, "counted from 1"),
        (["--allow", "memory", "true"], 2, "choose from operand"),
        (["--stats", "/absent/file", "true"], 125, "/absent/file: No such file"),
        (["--", "/absent/program", "argument"], 125, "/absent/program: No such file"),
    ] {
        let (actual, _, errors) = gensim(&arguments);
        assert!(actual == Some(status) && errors.contains(words), "{arguments:?}: {actual:?}, {errors}");
    }
}
