# `make help` lists the targets. Each area keeps its rules in a .mk file beside its code.

PROFILE ?= release
CARGO_TARGET_DIR ?= target
TARGET := $(abspath $(CARGO_TARGET_DIR))
OUT := $(TARGET)/$(if $(filter dev,$(PROFILE)),debug,$(PROFILE))
CARGO_FLAGS := --profile $(PROFILE) --workspace
# Put before a command, this runs it on the driver in this checkout.
ON_CRULLER := OCL_ICD_VENDORS=$(OUT)/libcruller.so CRULLER_CACHE_DIR=off
# `$(NEED) PACKAGE...` installs those Debian packages that are missing.
NEED := .ci/need-packages
VENV := $(TARGET)/venv
PYTHON := $(VENV)/bin/python -B
# The recipe of a file `ready` in a Python environment, whose prerequisite lists the packages.
define MAKE_VENV
	@$(NEED) python3-venv
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check -r $<
	touch $@
endef
# Where conda-forge's LLVM goes, if the system has none.
OWN_LLVM := $(TARGET)/llvm
export PATH := $(OWN_LLVM)/tools:$(PATH)

# The .mk files add to these lists.
BUILD_PACKAGES := g++ ocl-icd-libopencl1
TEST_PACKAGES := ocl-icd-opencl-dev pocl-opencl-icd clinfo gdb
TESTS := run test-cargo test-field

.DEFAULT_GOAL := build
# The suites time out when they compete for cores, and only one apt can run.
.NOTPARALLEL:
.PHONY: help toolchain build run test test-packages test-cargo piglit lint clean

include $(sort $(wildcard */*.mk */*/*.mk tests/*/*/*.mk))

help: ## list the targets
	@grep -hE '^[a-z0-9-]+:.*## ' $(MAKEFILE_LIST) | sed 's/:.*## /\t/' | sort | expand -t 20

toolchain:
	@.ci/need-rust
	@$(NEED) $(BUILD_PACKAGES)
	@.ci/need-llvm $(OWN_LLVM)

# With the examples, cargo picks the same features as for the tests, so nothing is built twice.
build: toolchain ## build the driver, the compiler and the tools
	cargo build $(CARGO_FLAGS) --lib --bins --examples

run: build ## build, then render a picture on the CPU and on a simulated Skylake GPU
	@echo; $(OUT)/examples/picture $(TARGET)/cruller.png
	@echo; CRULLER_DEVICES=gen $(OUT)/gensim --device skl -- $(OUT)/examples/picture $(TARGET)/cruller-skl.png \
	    $(TARGET)/cruller.png

test: $(TESTS) ## run the tests

test-packages:
	@$(NEED) $(TEST_PACKAGES)

test-cargo: build test-packages
	cargo test $(CARGO_FLAGS) --no-fail-fast

piglit: build ## run piglit's OpenCL tests
	@$(NEED) piglit
	$(ON_CRULLER) tests/tools/piglit-tally --need 695

lint: toolchain $(VENV)/ready ## check formatting, clippy, ruff and mypy
	@.ci/need-rust --with-linters
	set -e; for manifest in $(wildcard Cargo.toml fuzz/Cargo.toml tests/freestanding/Cargo.toml); do \
	    cargo fmt --manifest-path $$manifest --all --check; \
	    cargo clippy --manifest-path $$manifest --target-dir $(TARGET) --workspace --all-targets -- -D warnings; \
	done
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/ruff check
	$(VENV)/bin/mypy

$(VENV)/ready: tests/requirements.txt
	$(MAKE_VENV)

clean: ## remove everything that was built
	rm -rf $(TARGET)
