# The runtime's long checks.

.PHONY: soak valgrind

soak: build ## create, build, run and release from 8 threads for 10 minutes (SOAK_SECONDS)
	cargo test $(CARGO_FLAGS) --test e2e runtime::soak::for_long -- --ignored --nocapture

VALGRIND := valgrind --quiet --error-exitcode=9 --fair-sched=yes --leak-check=full --show-leak-kinds=definite \
    --errors-for-leak-kinds=definite --trace-children=yes --trace-children-skip=*cruller-compiler,*/python3,*/nm,*/true

# Valgrind has no floating-point modes, takes over signals, the heap and the address space, and distorts time.
# The last test loads PoCL, whose faults are not ours.
NOT_UNDER_VALGRIND := floating_point_mode keeps_its_signals soak idle_threads address_space_limit another_driver \
    runtimes:: no_thread_can_start

valgrind: build ## run the runtime's tests under valgrind
	@$(NEED) valgrind
	CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_RUNNER='$(VALGRIND)' cargo test $(CARGO_FLAGS) --test e2e runtime:: -- \
	    $(addprefix --skip ,$(NOT_UNDER_VALGRIND))
