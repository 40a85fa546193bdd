# The ways to try, test and check Skerry. Each installs the system packages that it lacks.

TARGET := $(or $(CARGO_TARGET_DIR),target)
SKERRY := $(TARGET)/debug/skerry
runner = --config 'target."cfg(unix)".runner = ["$(CURDIR)/scripts/$(1)"]'
# Cargo builds as the caller, and runs each test binary as root with no route out.
OFFLINE := $(call runner,offline.sh)
FETCH := scripts/as-root.sh "to build the sandbox's image, whose files belong to many users"
SCRIPTS = .ci/run $(shell find . -name target -prune -o -name '*.sh' -print)

# The ignored tests, in parts. A test belongs to the first part that has a piece of its name, and else to test-other, so
# each runs in exactly one.
PARTS := fuzz dial-out takeover rightsizing vms os-updates upkeep switches consolidation continuum slices volumes lifecycle sweep faults
names.fuzz := fuzz::long
names.dial-out := dial_out::
names.takeover := takeover::
names.rightsizing := rightsizing:: dashboard::
names.vms := machines::inventory:: machines::tenants::
names.os-updates := upkeep::os::
names.upkeep := upkeep::
names.switches := machines::switches::
names.consolidation := consolidation:: sleep::
names.continuum := apps:: bundles:: attached::
names.slices := slice::
names.volumes := lasting::volumes::
names.lifecycle := lasting::
names.sweep := sweep::
names.faults := api:: downtime:: machines:: sandbox:: vms::
SLOW_TESTS := $(addprefix test-,$(PARTS) other)
# The words of the list $2 that come before $1.
before = $(if $(filter-out $1,$(firstword $2)),$(firstword $2) $(call before,$1,$(wordlist 2,$(words $2),$2)))
filters = $(names.$1) $(foreach part,$(call before,$1,$(PARTS)),$(addprefix --skip=,$(names.$(part))))

# As root, insta could not ask the caller's Cargo for this.
export INSTA_WORKSPACE_ROOT := $(CURDIR)
# The tests run the same binaries everywhere.
export SKERRY_SOURCES := packaged

.PHONY: demo test test-binaries test-cache earlier old-etcd machine-fixtures test-full $(SLOW_TESTS) test-cgroup-v2 test-install test-archive dist
.PHONY: bench bench-build bench-consolidate bench-fleet bench-optimizer bench-policy bench-power bench-queue bench-rightsize bench-tunnel bench-vm chart lint
.NOTPARALLEL:

demo:
	@scripts/setup.sh demo
	cargo build --locked
	@scripts/as-root.sh "because the demo's hosts are made of namespaces, mounts, cgroups and network interfaces" $(SKERRY) demo

test: test-cache
	cargo test --locked --workspace --no-fail-fast $(OFFLINE)

test-binaries:
	@scripts/setup.sh test
	cargo test --locked --workspace --no-run

# What the tests need from the network, which they cannot reach themselves.
test-cache: test-binaries
	@$(FETCH) $(SKERRY) fetch --kubernetes 1.33 --kubernetes 1.34

# Adds the checks that are too slow for every change. Each of its parts also runs alone.
test-full: test $(SLOW_TESTS) test-cgroup-v2 test-install test-archive

$(SLOW_TESTS): test-%: test-cache
	cargo test --locked --workspace --tests --no-fail-fast $(OFFLINE) -- --ignored $(strip $(call filters,$*))

# The commit whose homes and backups the present binary must take over.
EARLIER := 11856bd44429f3e3a17986aa020c8620c652461a
EARLIER_FOLDER := $(abspath $(TARGET))/earlier/$(EARLIER)
test-takeover: export SKERRY_EARLIER := $(EARLIER_FOLDER)/skerry
test-takeover: earlier

earlier:
	@scripts/setup.sh test-full
	scripts/build-earlier.sh $(EARLIER) $(EARLIER_FOLDER)
	@$(FETCH) $(EARLIER_FOLDER)/skerry fetch

# Clusters leave this etcd by themselves, so only a pin puts it in the cache.
old-etcd: test-cache
	@scripts/setup.sh test-full
	@SKERRY_PINS=$(CURDIR)/crates/provision/src/artifacts/pins.txt $(FETCH) $(SKERRY) fetch
test-upkeep: old-etcd

# Each emulated VM takes a core.
test-vms test-os-updates: export RUST_TEST_THREADS := 1
test-vms test-os-updates test-switches bench bench-vm: machine-fixtures

machine-fixtures: test-cache
	@scripts/setup.sh test-full
	scripts/build-machine-fixtures.sh $(SKERRY)

test-cgroup-v2: test-cache
	@scripts/setup.sh test-full
	cargo test --locked --workspace --test e2e $(call runner,test-cgroup-v2.sh)

# The demo from `cargo install`.
test-install:
	@scripts/setup.sh test-full
	scripts/test-install.sh release cargo

# The demo from the release archive.
test-archive:
	@scripts/setup.sh test-full
	scripts/test-install.sh release archive

# The release archive, for this machine's architecture.
dist:
	@scripts/setup.sh build
	cargo build --locked --profile dist
	scripts/dist.sh $(TARGET)/dist/skerry $(TARGET)/dist

# The profile that the benchmarks are built in: release, as by `cargo install`, or dist.
PROFILE := release
BENCHES = $(if $(filter bench,$@),--workspace --bench '*',--bench $(@:bench-%=%))
bench bench-build bench-fleet bench-optimizer bench-policy bench-power bench-tunnel bench-vm:
	@scripts/setup.sh test
	cargo bench --locked --profile $(PROFILE) $(BENCHES) --no-run
	@$(FETCH) $(TARGET)/$(PROFILE)/skerry fetch
	cargo bench --locked --profile $(PROFILE) $(BENCHES) --no-fail-fast $(OFFLINE)

# The right-sizing benchmark alone, which needs only its own crate optimised.
bench-rightsize:
	cargo bench --locked --profile $(PROFILE) --package skerry-rightsize --bench scale

# The consolidation planner on clusters of 10,000 and 100,000 pods.
bench-consolidate:
	cargo bench --locked --profile $(PROFILE) --package skerry-consolidate --bench plan

# Scaling a queue's consumers in a closed loop, on the usage traces in TRACES.
bench-queue:
	cargo bench --locked --profile $(PROFILE) --package skerry-rightsize --bench queue -- $(abspath $(TRACES))

# Writes the CRDs of each part of the Helm chart anew.
chart:
	cargo build --locked
	for part in charts/skerry/parts/*; do $(SKERRY) crds --controller "$${part##*/}" >"$$part/crds.yaml" || exit; done

lint:
	@scripts/setup.sh lint
	cargo fmt --all --check
	shellcheck $(SCRIPTS)
	cargo clippy --locked --workspace --all-targets -- -D warnings
