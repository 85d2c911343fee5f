# make fuzz           run each tests/fuzz/NAME_fuzz.c under libFuzzer, for FUZZ_SECONDS each
# make fuzz-replay    run each once on its seeds, in the ordinary build and without libFuzzer
#
# FUZZ="NAME..." picks targets. New inputs are kept in build/fuzz/corpus/NAME, and failing ones in
# build/fuzz/findings/NAME: copy those to tests/fuzz/corpus/NAME along with the fix.

FUZZ_NAMES := $(patsubst tests/fuzz/%_fuzz.c,%,$(wildcard tests/fuzz/*_fuzz.c))
FUZZ ?= $(FUZZ_NAMES)
FUZZ_SECONDS ?= 600
FUZZ_CC ?= clang
FUZZ_BUILD ?= build/fuzz
FUZZ_FLAGS ?= -max_len=65536 -timeout=20 -rss_limit_mb=2048
FUZZ_PACKAGES := clang libclang-rt-dev llvm

.PHONY: fuzz fuzz-replay fuzzers
FUZZ_PARTS := $(BUILD)/obj/tests/fuzz/%_fuzz.o $(BUILD)/libhelpers.a $(ARCHIVES)

$(BUILD)/fuzzers/%: $(FUZZ_PARTS)
	$(call say,LD,$@)
	@mkdir -p $(@D)
	$(Q)$(LINK) -fsanitize=fuzzer $(call libraries)

$(BUILD)/replay/%: $(BUILD)/obj/tests/fuzz/replay.o $(FUZZ_PARTS)
	$(call say,LD,$@)
	@mkdir -p $(@D)
	$(Q)$(LINK) $(call libraries)

test-programs: $(FUZZ_NAMES:%=$(BUILD)/replay/%)

fuzz-replay: $(FUZZ:%=$(BUILD)/replay/%)
	$(Q)set -e; for name in $(FUZZ); do $(BUILD)/replay/$$name tests/fuzz/corpus/$$name/*; done

fuzzers:
	$(Q).make/install-packages $(BUILD_PACKAGES) $(FUZZ_PACKAGES)
	$(Q)$(MAKE) $(AGAIN) BUILD=$(FUZZ_BUILD) CC=$(FUZZ_CC) CFLAGS='-O1 -g' \
		SANITIZE=address,undefined,fuzzer-no-link $(FUZZ:%=$(FUZZ_BUILD)/fuzzers/%)

# The remaining targets still run after one fails.
fuzz: fuzzers
	$(Q)failed=; for name in $(FUZZ); do \
		mkdir -p $(FUZZ_BUILD)/corpus/$$name $(FUZZ_BUILD)/findings/$$name; \
		echo "== $$name"; \
		$(FUZZ_BUILD)/fuzzers/$$name -max_total_time=$(FUZZ_SECONDS) $(FUZZ_FLAGS) \
			-artifact_prefix=$(FUZZ_BUILD)/findings/$$name/ \
			$(FUZZ_BUILD)/corpus/$$name tests/fuzz/corpus/$$name || failed="$$failed $$name"; \
	done; [ -z "$$failed" ] || { echo "Failed:$$failed" >&2; exit 1; }
