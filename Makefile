PYTHON ?= python3
BIN := .venv/bin
FOLDERS := runner targets images metrics

.PHONY: demo board board-off test test-fast lint packages

demo: .venv/.runtime
	@command -v $${CC:-cc} >/dev/null || .ci/install-packages gcc libc6-dev
	$(BIN)/ctrun demo

board: .venv/.runtime
	@test -d ctrun-demo || $(MAKE) demo
	.ci/install-packages qemu-system-arm qemu-user-static gcc-aarch64-linux-gnu \
	  libc6-dev-arm64-cross cpio openssh-client
	$(BIN)/pip install --quiet --disable-pip-version-check pytest
	$(BIN)/python -m tests.lab.demo_board start ctrun-demo

board-off:
	$(BIN)/python -m tests.lab.demo_board stop ctrun-demo

# Without bytecode, each of a thousand runs of ctrun would compile all that it imports.
PYTEST := PYTHONDONTWRITEBYTECODE= OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --dist loadgroup

# One worker more than there are processors, since many tests wait for a board or a clock.
test: .venv/.dev packages
	$(PYTEST) -n $$(($$(nproc) + 1))

# It needs only a C compiler. The marker `fast` is described in pyproject.toml.
test-fast: .venv/.dev
	$(PYTEST) -n $$(nproc) -m fast

packages:
	.ci/install-packages $$(grep -v '^#' tests/lab/packages.txt)

# mypy and import-linter need the folders under the names that they are installed by.
lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@mkdir -p build/typing/ctrun
	@for folder in $(FOLDERS); do ln -sfn ../../../$$folder build/typing/ctrun/$$folder; done
	MYPYPATH=build/typing $(BIN)/mypy --strict -p ctrun
	PYTHONPATH=build/typing $(BIN)/lint-imports --no-cache --no-logo

$(BIN)/pip:
	$(PYTHON) -m venv .venv || { .ci/install-packages python3-venv && $(PYTHON) -m venv .venv; }

.venv/.runtime: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@ .venv/.runtime
