# make bench [ROWS="screen python"] [RUNS=5]. tests/bench/README.md describes the rows.
.PHONY: bench
bench: setup-test
	$(Q).make/install-packages heaptrack
	$(Q)$(MAKE) $(AGAIN) $(BUILD)/stacktop $(BENCH_PROGRAMS)
	$(Q)STACKTOP_BUILD=$(BUILD) $(PYTHON) tests/bench/bench.py --runs $(or $(RUNS),3) $(ROWS)
