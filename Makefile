PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
GENERATOR := .venv-protos/installed
COLMAP := .venv/installed-colmap
LABELLED = $(SET) $(if $(KEEP),--keep $(KEEP))
TYPESCRIPT := clients/examples/typescript
export PATH := $(PATH):$(CURDIR)/.programs/bin

.PHONY: install programs demo run test chaos load lint protos docs bench bench-colmap bench-scale bench-groups bench-libraries constraints

install: $(INSTALLED)

# What some tests need, and Debian lacks.
programs: .programs/bin/weed $(TYPESCRIPT)/node_modules

.programs/bin/weed:
	micromamba create --yes --quiet --prefix $(CURDIR)/.programs --channel conda-forge seaweedfs grpcurl docker-compose kustomize

$(TYPESCRIPT)/node_modules: $(TYPESCRIPT)/package.json
	cd $(TYPESCRIPT) && npm install --no-audit --no-fund
	touch $@

demo: $(INSTALLED)
	$(BIN)/python docs/demo.py build/demo

run: $(INSTALLED)
	$(BIN)/tagweave up

test: $(INSTALLED) $(GENERATOR)
	$(BIN)/pytest --numprocesses 3 --dist loadgroup --no-loadscope-reorder

lint: $(INSTALLED) $(GENERATOR)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	.venv-protos/bin/python protos/generate.py --check

protos: $(GENERATOR)
	.venv-protos/bin/python protos/generate.py

docs: $(INSTALLED)
	$(BIN)/python docs/generate.py

# SEED=N repeats a run. KILLS=N replaces the 100 kills.
chaos: $(INSTALLED)
	$(BIN)/python -m tests.chaos $(if $(SEED),--seed $(SEED)) $(if $(KILLS),--kills $(KILLS)) \
		$(if $(STOPS),--stops $(STOPS)) $(if $(CUTS),--cuts $(CUTS))

# PHOTOS=FOLDER is a folder of photos or a labelled set. KEEP=FOLDER keeps its data folder for the next run.
# ONLY=quiet_tenant SAMPLES=8 runs that goal alone, on eight photos that it makes.
load: $(INSTALLED)
	$(BIN)/python -m benchmarks.load $(PHOTOS) $(if $(KEEP),--keep $(KEEP)) $(if $(SAMPLES),--samples $(SAMPLES)) \
		$(if $(ONLY),--only $(ONLY))

# PHOTOS=FOLDER measures on your own photos. SETS="FOLDER ..." names labelled sets for the index's channels.
# SET=FOLDER names one for standing objects, recommendations and COLMAP, and KEEP=FOLDER a data folder that has it.
bench: $(INSTALLED) $(if $(SET),$(COLMAP))
	$(if $(SET),,@echo "not measured: the whole search against COLMAP, which needs SET=FOLDER")
	missed=0; for each in starting sync_pass "import_rate $(PHOTOS)" "against_release $(PHOTOS)" \
		"objects.arrivals $(LABELLED)" "objects.recommending $(LABELLED)" "channels.growth $(SETS)" \
		$(if $(SET),"against_colmap $(LABELLED) --most 2"); do \
		$(BIN)/python -m benchmarks.$$each || missed=1; \
	done; exit $$missed

# SET=FOLDER is a labelled set. KEEP=FOLDER keeps its data folder for the next run.
# It guards five times COLMAP's query for the whole search. `make bench` asks for the goal, which is two.
bench-colmap: $(COLMAP)
	$(BIN)/python -m benchmarks.against_colmap $(LABELLED)

# SETS="FOLDER ..." names the set to query and then the others. SIZES="1000 10000" leaves out the largest library.
bench-scale: $(INSTALLED)
	$(BIN)/python -m benchmarks.scale $(SETS) $(if $(SIZES),--sizes $(SIZES))

bench-groups: $(INSTALLED)
	$(BIN)/python -m benchmarks.group_matching
	$(BIN)/python -m benchmarks.group_training

bench-libraries: $(INSTALLED)
	$(BIN)/python -m benchmarks.many_libraries

# Pins the newest versions that work together here, and keeps the pins that are marked for other platforms.
constraints:
	rm -rf .venv
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev,bench]'
	$(BIN)/pip list --format=freeze --exclude tagweave --exclude pip --exclude setuptools > .venv/frozen.txt
	$(BIN)/python deploy/update_constraints.py .venv/frozen.txt constraints.txt

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "tagweave needs Python 3.11 or later: try make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	$(BIN)/python -m compileall -q services clients/python  # as pip does for an install that is not editable
	touch $@

$(COLMAP): $(INSTALLED)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[bench]'
	touch $@

$(GENERATOR): protos/requirements.txt
	$(PYTHON) -m venv .venv-protos
	.venv-protos/bin/pip install --quiet --requirement $<
	touch $@
