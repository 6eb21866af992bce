# The kernel files and the differential test.

TESTS += test-kernels test-checks test-differential
TEST_PACKAGES += oclgrind clang-15 llvm-spirv-15 spirv-tools intel-opencl-icd
CPU_VARIANTS := cpu,cpu:quick,cpu:thorough,cpu:lanes=1,cpu:lanes=2,cpu:lanes=4,cpu:lanes=16,cpu:no-opt,cpu:sse2
.PHONY: test-kernels test-checks test-differential fuzz-differential

test-kernels: build ## run the kernel files on the CPU and on simulated GPUs
	$(OUT)/kernel-tests files --on $(CPU_VARIANTS),ivb,hsw,bdw,skl,icl,tgl
	$(OUT)/kernel-tests files --on cpu:from=clang,cpu:from=llvm-spirv,cpu:from=ocloc

test-checks: build test-packages ## check that faulty kernels are reported, as by Oclgrind, and correct ones are not
	$(OUT)/kernel-tests files --on cpu:check,cpu:check:from=llvm-spirv,oclgrind:check:no-opt tests/faults
	$(OUT)/kernel-tests files --on cpu:check

# The first target of each device and set of options judges the inexact results of the others.
DIFFERENTIAL_TARGETS := cpu:quick,cpu,cpu:thorough:regroup:threads=1,cpu:lanes=4:threads=3,cpu:no-opt,hsw,skl
test-differential: build test-packages
	$(OUT)/kernel-tests differential --on $(DIFFERENTIAL_TARGETS) --count 12 --save $(TARGET)/differences

# The seed is printed, so that a finding can be had again.
SEED ?= $(shell date +%s)
KERNELS ?= 500
MORE_TARGETS := cpu:regroup,cpu:lanes=1,cpu:lanes=2,cpu:lanes=16,cpu:lanes=32,cpu:sse2:quick,cpu:sse2,ivb,byt,tgl
fuzz-differential: build test-packages
	$(OUT)/kernel-tests differential --on $(DIFFERENTIAL_TARGETS),$(MORE_TARGETS) --seed $(SEED) --count $(KERNELS) \
	    --reduce 60 --save $(TARGET)/differences
