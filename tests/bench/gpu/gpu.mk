# The NVIDIA device's tests and benchmarks, which need such a GPU. `make test` only compiles for one.

.PHONY: test-nvidia bench-nvidia

GPU_YARDSTICK = CRULLER_DEVICES=nvidia $(PYTHON) tests/yardstick/yardstick.py --device-type gpu \
    --driver cruller=$(OUT)/libcruller.so
NVIDIA_ICD ?= /etc/OpenCL/vendors/nvidia.icd

test-nvidia: build $(VENV)/ready ## run the tests that need an NVIDIA GPU
	cargo test $(CARGO_FLAGS) --test e2e nvidia:: -- --ignored
	$(OUT)/kernel-tests files --on nvidia,nvidia:no-opt
	$(GPU_YARDSTICK) --part kernels --rounds 1 --need 0
	cd tests/field-checks && CRULLER_DEVICES=nvidia $(ON_CRULLER) env -u CRULLER_CACHE_DIR $(PYTHON) -m pytest -q

bench-nvidia: build $(VENV)/ready ## time the NVIDIA device beside NVIDIA's own OpenCL driver
	@$(NEED) ocl-icd-opencl-dev
	$(GPU_YARDSTICK) --driver nvidia=$(NVIDIA_ICD) --cases tests/bench/gpu
	CRULLER_DEVICES=nvidia $(ON_CRULLER) $(PYTHON) tests/bench/gpu/transfers.py
	OCL_ICD_VENDORS=$(NVIDIA_ICD) $(PYTHON) tests/bench/gpu/transfers.py
