# make check-builds    build as other distributions would; see .make/check-builds for the KINDS

KINDS ?= fedora musl old new

.PHONY: check-builds
check-builds: setup-test
	$(Q).make/install-packages musl-tools
	$(Q).make/check-builds $(BUILD)/builds $(KINDS)
