# Benchmarks of the CPU device beside other drivers. Run them on an otherwise idle machine.

TESTS += test-bench-cases
.PHONY: bench bench-checks bench-growth bench-scaling test-bench-cases

PEERS ?= $(TARGET)/peers
# `$(BENCH) MODULE` runs a module of this folder.
BENCH = PYTHONPATH=tests/bench $(PYTHON) -m
YARDSTICK = $(PYTHON) tests/bench/yardstick.py
SUBJECT = --driver cruller=$(OUT)/libcruller.so

# What a part needs.
PACKAGES_applications := ffmpeg darktable python3-opencv
PACKAGES_clpeak := clpeak
PACKAGES_clblast := libclblast1
PACKAGES_hashcat := hashcat
PART_PACKAGES = $(foreach part,$(or $(PARTS),applications clpeak clblast hashcat),$(PACKAGES_$(part)))

bench: build $(VENV)/ready ## time Cruller beside PoCL and Intel's CPU runtime; PARTS= picks some parts
	@$(NEED) ocl-icd-opencl-dev pocl-opencl-icd $(PART_PACKAGES)
	$(BENCH) bench $(SUBJECT) --peers $(PEERS) --results $(TARGET)/bench --parts $(PARTS)

bench-checks: build $(VENV)/ready ## time checked kernels beside Oclgrind, and look for false reports in them and in applications
	@$(NEED) oclgrind ffmpeg python3-opencv
	$(BENCH) checks kernels $(SUBJECT)
	PYTHONPATH=tests/bench /usr/bin/python3 -B -m checks applications $(SUBJECT)

bench-growth: ## show how build time grows with a program's size
	$(MAKE) bench PARTS=builds

bench-scaling: build $(VENV)/ready ## time compute-bound kernels on 1, 2, 4 and more threads, beside PoCL
	@$(NEED) pocl-opencl-icd
	$(BENCH) scaling $(SUBJECT) pocl=/etc/OpenCL/vendors/pocl.icd

# Launches this small never earn fitted code, so the second run asks for it.
test-bench-cases: build test-packages $(VENV)/ready ## check the benchmarks' results at small sizes
	$(YARDSTICK) --small --need 0 --part latency $(SUBJECT)
	$(BENCH) features.measure --small $(SUBJECT)
	set -e; for fit in auto always; do for cases in kernels everyday cliffs numerical assorted untuned; do \
	    CRULLER_FIT=$$fit $(YARDSTICK) --small --need 0 --part kernels --cases tests/bench/cases/$$cases $(SUBJECT); \
	done; done
