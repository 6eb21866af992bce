# The field checks. Each has a cache folder of its own.

TEST_PACKAGES += gcc gdb libgc1 libgomp1 spirv-tools
FIELD_CHECKS = env -u CRULLER_CACHE_DIR PATH="$(OUT):$$PATH" OCL_ICD_VENDORS=$(OUT)/libcruller.so $(PYTHON) -m pytest -q tests/field-checks
# What is worth running again on another device.
DEVICE_CHECKS = $(FIELD_CHECKS) -m "not host"

.PHONY: test-field test-field-gen test-growth

test-field test-field-gen test-growth: build test-packages $(VENV)/ready

test-field: ## run the field checks on the CPU
	$(FIELD_CHECKS) --all-features -m "not timed$(if $(filter 0,$(shell id -u)),, and not needs_root)"

test-field-gen: ## run the field checks on a simulated Skylake and Tiger Lake
	CRULLER_DEVICES=gen $(OUT)/gensim --errata --device skl -- $(DEVICE_CHECKS)
	CRULLER_DEVICES=gen $(OUT)/gensim --errata --device tgl -- $(DEVICE_CHECKS)

test-growth: ## check that the runtime's costs grow in proportion to the work
	$(FIELD_CHECKS) -m timed
