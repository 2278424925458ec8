# SPDX-License-Identifier: MIT
# The Rust package's example, as a helper program of the tests. A warning is an error.

RUST_SOURCES := bindings/rust/Cargo.toml $(call find,bindings/rust/src bindings/rust/examples,*.rs)

guest-helpers: $(if $(CROSS_COMPILE),,$(BUILD)/tests/guest/rust_shop)

$(BUILD)/tests/guest/rust_shop: $(RUST_SOURCES)
	$(call step,CARGO)
	$(Q)RUSTFLAGS=-Dwarnings cargo build -q --offline --manifest-path $< --target-dir $(BUILD)/rust --example shop
	$(Q)cp $(BUILD)/rust/debug/examples/shop $@
