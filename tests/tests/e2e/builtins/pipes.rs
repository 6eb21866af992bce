//! Packets of each alignment, and pipes that run full and empty.

use std::ptr::null;

use cruller_tests::{Cl, Memory, create, raw::*};

use super::in_quick_and_fitted_code;

const PACKETS: usize = 20;

fn pipe(cl: &Cl, packet_size: usize, packets: usize) -> Memory {
    // SAFETY: the context is live, and there are no properties.
    Memory(unsafe { create!(clCreatePipe(cl.context, 0, packet_size as u32, packets as u32, null())) }.unwrap())
}

#[test]
fn packets_of_any_alignment_arrive_whole() {
    in_quick_and_fitted_code(|| {
        // The packets are copied as their own type, so that the pipe's view of them must alias that.
        let source = "typedef struct { T parts[3]; } Packet;
            kernel void put(global const Packet *in, write_only pipe Packet packets) {
                Packet packet = in[get_global_id(0)];
                write_pipe(packets, &packet);
            }
            kernel void get(global Packet *out, read_only pipe Packet packets) {
                Packet packet = {0};
                read_pipe(packets, &packet);
                for (int part = 0; part < 3; part++)
                    out[get_global_id(0)].parts[part] = packet.parts[part];
            }";
        let cl = Cl::new();
        for (part, part_size) in [("char", 1), ("short", 2), ("int", 4), ("long", 8), ("short8", 16)] {
            let (size, program) = (3 * part_size, cl.build(source, &format!("-cl-std=CL3.0 -DT={part}")));
            let sent: Vec<u8> = (0..251).cycle().take(PACKETS * size).collect();
            let (pipe, out) = (pipe(&cl, size, PACKETS), cl.buffer(&vec![0u8; sent.len()]));
            cl.run(&program.kernel("put"), &[&cl.buffer(&sent), &pipe], &[PACKETS], &[]);
            cl.run(&program.kernel("get"), &[&out, &pipe], &[PACKETS], &[]);
            let received = cl.read::<u8>(&out);
            let [sent, received] = [&sent, &received].map(|bytes| {
                let mut packets = Vec::from_iter(bytes.chunks(size));
                packets.sort();
                packets
            });
            assert_eq!(received, sent, "{part}");
        }
    });
}

#[test]
fn contending_work_items_move_exactly_what_fits() {
    in_quick_and_fitted_code(|| {
        let source = "kernel void put(global int *count, write_only pipe int packets) {
                int packet = 1;
                if (write_pipe(packets, &packet) == 0)
                    atomic_inc(count);
            }
            kernel void get(global int *count, read_only pipe int packets) {
                int packet;
                if (read_pipe(packets, &packet) == 0)
                    atomic_add(count, packet);
            }";
        const CAPACITY: usize = 5000;
        let cl = Cl::new();
        let (program, pipe) = (cl.build(source, "-cl-std=CL3.0"), pipe(&cl, 4, CAPACITY));
        let moved = |kernel: &str, attempts: usize| {
            let count = cl.buffer(&[0u32]);
            cl.run(&program.kernel(kernel), &[&count, &pipe], &[attempts], &[]);
            cl.read::<u32>(&count)[0] as usize
        };
        // The positions go round several times.
        for _ in 0..3 {
            assert_eq!([moved("put", 3 * CAPACITY), moved("get", 1000)], [CAPACITY, 1000]);
            assert_eq!([moved("put", 3 * CAPACITY), moved("get", 3 * CAPACITY)], [1000, CAPACITY]);
        }
    });
}
