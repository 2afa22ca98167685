PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed
SEED := $(shell date +%s)000000
SCENARIOS := 1000000
SPARK_3 := pyspark==3.5.5 delta-spark==3.2.1

.PHONY: demo test test-spark test-others test-fast test-unit test-property lint soak soak-simulator soak-files soak-merging soak-changes soak-kills soak-differential soak-spark-3.5 soak-spark-4.0 mutants bench lock schema java programs

demo: $(INSTALLED)
	@$(BIN)/python examples/shop/demo.py

# pyspark holds one kind of session at a time, and a session keeps little more than one core busy.
test: java
	@$(MAKE) --no-print-directory --jobs=2 $(INSTALLED) programs
	@$(MAKE) --no-print-directory --jobs=2 --keep-going --output-sync=target test-spark test-others

test-spark:
	$(BIN)/pytest tests/integration --engines=spark --durations=10

test-others: test-fast
	$(BIN)/pytest tests/integration --engines=connect,sail --durations=10

test-fast: $(INSTALLED)
	@$(MAKE) --no-print-directory --jobs=2 --keep-going --output-sync=target test-unit test-property

test-unit:
	$(BIN)/coverage run -m pytest tests/unit
	$(BIN)/coverage report

# Without coverage, which slows the simulator.
test-property:
	$(BIN)/pytest tests/property

soak: soak-simulator soak-files soak-merging soak-changes soak-kills soak-differential soak-spark-3.5 soak-spark-4.0

soak-simulator: $(INSTALLED)
	$(BIN)/python -m tests.soak.scenarios simulator $(SCENARIOS) $(SEED)
	$(BIN)/python -m tests.soak.scenarios nights $(SCENARIOS) $(SEED)
	$(BIN)/python -m tests.soak.scenarios changes 10000 $(SEED)
	$(BIN)/python -m tests.soak.scenarios edits 3000 $(SEED)

soak-files: $(INSTALLED)
	$(BIN)/python -m tests.soak.files 600 $(SEED)

soak-merging: $(INSTALLED) java
	HISTORIES=100000 HISTORIES_SEED=$(SEED) $(BIN)/pytest tests/integration/test_model.py --engines=spark
	$(BIN)/pytest tests/integration -m soak

soak-changes: $(INSTALLED) java
	$(BIN)/python -m tests.soak.scenarios changes 2000 $(SEED)
	SAIL_HISTORIES=10000 SPARK_HISTORIES=500 QUERIES=2000 TPCH_SLICINGS=all CHANGES_SEED=$(SEED) \
	  $(BIN)/pytest -s tests/integration/test_changes.py tests/integration/test_tpch.py

soak-kills: $(INSTALLED) java
	$(BIN)/python -m tests.soak.kills 30 $(SEED)

soak-differential: $(INSTALLED) java
	CASES=10000 CASES_SEED=$(SEED) $(BIN)/pytest -s tests/integration/test_differential.py

# Every other dependency is at its lower bound. Sail needs a newer pyspark, so the tests that call on it stay out.
# Spark is pinned as a constraint, or pip would fetch every newer pyspark to look at its extras.
soak-spark-3.5: OLDER := $(SPARK_3)
soak-spark-4.0: OLDER := pyspark==4.0.1 delta-spark==4.0.1
soak-spark-3.5 soak-spark-4.0: java programs
	$(PYTHON) -m venv build/$@
	grep -oE '"[a-z0-9-]+>=[0-9.]+' pyproject.toml | sed 's/"//; s/>=/==/' | grep -v spark | sort -u > build/$@/lowest.txt
	printf '%s\n' $(OLDER) >> build/$@/lowest.txt
	build/$@/bin/pip install --quiet --constraint build/$@/lowest.txt --editable '.[spark,connect,dev]'
	build/$@/bin/pytest tests/unit tests/integration --engines=spark,connect --ignore tests/integration/test_views.py

mutants: $(INSTALLED)
	$(BIN)/pip install --quiet 'mutmut>=3.10'
	$(BIN)/mutmut run && $(BIN)/mutmut results

bench: $(INSTALLED)
	$(BIN)/python benchmarks/simulate.py
	$(BIN)/python benchmarks/plan.py
	$(BIN)/python benchmarks/executor.py
	$(BIN)/python benchmarks/example.py
	$(BIN)/python benchmarks/reading.py
	$(BIN)/python benchmarks/width.py
	$(BIN)/python benchmarks/night.py
	$(BIN)/python benchmarks/changing.py
	$(BIN)/python benchmarks/peers.py

lock: $(INSTALLED)
	$(BIN)/pip freeze --exclude-editable > requirements.lock

schema: $(INSTALLED)
	$(BIN)/python -m pipetree.config.schema > pipetree/config/pipeline.schema.json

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

# Tests use a real browser and database. Where Docker answers, it supplies the database.
programs:
	@missing=$$(command -v chromium >/dev/null || echo chromium; \
	  { docker info || command -v initdb || ls /usr/lib/postgresql/*/bin/initdb; } >/dev/null 2>&1 || echo postgresql); \
	test -z "$$missing" || { echo Installing $$missing; sudo=$$(test $$(id -u) = 0 || echo sudo); \
	  $$sudo apt-get update -qq && $$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $$missing >/dev/null; }

# A test asks for it, and runs the example there.
build/spark-3.5/.installed: pyproject.toml
	@$(PYTHON) -m venv $(@D)
	@$(@D)/bin/pip install --quiet --no-compile --editable '.[spark]' $(SPARK_3)
	@touch $@

$(INSTALLED): pyproject.toml requirements.lock
	@echo "Installing into $(VENV); the first time takes a minute or two."
	@test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	@$(BIN)/pip install --quiet --constraint requirements.lock --editable '.[spark,sail,dev]'
	@$(BIN)/python -m compileall -q pipetree fakes
	@touch $@
