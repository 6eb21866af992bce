# The Gen back end: the yardstick on each generation, and its code beside Intel's and Beignet's.

TESTS += test-gen-yardstick
TEST_PACKAGES += libigc-tools binutils
.PHONY: test-gen-yardstick gen-apps bench-gen bench-gen-counts

# Gen7, Gen11 and Gen12 have no doubles.
YARDSTICK_CASES := $(shell grep -oP "^def \K\w+(?=.rng: Rng, small)" tests/bench/cases/kernels/cases.py)
WITHOUT_FP64 := --only $(shell echo $(filter-out %_fp64,$(YARDSTICK_CASES)) | tr ' ' ,)
ON_GEN = CRULLER_DEVICES=gen $(OUT)/gensim --device $(1) -- $(YARDSTICK) --small --need 0 \
    --part kernels --device-type gpu --driver cruller=$(OUT)/libcruller.so

test-gen-yardstick: build $(VENV)/ready ## check the yardstick's kernels on each simulated generation
	$(call ON_GEN,byt) $(WITHOUT_FP64)
	$(call ON_GEN,hsw) $(WITHOUT_FP64)
	$(call ON_GEN,bdw)
	$(call ON_GEN,skl)
	$(call ON_GEN,icl) $(WITHOUT_FP64)
	$(call ON_GEN,tgl) $(WITHOUT_FP64)

gen-apps: build ## run FFmpeg and darktable on simulated GPUs, and compare their pictures with the CPU's
	@$(NEED) $(PACKAGES_applications) libva-dev libdrm-dev
	PYTHONPATH=tests/bench /usr/bin/python3 -B -m gen.applications $(OUT)

COMPILERS = PYTHONPATH=tests/bench:tests/gensim $(PYTHON) -m gen.compilers $(OUT) $(TARGET)/beignet
bench-gen: build $(VENV)/ready ## count Gen instructions and messages beside Intel's driver and Beignet
	@$(NEED) intel-opencl-icd
	$(COMPILERS) --device skl --time
	$(COMPILERS) --device tgl
	$(COMPILERS) --device hsw

# A folder of their own, since OpenVINO's requirements would put an older numpy in the other tools' environment.
NETWORK_PACKAGES := $(TARGET)/network-packages
$(NETWORK_PACKAGES)/ready: | $(VENV)/ready
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --no-deps --upgrade --target $(@D) \
	    openvino==2025.3.0 opencv-python-headless==4.10.0.84
	touch $@

bench-gen-counts: build $(NETWORK_PACKAGES)/ready ## the same for other kinds of kernel and for neural networks, beside Intel's driver
	@$(NEED) intel-opencl-icd
	$(BENCH) gen.counts $(OUT) --packages $(NETWORK_PACKAGES)
