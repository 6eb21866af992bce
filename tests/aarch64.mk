# The library and its tests, built for AArch64 and run under qemu-user. The compiler stays this machine's own.

TESTS += test-aarch64-briefly
.PHONY: build-aarch64 test-aarch64 test-aarch64-briefly

ARM := aarch64-unknown-linux-gnu
ARM_ROOT := $(TARGET)/aarch64/root
ARM_OUT := $(TARGET)/aarch64/$(ARM)/debug
# `$(ARM_CARGO) COMMAND $(ARM_CRATES)`. rustup may have no library for the target. Debian has one, for its own rustc.
ARM_CARGO := RUSTC=/usr/bin/rustc CARGO_TARGET_DIR=$(TARGET)/aarch64 CARGO_BUILD_TARGET=$(ARM) \
    CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUSTFLAGS=--sysroot=$(ARM_ROOT)/usr \
    CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc cargo
ARM_CRATES := -p cruller -p cruller-tests
QEMU := qemu-aarch64
# A Raspberry Pi 4's processor with the largest pages, and a server's, which has LSE atomics, with Apple's pages.
ON_ARM := QEMU_LD_PREFIX=$(ARM_ROOT) CRULLER_TEST_EMULATOR=$(QEMU)
ON_OLD_ARM := $(ON_ARM) QEMU_CPU=cortex-a72 QEMU_PAGESIZE=65536
ON_NEW_ARM := $(ON_ARM) QEMU_CPU=neoverse-n1 QEMU_PAGESIZE=16384

# qemu looks for every file in this folder first, so it keeps only libraries.
$(ARM_ROOT)/ready:
	@$(NEED) mmdebstrap uidmap
	rm -rf $(@D) && mkdir -p $(@D)
	mmdebstrap --variant=extract --architectures=arm64 --include=libstd-rust-web-dev,ocl-icd-libopencl1,libgcc-s1 \
	    --format=tar $$(. /etc/os-release && echo $$VERSION_CODENAME) | tar -x -C $(@D) --wildcards './lib*' ./usr/lib
	touch $@

build-aarch64: build $(ARM_ROOT)/ready
	@$(NEED) rustc-web gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
	$(ARM_CARGO) build $(ARM_CRATES) --lib --bins --test e2e
	ln -sf $(OUT)/cruller-compiler $(ARM_OUT)

# qemu has a thread of its own, aborts when a forked child starts a thread, ignores RLIMIT_AS, and cannot start a program.
NOT_UNDER_QEMU := starts_no_thread guest::a_fork busy_at_a_fork address_space_limit processes_share_one_trace check_gives_1
# The soak counts threads and looks for the worker's keeper, and GDB would debug qemu.
NOT_UNDER_QEMU += soak:: gdb::
# These need x86-64: for PoCL, ThreadSanitizer, a simulated GPU or a stored binary's code.
NOT_UNDER_QEMU += another_driver thread_sanitizer each_device_of_a_context a_full_buffer_drops first_release_prints
ARM_E2E = CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER=$(QEMU) $(ARM_CARGO) test $(ARM_CRATES) --test e2e -- \
    $(addprefix --skip ,$(NOT_UNDER_QEMU))
ARM_PROGRAM_TESTS := program::binaries:: program::fitting::facts:: embedding:: other_architecture
ARM_LONG_TESTS := runtime:: builtins:: spirv foreign_formats:: debugging::check:: program::built_ins:: \
    program::kernels:: program::objects:: program::fitting::one_answer:: live_programs_share
ARM_SHORT_TESTS := runtime::arguments:: runtime::memory:: runtime::device_enqueue:: floating_point_mode
ARM_YARDSTICK = CC='aarch64-linux-gnu-gcc -idirafter /usr/include -L$(ARM_ROOT)/usr/lib/aarch64-linux-gnu' \
    $(YARDSTICK) --small --need 0 --only cold_build_all --emulator $(QEMU) --driver cruller=$(ARM_OUT)/libcruller.so

test-aarch64-briefly: build-aarch64 ## run the kernel files and a few other tests on an emulated AArch64
	$(ON_OLD_ARM) $(QEMU) $(ARM_OUT)/kernel-tests files --on cpu
	$(ON_NEW_ARM) $(ARM_E2E) $(ARM_PROGRAM_TESTS) $(ARM_SHORT_TESTS)

test-aarch64: test-aarch64-briefly test-packages $(VENV)/ready ## the same, with most end-to-end tests and the yardstick
	$(ON_NEW_ARM) $(QEMU) $(ARM_OUT)/kernel-tests files --on cpu:quick,cpu:thorough,cpu:lanes=1,cpu:lanes=16,cpu:no-opt
	$(ON_OLD_ARM) $(ARM_E2E) $(ARM_PROGRAM_TESTS) $(ARM_LONG_TESTS)
	set -e; for fit in auto always; do for cases in kernels everyday cliffs; do \
	    CRULLER_FIT=$$fit $(ON_NEW_ARM) $(ARM_YARDSTICK) --cases tests/bench/cases/$$cases; \
	done; done
