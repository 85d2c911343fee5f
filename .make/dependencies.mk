# Finds the libraries, and installs Debian's or Ubuntu's packages for `make run` and `make test`.

REQUIRED_PACKAGES := libncurses-dev libunwind-dev libelf-dev libdw-dev zlib1g-dev libiberty-dev \
	liblzma-dev libzstd-dev libbsd-dev libpcre2-dev

# Without one, its feature says which package is missing.
OPTIONAL_PACKAGES := libtraceevent-dev libpfm4-dev libcapstone-dev libbpf-dev clang \
	libdebuginfod-dev libjansson-dev libcurl4-openssl-dev

HASH := \#
BUILD_PACKAGES := gcc libc6-dev pkg-config $(REQUIRED_PACKAGES) $(OPTIONAL_PACKAGES)
STATIC_PACKAGES := libbz2-dev ncurses-bin
TEST_PACKAGES := $(BUILD_PACKAGES) $(STATIC_PACKAGES) $(shell sed 's/$(HASH).*//' tests/packages.txt)
LINT_PACKAGES := clang-format clang-tidy flake8 mypy shellcheck mandoc

# Where install-packages puts a library's headers if installing them would remove other packages.
export UNPACKED := build/unpacked
UNPACKED_LIBS := $(wildcard $(UNPACKED)/usr/lib/*-linux-*)
ifneq ($(UNPACKED_LIBS),)
UNPACKED_CPPFLAGS := $(addprefix -isystem ,$(wildcard $(UNPACKED)/usr/include $(UNPACKED)/usr/include/*-linux-*))
UNPACKED_LDFLAGS := -L$(UNPACKED_LIBS)
PKG_CONFIG := env PKG_CONFIG_PATH=$(UNPACKED_LIBS)/pkgconfig:$(PKG_CONFIG_PATH) $(PKG_CONFIG)
endif

quote = '$(subst ','\'',$(1))'
FEATURES := $(BUILD)/features.mk

.PHONY: FORCE check-dependencies setup-build setup-static setup-test setup-lint

# `sudo make install` has other flags than the build had, and must not build again for that.
$(FEATURES): $(if $(filter-out install,$(or $(MAKECMDGOALS),all)),FORCE)
	@CC=$(call quote,$(CC)) CPPFLAGS=$(call quote,$(UNPACKED_CPPFLAGS) $(CPPFLAGS)) \
		LDFLAGS=$(call quote,$(UNPACKED_LDFLAGS) $(LDFLAGS)) WITHOUT='$(WITHOUT)' \
		PKG_CONFIG=$(call quote,$(PKG_CONFIG)) CLANG=$(call quote,$(CLANG)) .make/probe-features $@

# These goals compile nothing themselves: some install packages, and then call make again.
NO_COMPILER_GOALS := run test static bench fuzz fuzzers dist deb clean uninstall setup-% check-%
ifneq ($(filter-out $(NO_COMPILER_GOALS),$(or $(MAKECMDGOALS),all)),)
-include $(FEATURES)
endif

libraries = $(UNPACKED_LDFLAGS) $(OTHER_LIBRARIES) \
	$(shell $(PKG_CONFIG) --libs $(1) $(LIBRARY_MODULES)) -ldl -lm

check-dependencies:
ifneq ($(strip $(MISSING_PACKAGES)),)
	@echo "These packages are missing, or too old: $(MISSING_PACKAGES)" >&2
	@echo "Install them with: sudo apt-get install --no-remove $(MISSING_PACKAGES)" >&2
	@echo "or let 'make run' do it. The README has their names on other distributions." >&2
	@echo "What the compiler said is in $(FEATURES).log." >&2
	@exit 1
endif

setup-build:
	@.make/install-packages $(BUILD_PACKAGES)

setup-static:
	@.make/install-packages $(BUILD_PACKAGES) $(STATIC_PACKAGES)

setup-test:
	@.make/install-packages $(TEST_PACKAGES)

setup-lint:
	@.make/install-packages $(TEST_PACKAGES) $(LINT_PACKAGES)
