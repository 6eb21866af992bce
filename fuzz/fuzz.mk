# The core on its own: its properties, briefly and under the fuzzer, and its build for another architecture.

TESTS += test-properties
FUZZ_TARGETS := $(basename $(notdir $(wildcard fuzz/fuzz_targets/*.rs)))
FUZZ_SECONDS ?= 300
FUZZ := $(TARGET)/fuzz
FUZZERS := $(FUZZ)/x86_64-unknown-linux-gnu/release
WASM := wasm32-unknown-unknown
.PHONY: test-properties fuzz fuzzers fuzz-foreign_binaries $(FUZZ_TARGETS:%=fuzz-%) wasm

test-properties: toolchain
	cargo test --manifest-path fuzz/Cargo.toml --target-dir $(FUZZ) --no-default-features --lib

fuzz: $(FUZZ_TARGETS:%=fuzz-%) fuzz-differential ## run each fuzzer for FUZZ_SECONDS, then the long differential test

# A sanitizer needs nightly Rust, and the code under test is safe.
fuzzers: export PATH := $(PATH):$(FUZZ)/bin
fuzzers: toolchain
	@command -v cargo-fuzz >/dev/null || cargo install --debug --locked --root $(FUZZ) cargo-fuzz
	cargo fuzz build --sanitizer none --debug-assertions --target-dir $(FUZZ)

FUZZ_READERS := $(addprefix fuzz-,$(filter read_%,$(FUZZ_TARGETS)))
fuzz-foreign_binaries: $(FUZZ_READERS)
$(FUZZ_READERS): FUZZ_INPUTS := tests/binaries
fuzz-options: FUZZ_INPUTS := -dict=fuzz/options.dict
$(FUZZ_TARGETS:%=fuzz-%): fuzz-%: fuzzers
	mkdir -p $(FUZZ)/corpus/$*
	$(FUZZERS)/$* -max_total_time=$(FUZZ_SECONDS) -timeout=5 -verbosity=0 -print_funcs=0 -print_final_stats=1 \
	    -artifact_prefix=$(FUZZ)/$*- $(FUZZ)/corpus/$* $(FUZZ_INPUTS)

wasm: toolchain ## build the core for WebAssembly, which is neither x86 nor 64-bit
	@if [ -d "$$(rustc --print target-libdir --target $(WASM))" ]; then :; \
	elif command -v micromamba >/dev/null; then \
	    [ -d $(TARGET)/wasm/rust ] || micromamba create -qy -p $(TARGET)/wasm/rust -c conda-forge rust rust-std-$(WASM); \
	elif command -v rustup >/dev/null; then rustup target add $(WASM); \
	else echo "Rust's library for $(WASM) is needed: install rustup or micromamba" >&2; exit 1; fi
	PATH=$(TARGET)/wasm/rust/bin:$$PATH cargo build -p cruller-core --target $(WASM) --target-dir $(TARGET)/wasm
