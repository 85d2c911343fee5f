# Finds the libraries, and installs Debian's or Ubuntu's packages for `make run` and `make test`.

# header:package
REQUIRED := ncurses.h:libncurses-dev libunwind.h:libunwind-dev libelf.h:libelf-dev \
	elfutils/libdw.h:libdw-dev zlib.h:zlib1g-dev libiberty/demangle.h:libiberty-dev \
	lzma.h:liblzma-dev zstd.h:libzstd-dev bsd/sys/tree.h:libbsd-dev

# name:macro:header:package. Without one, its feature says which package is missing.
OPTIONAL := \
	libtraceevent:HAVE_LIBTRACEEVENT:traceevent/event-parse.h:libtraceevent-dev \
	libpfm:HAVE_LIBPFM:perfmon/pfmlib.h:libpfm4-dev \
	capstone:HAVE_CAPSTONE:capstone/capstone.h:libcapstone-dev \
	libbpf:HAVE_LIBBPF:bpf/bpf.h:libbpf-dev \
	libdebuginfod:HAVE_LIBDEBUGINFOD:elfutils/debuginfod.h:libdebuginfod-dev

field = $(word $(1),$(subst :, ,$(2)))
HASH := \#
has_header = $(shell echo '$(HASH)include <$(1)>' | $(CC) $(CPPFLAGS) -E -x c - >/dev/null 2>&1 && echo y)

WANTED := $(if $(filter all,$(WITHOUT)),,$(filter-out $(addsuffix :%,$(WITHOUT)),$(OPTIONAL)))
FOUND := $(foreach entry,$(WANTED),$(if $(call has_header,$(call field,3,$(entry))),$(entry)))
MISSING = $(strip $(if $(shell command -v $(firstword $(CC))),,gcc libc6-dev) \
	$(if $(shell command -v $(PKG_CONFIG)),,pkg-config) \
	$(foreach entry,$(REQUIRED),$(if $(call has_header,$(call field,1,$(entry))),,$(call field,2,$(entry)))))

LIBRARY_CPPFLAGS := -DNCURSES_WIDECHAR=1 $(foreach entry,$(FOUND),-D$(call field,2,$(entry)))
SCREEN_LIBS = $(shell $(PKG_CONFIG) --libs ncursesw)
CORE_LIBS = $(shell $(PKG_CONFIG) --libs libdw libelf libunwind-generic zlib liblzma libzstd) \
	-liberty -ldl -lm $(foreach entry,$(FOUND),-l$(patsubst lib%,%,$(call field,1,$(entry))))

BUILD_PACKAGES := gcc libc6-dev pkg-config \
	$(foreach entry,$(REQUIRED),$(call field,2,$(entry))) \
	$(foreach entry,$(OPTIONAL),$(call field,4,$(entry)))

TEST_PACKAGES := $(BUILD_PACKAGES) $(shell sed 's/$(HASH).*//' tests/packages.txt)
LINT_PACKAGES := clang-format clang-tidy flake8 mypy shellcheck mandoc

.PHONY: check-dependencies setup-build setup-test setup-lint
check-dependencies:
	@missing='$(MISSING)'; [ -z "$$missing" ] || { \
		echo "These packages are missing: $$missing"; \
		echo "Install them with: sudo apt-get install $$missing"; \
		echo "or let 'make run' do it. The README has their names on Fedora and Arch."; \
		exit 1; } >&2

setup-build:
	@.make/install-packages $(BUILD_PACKAGES)

setup-test:
	@.make/install-packages $(TEST_PACKAGES)

setup-lint:
	@.make/install-packages $(TEST_PACKAGES) $(LINT_PACKAGES)
