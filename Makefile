PYTHON ?= python3
PIP = -m pip install --quiet --disable-pip-version-check --no-compile
# Strict mode lets mypy and editors follow package_dir. It must be repeated when a file is added.
LINK = --no-deps --no-build-isolation --editable . --config-settings editable_mode=strict

.PHONY: demo docs check test install lint test-quick test-unit test-paper

demo: install
	.venv/bin/spreadcast run --out collegemsg

# Any warning, such as a broken link, fails. Stale pages of the reference would hide one or add one.
docs: install
	rm -rf docs/api build/site
	.venv/bin/sphinx-build --quiet --fail-on-warning docs build/site
	@echo "Open build/site/index.html"

# The tests that need no model to be fitted, but for the small ones that released versions saved.
QUICK_TESTS = tests/core/test_errors.py tests/tables tests/graphs tests/features tests/test_layout.py \
	tests/app/test_cli.py tests/app/test_reference.py tests/models/test_backtest.py \
	tests/models/test_metrics.py tests/formats/test_formats.py::test_the_same_answers

check: install
	$(MAKE) --jobs 2 --old-file install test-quick lint

test: install
	$(MAKE) --jobs 2 --old-file install test-unit lint docs test-paper

install: .venv/ready
	.venv/bin/python $(PIP) $(LINK)

.venv/ready: setup.cfg constraints.txt
	$(PYTHON) -m venv .venv
	.venv/bin/python $(PIP) --constraint constraints.txt --upgrade setuptools --editable '.[test,docs]'
	touch $@

.venv-paper/ready: setup.cfg constraints-paper.txt
	$(PYTHON) -m venv .venv-paper
	.venv-paper/bin/python $(PIP) --constraint constraints-paper.txt --editable '.[paper]' pytest
	touch $@

lint: install
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy -p spreadcast

test-quick: install
	.venv/bin/pytest --quiet --numprocesses 2 $(QUICK_TESTS)

# One small fit first, or every test process and Dask worker would compile the same kernels.
test-unit: export OPENBLAS_NUM_THREADS = 1
test-unit: install
	.venv/bin/pytest --quiet tests/pipeline/test_predictor.py::test_a_clone_is_unfitted
	.venv/bin/pytest --numprocesses 2 --dist loadgroup -m 'not paper'

test-paper: .venv-paper/ready
	DGLBACKEND=pytorch .venv-paper/bin/pytest -m paper tests/models/test_sage.py tests/pipeline/test_exporting.py
