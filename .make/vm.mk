# make check-vm    both of these, in qemu; they take some minutes, so they are not part of CI
#
#   check-vm-arm64   cross-build, and run the stack tests on Debian's arm64 kernel
#   check-vm-amd64   run this build on Debian's stock x86-64 kernel: as a user with sudo, then at
#                    perf_event_paranoid 2 with Yama 1, then as root
#
# ARM64_TESTS and AMD64_TESTS are the arguments for pytest. The guests' packages are only unpacked,
# under VM: this machine's own packages and architectures are left as they are.

VM ?= build/vm
HEAP_TESTS := tests/e2e/test_heap.py::test_each_function_is_exact_when_every_byte_is_sampled \
	tests/e2e/test_heap.py::test_nothing_is_left_in_the_kernel_after_a_kill
ARM64_TESTS ?= tests/e2e/test_stacks.py tests/e2e/test_joins.py tests/e2e/test_no_tables.py \
	tests/e2e/test_python_events.py::test_a_commands_wait_with_any_back_end $(HEAP_TESTS) \
	tests/e2e/test_waits.py::test_reasons_and_locks_of_waits_that_begin_in_the_run
AMD64_TESTS ?= tests/e2e/test_waits.py::test_a_queue_of_waiters_leads_to_the_holder \
	tests/e2e/test_waits.py::test_reasons_and_locks_of_waits_that_begin_in_the_run \
	tests/e2e/test_waits.py::test_reasons_and_locks_of_waits_from_before_the_attach \
	tests/vm/test_stock_kernel.py $(HEAP_TESTS)

VM_PACKAGES := $(REQUIRED_PACKAGES) busybox gcc libc6-dev python3-pytest
VM_PACKAGES_arm64 := linux-image-cloud-arm64 libcmocka-dev openssl dash musl-tools \
	libopenblas0-pthread libbpf-dev
VM_PACKAGES_amd64 := linux-image-amd64 $(OPTIONAL_PACKAGES) make sudo util-linux coreutils \
	findutils grep sed dash libjemalloc2
VM_HOST_PACKAGES_arm64 := clang lld qemu-system-arm
VM_HOST_PACKAGES_amd64 := $(BUILD_PACKAGES) qemu-system-x86

$(VM)/%/root.cpio: .make/vm.mk .make/vm-root
	$(Q).make/install-packages cpio $(VM_HOST_PACKAGES_$*)
	$(Q).make/vm-root $(VM)/$* $* $(VM_PACKAGES) $(VM_PACKAGES_$*)

ARM64_ROOT := $(abspath $(VM))/arm64/root
ARM64_PKG_CONFIG := env PKG_CONFIG_SYSROOT_DIR=$(ARM64_ROOT) \
	PKG_CONFIG_LIBDIR=$(ARM64_ROOT)/usr/lib/aarch64-linux-gnu/pkgconfig:$(ARM64_ROOT)/usr/share/pkgconfig \
	pkg-config
ARM64_WITHOUT := libtraceevent libpfm capstone libdebuginfod jansson libcurl
ARM64_CPPFLAGS := --sysroot=$(ARM64_ROOT) -idirafter $(ARM64_ROOT)/usr/include/aarch64-linux-gnu
ARM64_PROGRAMS := stacktop bench/walk bench/hidden_tables unit/walker_test \
	unit/address_map_test unit/caller_cache_test

.PHONY: check-vm check-vm-arm64 check-vm-amd64
check-vm:
	$(Q)$(MAKE) --no-print-directory check-vm-amd64
	$(Q)$(MAKE) --no-print-directory check-vm-arm64

check-vm-arm64: $(VM)/arm64/root.cpio
	$(Q)$(MAKE) $(AGAIN) BUILD=$(VM)/arm64/build PKG_CONFIG='$(ARM64_PKG_CONFIG)' \
		WITHOUT="$(ARM64_WITHOUT)" CPPFLAGS='$(ARM64_CPPFLAGS)' \
		CC='clang --target=aarch64-linux-gnu --sysroot=$(ARM64_ROOT)' LDFLAGS=-fuse-ld=lld \
		UNPACKED=none $(ARM64_PROGRAMS:%=$(VM)/arm64/build/%)
	$(Q).make/vm-run $(VM)/arm64 arm64 $(VM)/arm64/build $(ARM64_TESTS)

check-vm-amd64: $(VM)/amd64/root.cpio
	$(if $(filter x86_64,$(shell uname -m)),,$(error $@ runs this machine's build, so it needs x86-64))
	$(Q)$(MAKE) $(AGAIN) $(BUILD)/stacktop $(BUILD)/demo
	$(Q).make/vm-run $(VM)/amd64 amd64 $(BUILD) $(AMD64_TESTS)
