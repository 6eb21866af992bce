# The runtime's long checks.

.PHONY: soak valgrind

soak: build ## create, build, run and release from 8 threads for 10 minutes (SOAK_SECONDS)
	cargo test $(CARGO_FLAGS) --test e2e runtime::soak::for_long -- --ignored --nocapture

# Valgrind follows no child process, so tests that need one of their own run there unchecked.
VALGRIND := valgrind --quiet --error-exitcode=9 --fair-sched=yes --leak-check=full --show-leak-kinds=definite \
    --errors-for-leak-kinds=definite

valgrind: build ## run the runtime's tests under valgrind
	@$(NEED) valgrind
	CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_RUNNER='$(VALGRIND)' cargo test $(CARGO_FLAGS) --test e2e runtime:: -- \
	    --skip soak
