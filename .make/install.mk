# make install, make uninstall    honour PREFIX and DESTDIR
# make dist                       build/stacktop-VERSION.tar.gz
# make deb                        build/stacktop_VERSION_ARCH.deb, built from that tarball
# make check-package              try the package, the tarball and a clone, outside the checkout
# make check-fresh                `make run` in a minimal Debian; FRESH_GOALS="run test" for both

BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
BASH_COMPLETION_DIR ?= $(DATADIR)/bash-completion/completions
ZSH_COMPLETION_DIR ?= $(DATADIR)/zsh/site-functions
FISH_COMPLETION_DIR ?= $(DATADIR)/fish/vendor_completions.d
INSTALL ?= install
FRESH_GOALS ?= run

# source:mode:destination
INSTALLED := $(BUILD)/stacktop:755:$(BINDIR)/stacktop \
	man/stacktop.1:644:$(MANDIR)/man1/stacktop.1 \
	man/stacktop-profile.5:644:$(MANDIR)/man5/stacktop-profile.5 \
	man/stacktop-screen.7:644:$(MANDIR)/man7/stacktop-screen.7 \
	man/stacktop-filters.7:644:$(MANDIR)/man7/stacktop-filters.7 \
	man/stacktop-formats.7:644:$(MANDIR)/man7/stacktop-formats.7 \
	man/stacktop-diff.7:644:$(MANDIR)/man7/stacktop-diff.7 \
	man/stacktop-push.7:644:$(MANDIR)/man7/stacktop-push.7 \
	man/stacktop-events.7:644:$(MANDIR)/man7/stacktop-events.7 \
	man/stacktop-stacks.7:644:$(MANDIR)/man7/stacktop-stacks.7 \
	man/stacktop-scripts.7:644:$(MANDIR)/man7/stacktop-scripts.7 \
	man/stacktop-memory.7:644:$(MANDIR)/man7/stacktop-memory.7 \
	man/stacktop-processes.7:644:$(MANDIR)/man7/stacktop-processes.7 \
	man/stacktop-internals.7:644:$(MANDIR)/man7/stacktop-internals.7 \
	tui/cli/units/stacktop-push.service:644:$(DATADIR)/doc/stacktop/examples/stacktop-push.service \
	tui/cli/completions/stacktop.bash:644:$(BASH_COMPLETION_DIR)/stacktop \
	tui/cli/completions/stacktop.zsh:644:$(ZSH_COMPLETION_DIR)/_stacktop \
	tui/cli/completions/stacktop.fish:644:$(FISH_COMPLETION_DIR)/stacktop.fish

field = $(word $(1),$(subst :, ,$(2)))
installed_path = '$(DESTDIR)$(call field,3,$(1))'

define install_file
$(call say,COPY,$(DESTDIR)$(call field,3,$(1)))
$(Q)$(INSTALL) -D -m $(call field,2,$(1)) $(call field,1,$(1)) $(call installed_path,$(1))

endef

.PHONY: dist deb check-package check-fresh
install: $(foreach entry,$(INSTALLED),$(call field,1,$(entry)))
	$(if $(word 2,$(PREFIX)),$(error PREFIX must have no spaces))
	$(foreach entry,$(INSTALLED),$(call install_file,$(entry)))

uninstall:
	$(if $(word 2,$(PREFIX)),$(error PREFIX must have no spaces))
	rm -f $(foreach entry,$(INSTALLED),$(call installed_path,$(entry)))

TARBALL := $(BUILD)/stacktop-$(VERSION).tar.gz

dist:
	$(call say,TAR,$(TARBALL))
	@mkdir -p $(BUILD)
	$(Q).make/make-dist stacktop-$(VERSION) $(TARBALL)

deb: dist
	$(Q).make/install-packages $(BUILD_PACKAGES) build-essential debhelper
	$(Q).make/make-deb $(VERSION) $(TARBALL) $(BUILD)

check-package: deb
	$(Q).make/install-packages git lintian python3
	$(Q).make/check-package $(TARBALL) \
		$(BUILD)/stacktop_$(VERSION)_$$(dpkg --print-architecture).deb

check-fresh: dist
	$(Q).make/install-packages debootstrap
	$(Q).make/check-fresh $(TARBALL) $(FRESH_GOALS)
