# make            build build/stacktop; installs nothing
# make run        install what is missing, build, and watch a small workload
# make test       install what is missing, build, and run the tests
# make check-slow run the tests that are too slow for make test
# make check-asan run all of make test under ASan and UBSan
# make check-runtimes
#                 test every supported Python, Java, Node, Go and OCaml, from conda-forge
# make static     build build/stacktop-static, which needs no library
# make bench      measure stacktop beside perf
# make install    honours PREFIX and DESTDIR
#
# V=1 shows commands. SANITIZE=address,undefined or SANITIZE=thread builds with sanitizers, and
# WITHOUT="capstone libbpf" or WITHOUT=all leaves optional libraries out: give each its own BUILD.

VERSION := 0.1.0
PREFIX ?= /usr/local
BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
CLANG ?= clang
PYTHON ?= /usr/bin/python3

Q := $(if $(filter 1,$(V)),,@)
say = $(if $(Q),@printf '  %-5s %s\n' '$(1)' '$(2)')

.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all run test check-slow check-asan test-programs install uninstall clean print-flags
all: $(BUILD)/stacktop

include .make/dependencies.mk

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wundef -Wvla -Wwrite-strings -Wpointer-arith \
	-Wstrict-prototypes -Wmissing-prototypes -Wold-style-definition -Wimplicit-fallthrough \
	-Wno-missing-field-initializers $(if $(WERROR),-Werror)
SANITIZERS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all \
	-fno-omit-frame-pointer)
BPF_FOLDER := $(BUILD)/obj/core/bpf
ALL_CPPFLAGS := -I. -D_GNU_SOURCE -DSTACKTOP_VERSION='"$(VERSION)"' $(UNPACKED_CPPFLAGS) \
	-DBPF_FOLDER='"$(BPF_FOLDER)"' $(CPPFLAGS) $(LIBRARY_CPPFLAGS)
ALL_CFLAGS := -std=gnu11 -pthread $(WARNINGS) $(SANITIZERS) $(CFLAGS)
LINK = $(CC) $(ALL_CFLAGS) $(LDFLAGS) -Wl,--as-needed -o $@ $^

sources_in = $(sort $(shell find $(1) -name '*.c' ! -name '*.bpf.c'))
objects_of = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

CORE_OBJECTS := $(call objects_of,$(call sources_in,core symbols unwind))
TUI_OBJECTS := $(call objects_of,$(filter-out tui/cli/main.c,$(call sources_in,tui)))
ARCHIVES := $(BUILD)/libtui.a $(BUILD)/libcore.a

$(BUILD)/obj/%.o: %.c $(FEATURES) | check-dependencies
	$(call say,CC,$<)
	@mkdir -p $(@D)
	$(Q)$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

# BPF_COMPILE is empty if there is no libbpf, or no clang. A loader includes the object's bytes.
$(BUILD)/obj/%.bpf.o: %.bpf.c $(FEATURES)
	$(call say,BPF,$<)
	@mkdir -p $(@D)
	$(Q)$(BPF_COMPILE) -I. $(filter-out -Wmissing-prototypes,$(WARNINGS)) -Wno-unused-parameter \
		-MMD -MP -c -o $@ $<

$(BPF_FOLDER)/instant_program.o: $(if $(BPF_COMPILE),$(BPF_FOLDER)/instant.bpf.o)
$(BPF_FOLDER)/heap_program.o: $(if $(BPF_COMPILE),$(BPF_FOLDER)/heap.bpf.o)
$(BPF_FOLDER)/task_filter.o: $(if $(BPF_COMPILE),$(BPF_FOLDER)/task_filter.bpf.o)

$(BUILD)/libcore.a: $(CORE_OBJECTS)
$(BUILD)/libtui.a: $(TUI_OBJECTS)
$(ARCHIVES):
	$(call say,AR,$@)
	$(Q)rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/stacktop: $(BUILD)/obj/tui/cli/main.o $(ARCHIVES)
	$(call say,LD,$@)
	$(Q)$(LINK) $(call libraries)
	$(if $(LEFT_OUT),@echo 'Built without these optional libraries: $(LEFT_OUT)')

# Each tests/unit/NAME_test.c is a program; the other files there are helpers that all share.
UNIT_SOURCES := $(wildcard tests/unit/*_test.c)
UNIT_HELPERS := $(call objects_of,$(filter-out $(UNIT_SOURCES),$(wildcard tests/unit/*.c)))
UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(UNIT_SOURCES))

$(BUILD)/libhelpers.a: $(UNIT_HELPERS)
	$(Q)rm -f $@ && $(AR) rcs $@ $^

# Our symbols are hidden from cmocka, which would otherwise call ours where two names clash.
$(BUILD)/unit/%: $(BUILD)/obj/tests/unit/%.o $(BUILD)/libhelpers.a $(ARCHIVES)
	$(call say,LD,$@)
	@mkdir -p $(@D)
	$(Q)$(LINK) -Wl,--exclude-libs,libtui.a:libcore.a -lcmocka $(call libraries)

# Each tests/bench/NAME.c is a program too; tests use some of them as instruments.
BENCH_PROGRAMS := $(patsubst tests/bench/%.c,$(BUILD)/bench/%,$(wildcard tests/bench/*.c))

$(BUILD)/bench/%: $(BUILD)/obj/tests/bench/%.o $(BUILD)/libhelpers.a $(ARCHIVES)
	$(call say,LD,$@)
	@mkdir -p $(@D)
	$(Q)$(LINK) $(call libraries)

test-programs: $(BUILD)/stacktop $(UNIT_TESTS) $(BENCH_PROGRAMS)

# The second make sees the libraries that the set-up has just installed.
AGAIN = --no-print-directory $(if $(findstring -j,$(MAKEFLAGS)),,-j$(shell nproc))

test: setup-test
	$(Q)$(MAKE) $(AGAIN) test-programs
	$(if $(SANITIZE),,$(Q)$(MAKE) $(AGAIN) -s $(BUILD)/stacktop-static || echo "Its tests are skipped.")
	$(Q).make/run-tests $(BUILD) $(PYTHON) -m pytest -n 2 tests $(PYTEST_FLAGS)

check-slow: setup-test
	$(Q)command -v npm >/dev/null || .make/install-packages npm
	$(Q)$(MAKE) $(AGAIN) test-programs
	$(Q).make/run-tests $(BUILD) env STACKTOP_SLOW=1 $(PYTHON) -m pytest -m slow tests $(PYTEST_FLAGS)

check-asan:
	$(Q)$(MAKE) test BUILD=build/asan SANITIZE=address,undefined CFLAGS='-O1 -g1'

$(BUILD)/demo: tests/workloads/demo.c tests/workloads/workload.h
	$(call say,CC,$<)
	@mkdir -p $(@D)
	$(Q)$(CC) -O2 -g -fomit-frame-pointer -D_GNU_SOURCE -I. -pthread -o $@ $<

run: setup-build
	$(Q)$(MAKE) $(AGAIN) $(BUILD)/stacktop $(BUILD)/demo
	$(Q).make/run-demo $(BUILD)/stacktop $(BUILD)/demo

clean:
	rm -rf $(BUILD)

print-flags:
	@echo '-std=gnu11 $(subst ',,$(ALL_CPPFLAGS))'

-include $(filter-out .make/dependencies.mk,$(wildcard .make/*.mk))
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
