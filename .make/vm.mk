# make check-vm    cross-build for aarch64, and run the stack tests on Debian's arm64 kernel in qemu
#
# It takes some minutes, so it is not part of CI. VM_TESTS is what pytest is given. The arm64
# packages are only unpacked, under VM: this machine's own architectures are left as they are.

VM ?= build/vm
VM_TESTS ?= tests/e2e/test_stacks.py tests/e2e/test_joins.py
VM_UNITS := walker_test address_map_test lineage_test
VM_HOST_PACKAGES := clang lld cpio qemu-system-arm
VM_PACKAGES := $(REQUIRED_PACKAGES) libcmocka-dev \
	linux-image-cloud-arm64 busybox gcc libc6-dev openssl python3-pytest

VM_ROOT := $(abspath $(VM))/root
VM_CC := clang --target=aarch64-linux-gnu --sysroot=$(VM_ROOT)
VM_PKG_CONFIG := PKG_CONFIG_LIBDIR=$(VM_ROOT)/usr/lib/aarch64-linux-gnu/pkgconfig:$(VM_ROOT)/usr/share/pkgconfig

$(VM)/root.cpio:
	$(Q).make/install-packages $(VM_HOST_PACKAGES)
	$(Q).make/vm-root $(VM) $(VM_PACKAGES)

.PHONY: check-vm
check-vm: $(VM)/root.cpio
	$(Q)$(VM_PKG_CONFIG) $(MAKE) $(AGAIN) BUILD=$(VM)/build CC='$(VM_CC)' LDFLAGS=-fuse-ld=lld \
		WITHOUT=all $(addprefix $(VM)/build/,stacktop bench/walk $(VM_UNITS:%=unit/%))
	$(Q).make/vm-run $(VM) $(VM_TESTS)
