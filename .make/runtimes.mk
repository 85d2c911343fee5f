# make check-runtimes    run the tests of script frames and stack switches on each version
# make check-python, make check-java, make check-node, make check-go, make check-ocaml
#                        the same for one runtime
#
# micromamba installs the versions from conda-forge into build/runtimes, once. Set STACKTOP_PYTHONS,
# STACKTOP_JAVAS, STACKTOP_NODES, STACKTOP_GOS or STACKTOP_OCAMLS to colon-separated paths to test
# those programs instead.

# A "t" marks a free-threaded build. Node 22 had Maglev until 22.8.
PYTHON_VERSIONS ?= 3.8 3.9 3.10 3.11 3.12 3.13 3.14 3.15 3.13t 3.14t
JAVA_VERSIONS ?= 11 17 21 25
NODE_VERSIONS ?= 18 20 22.8 22 24 25 26
GO_VERSIONS ?= 1.17 1.18 1.21 1.24 1.26
OCAML_VERSIONS ?= 5.3

check-python: CONDA_PACKAGE = python '$(PYTHON_VERSIONS)'
check-java: CONDA_PACKAGE = openjdk '$(JAVA_VERSIONS)'
check-node: CONDA_PACKAGE = nodejs '$(NODE_VERSIONS)'
check-go: CONDA_PACKAGE = go-nocgo '$(GO_VERSIONS)'
check-ocaml: CONDA_PACKAGE = ocaml '$(OCAML_VERSIONS)'
check-go check-ocaml: EVERY_TEST = STACKTOP_SLOW=1

.PHONY: check-runtimes check-python check-java check-node check-go check-ocaml
check-python check-java check-node check-go check-ocaml: check-%: setup-test
	$(Q)$(MAKE) $(AGAIN) $(BUILD)/stacktop $(BENCH_PROGRAMS)
	$(Q).make/with-runtimes $(BUILD) $* $(CONDA_PACKAGE) \
		$(EVERY_TEST) $(PYTHON) -m pytest -n 2 \
		$(wildcard tests/e2e/test_$**.py) $(PYTEST_FLAGS)

# One at a time, and the rest still run after one fails.
check-runtimes:
	$(Q)status=0; for name in python java node go ocaml; do \
		$(MAKE) --no-print-directory check-$$name || status=1; \
	done; exit $$status
