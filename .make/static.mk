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

# It is linked last, so it is used only for what elfutils lacks.
$(BUILD)/libelfutils_search.a: $(BUILD)/obj/.make/elfutils_search.o
	$(Q)rm -f $@ && $(AR) rcs $@ $^

# The compiler's _Unwind functions go first, since an older libunwind has some of the same names.
STATIC_LIBRARIES = -Wl,-u,_Unwind_Resume -lgcc_eh -Wl,--start-group $(call libraries,--static) \
	-Wl,--end-group $(BUILD)/libelfutils_search.a

# glibc warns of dlopen and the user database, which core/base/linkage.h keeps out of use.
$(BUILD)/stacktop-static: $(BUILD)/obj/tui/cli/main.o $(BUILD)/obj/terminals.c \
		$(BUILD)/obj/.make/static_iconv.o $(ARCHIVES) | $(BUILD)/libelfutils_search.a
	$(call say,LD,$@)
	$(Q)$(LINK) -static $(STATIC_LIBRARIES) 2>$@.log || \
		{ echo "A static build needs each library's .a file; see $@.log" >&2; exit 1; }

.PHONY: static
static: setup-static
	$(Q)$(MAKE) $(AGAIN) $(BUILD)/stacktop-static
