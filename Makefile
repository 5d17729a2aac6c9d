# docs/development.md says what each target needs.
.PHONY: demo run test test-lab lint generate image dist e2e oracle truth updates bench fuzz build

demo: build
	@examples/demo/run

run: build
	examples/demo/run serve

build:
	cargo build --locked --bins --examples

test:
	cargo test --locked

test-lab:
	@tests/lab/announce
	cargo test --locked --features lab --lib --test it --no-fail-fast -- lab:: conformance::

lint:
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	cargo clippy --locked --workspace --all-targets --features lab -- -D warnings
	git grep -lE '^(#!/(bin/sh|usr/bin/env bash)|# shellcheck shell=)' | xargs shellcheck
	ruff check .
	ruff format --check .
	mypy
	deploy/generate --check
	cargo machete --with-metadata
	cargo deny --locked check bans licenses sources

generate:
	UPDATE=1 cargo test --locked --lib $(if $(UPSTREAM_DATA),--features lab) generated
	deploy/generate

image:
	deploy/image

dist:
	@deploy/dist

e2e:
	tests/e2e/run

oracle:
	tests/e2e/run oracle

truth:
	tests/e2e/run truth

updates:
	tests/e2e/run updates

bench:
	benches/run

fuzz:
	tests/fuzz/run
