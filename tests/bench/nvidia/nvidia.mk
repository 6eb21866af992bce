# The NVIDIA device's tests and benchmarks, which need such a GPU. `make test` has a mock, and NVIDIA's assembler.

.PHONY: ptxas test-nvidia bench-nvidia

GPU_YARDSTICK = CRULLER_DEVICES=nvidia $(YARDSTICK) --device-type gpu \
    --driver cruller=$(OUT)/libcruller.so
NVIDIA_ICD ?= /etc/OpenCL/vendors/nvidia.icd

NVCC_VERSION := 13.5.37
NVCC_INSTALLED := $(TARGET)/nvcc/nvidia_cuda_nvcc-$(NVCC_VERSION).dist-info

test-cargo: ptxas
ptxas: $(NVCC_INSTALLED) ## install NVIDIA's assembler, which judges our PTX in the tests

# Without the rest of the toolkit, which the package would bring.
$(NVCC_INSTALLED): | $(VENV)/ready
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --no-deps --upgrade --target $(@D) \
	    nvidia-cuda-nvcc==$(NVCC_VERSION)

test-nvidia: build $(VENV)/ready ## run the tests that need an NVIDIA GPU
	cargo test $(CARGO_FLAGS) --test e2e nvidia:: -- --ignored
	$(OUT)/kernel-tests files --on nvidia,nvidia:lanes=4,nvidia:no-opt
	$(GPU_YARDSTICK) --part kernels --rounds 1 --need 0
	CRULLER_DEVICES=nvidia $(DEVICE_CHECKS)

bench-nvidia: build $(VENV)/ready ## time the NVIDIA device beside NVIDIA's own OpenCL driver
	@$(NEED) ocl-icd-opencl-dev python3-opencv
	$(BENCH) nvidia.kernels $(SUBJECT) nvidia=$(NVIDIA_ICD)
	$(GPU_YARDSTICK) --driver nvidia=$(NVIDIA_ICD) --part latency
	PYTHONPATH=tests/bench /usr/bin/python3 -B -m nvidia.opencv $(SUBJECT) nvidia=$(NVIDIA_ICD)
	CRULLER_DEVICES=nvidia $(ON_CRULLER) $(BENCH) nvidia.transfers
	OCL_ICD_VENDORS=$(NVIDIA_ICD) $(BENCH) nvidia.transfers
