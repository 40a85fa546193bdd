# The ways to try, test and check Skerry. Each installs the system packages that it lacks.

SKERRY := $(or $(CARGO_TARGET_DIR),target)/debug/skerry
runner = --config 'target."cfg(unix)".runner = ["$(CURDIR)/scripts/$(1)"]'
# Cargo builds as the caller, and runs each test binary as root with no route out.
OFFLINE := $(call runner,offline.sh)
SCRIPTS = .ci/run $(shell find . -name target -prune -o -name '*.sh' -print)

# As root, insta could not ask the caller's Cargo for this.
export INSTA_WORKSPACE_ROOT := $(CURDIR)

.PHONY: demo test test-full test-install dist bench bench-build bench-fleet bench-optimizer bench-power bench-queue bench-rightsize chart lint
.NOTPARALLEL:

demo:
	@scripts/setup.sh demo
	cargo build --locked
	@scripts/as-root.sh "because the demo's hosts are made of namespaces, mounts, cgroups and network links" $(SKERRY) demo

test:
	@scripts/setup.sh test
	cargo test --locked --workspace --no-run
	@scripts/as-root.sh "to build the sandbox's image, whose files belong to many users" $(SKERRY) fetch \
		--kubernetes 1.33 --kubernetes 1.34
	cargo test --locked --workspace --no-fail-fast $(OFFLINE)

# The checks that are too slow for every change.
test-full: test
	@scripts/setup.sh test-full
	cargo test --locked --workspace --no-fail-fast $(OFFLINE) -- --ignored
	cargo test --locked --workspace --test e2e $(call runner,test-cgroup-v2.sh)
	scripts/test-install.sh

# The demo from the release archive and from `cargo install`, which test-full ends with.
test-install:
	@scripts/setup.sh test-full
	scripts/test-install.sh

# The release archive, for this machine's architecture.
dist:
	@scripts/setup.sh build
	cargo build --locked --release
	scripts/dist.sh $(SKERRY:debug/skerry=release/skerry) $(SKERRY:debug/skerry=dist)

BENCHES = $(if $(filter bench,$@),--workspace --bench '*',--bench $(@:bench-%=%))
bench bench-build bench-fleet bench-optimizer bench-power:
	@scripts/setup.sh test
	cargo bench --locked $(BENCHES) --no-run
	@scripts/as-root.sh "to build the sandbox's image, whose files belong to many users" $(SKERRY:debug/skerry=release/skerry) fetch
	cargo bench --locked $(BENCHES) --no-fail-fast $(OFFLINE)

# The right-sizing benchmark alone, which needs only its own crate optimised.
bench-rightsize:
	cargo bench --locked --package skerry-rightsize --bench scale

# Scaling a queue's consumers in a closed loop, on the usage traces in TRACES.
bench-queue:
	cargo bench --locked --package skerry-rightsize --bench queue -- $(abspath $(TRACES))

# Writes the CRDs of each part of the Helm chart anew.
chart:
	cargo build --locked
	for part in charts/skerry/parts/*; do $(SKERRY) crds --controller "$${part##*/}" >"$$part/crds.yaml" || exit; done

lint:
	@scripts/setup.sh lint
	cargo fmt --all --check
	shellcheck $(SCRIPTS)
	cargo clippy --locked --workspace --all-targets -- -D warnings
