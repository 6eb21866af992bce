# Intel's own drivers, unmodified, on the simulator.

.PHONY: test-gensim gensim-yardstick gensim-piglit gensim-beignet gensim-speed

TESTS += test-gensim
TEST_PACKAGES += libigc-tools intel-opencl-icd libva-dev libdrm-dev

INTEL_ICD := /etc/OpenCL/vendors/intel.icd
# Intel's compiler is slow, and its driver keeps the results in this folder if it exists.
INTEL_CACHE := $(TARGET)/intel-cache
ON_GENSIM = cl_cache_dir=$(INTEL_CACHE) $(OUT)/gensim --device $(1) --
# Gen11 and Gen12LP have no doubles.
CASES_WITHOUT_FP64 := $(TARGET)/cases-without-fp64
INTEL_YARDSTICK_NEEDS := build test-packages $(VENV)/ready $(CASES_WITHOUT_FP64) | $(INTEL_CACHE)

define INTEL_YARDSTICK
	$(call ON_GENSIM,$(1)) $(YARDSTICK) --small --device-type gpu --need 0 \
	    --timeout 600 --driver intel=$(INTEL_ICD) $(if $(filter icl tgl adl,$(1)),--cases $(CASES_WITHOUT_FP64))

endef

$(INTEL_CACHE):
	mkdir -p $@

$(CASES_WITHOUT_FP64): $(wildcard tests/bench/cases/kernels/*)
	rm -rf $@
	cp -r tests/bench/cases/kernels $@
	echo 'CASES.remove(orbit_fp64)' >> $@/cases.py

test-gensim: $(INTEL_YARDSTICK_NEEDS)
	$(foreach device,skl tgl,$(call INTEL_YARDSTICK,$(device)))

gensim-yardstick: $(INTEL_YARDSTICK_NEEDS) ## run Intel's driver on every simulated GPU
	$(foreach device,bdw skl kbl bxt icl tgl adl,$(call INTEL_YARDSTICK,$(device)))

gensim-piglit: build test-packages | $(INTEL_CACHE) ## run piglit's kernels with Intel's driver on a simulated Skylake
	@$(NEED) piglit
	OCL_ICD_VENDORS=$(INTEL_ICD) $(call ON_GENSIM,skl) tests/tools/piglit-tally --match program@execute --timeout 600 \
	    --need-percent 95

gensim-beignet: build ## run Debian 11's Beignet and its tests on each simulated GPU from Ivy Bridge to Skylake
	@$(NEED) libdrm-intel1 libx11-6 libxext6 libxfixes3 libtinfo6
	tests/gensim/beignet.py $(OUT)/gensim $(TARGET)/beignet

gensim-speed: toolchain test-packages ## measure how fast the simulator executes instructions
	cargo bench --profile $(PROFILE) -p gensim --bench speed
