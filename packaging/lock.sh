#!/bin/sh
# Rewrites the lock files from pyproject.toml. Pass --upgrade to move to the newest releases.
set -eu
cd "$(dirname "$0")/.."
lock() {
    .venv/bin/uv pip compile pyproject.toml --quiet --universal --python-version 3.11 \
        --generate-hashes --no-annotate --custom-compile-command packaging/lock.sh "$@"
}
lock "$@" -o requirements.lock
lock "$@" -o requirements-dev.lock -c requirements.lock --group dev
lock "$@" -o requirements-server.lock -c requirements.lock \
    --no-emit-package pyside6-essentials --no-emit-package shiboken6
lock "$@" -o requirements-build.lock -c requirements-dev.lock --group build
