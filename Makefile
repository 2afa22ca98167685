PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed

.PHONY: demo test test-fast lint java

demo: $(INSTALLED) java
	@$(BIN)/python examples/shop/demo.py

test: $(INSTALLED) java
	$(BIN)/pytest --durations=10

test-fast: $(INSTALLED)
	$(BIN)/pytest tests/unit tests/property

# mypy takes a package's name from its folder, so it sees fakes/ through a link under the import name.
lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@mkdir -p build/typed && ln -sfn ../../fakes build/typed/pipetree_fakes
	$(BIN)/mypy pipetree build/typed/pipetree_fakes
	$(BIN)/lint-imports --no-cache

java:
	@command -v java >/dev/null || test -x "$$JAVA_HOME/bin/java" || { \
	  echo "Spark needs Java 17 or 21: apt install openjdk-17-jre-headless, or brew install openjdk@17" >&2; exit 1; }

$(INSTALLED): pyproject.toml
	@echo "Installing into $(VENV); the first time takes a minute or two."
	@test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	@$(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@
