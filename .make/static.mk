# make static    build/stacktop-static: one file that needs no library, to copy to another machine

# For a machine that has no terminfo, such as a bare container.
STATIC_TERMINALS := xterm xterm-256color screen screen-256color tmux tmux-256color linux vt100

$(BUILD)/obj/terminals.c: .make/static.mk
	$(call say,GEN,$@)
	@mkdir -p $(@D)
	$(Q){ echo 'const char *const built_in_terminals[] = {'; \
	for name in $(STATIC_TERMINALS); do \
		infocmp -x -0 -q -Q2 $$name 2>/dev/null | sed -n "s/^\s*\(b64:.*\)/\"$$name\", \"\1\",/p"; \
	done; echo '0};'; } >$@

# glibc warns of dlopen and the user database, which core/base/linkage.h keeps out of use.
$(BUILD)/stacktop-static: $(BUILD)/obj/tui/cli/main.o $(BUILD)/obj/terminals.c $(ARCHIVES)
	$(call say,LD,$@)
	$(Q)$(LINK) -static -Wl,--start-group $(call libraries,--static) -Wl,--end-group 2>$@.log || \
		{ cat $@.log >&2; echo "A static build needs each library's .a file." >&2; exit 1; }

.PHONY: static
static: setup-static
	$(Q)$(MAKE) $(AGAIN) $(BUILD)/stacktop-static

test-programs: $(if $(SANITIZE),,$(BUILD)/stacktop-static)
