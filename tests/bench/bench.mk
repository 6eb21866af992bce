# Benchmarks of the CPU device beside other drivers. Run them on an otherwise idle machine.

.PHONY: bench bench-growth bench-scaling

PEERS ?= $(TARGET)/peers
bench: build $(VENV)/ready ## time Cruller beside PoCL and Intel's CPU runtime; PARTS= picks some parts
	@$(NEED) ocl-icd-opencl-dev pocl-opencl-icd clpeak libclblast1 hashcat
	$(PYTHON) tests/bench/bench.py --library $(OUT)/libcruller.so --peers $(PEERS) --results $(TARGET)/bench $(PARTS)

bench-growth: build $(VENV)/ready ## show how build time grows with a program's size
	$(PYTHON) tests/bench/build_growth.py $(OUT)/cruller-compiler

bench-scaling: build $(VENV)/ready ## time compute-bound kernels on 1, 2, 4 and more threads, beside PoCL
	@$(NEED) pocl-opencl-icd
	$(PYTHON) tests/bench/scaling.py cruller=$(OUT)/libcruller.so pocl=/etc/OpenCL/vendors/pocl.icd

TESTS += test-bench-cases
.PHONY: test-bench-cases
test-bench-cases: build $(VENV)/ready
	$(PYTHON) tests/yardstick/yardstick.py --small --need 0 --part kernels --cases tests/bench/applications \
	    --driver cruller=$(OUT)/libcruller.so
