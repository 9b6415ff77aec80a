# shellcheck shell=bash disable=SC2154  # common.sh sets root.
# Runs the tests with sanitized programs. The warden is static, and has no sanitizer.

reports=

# Builds the preset, and points the tests at it. Usage: build_sanitized PRESET
build_sanitized() {
  export BUILD_DIRECTORY=build-$1
  cmake --preset "$1" --log-level=WARNING >/dev/null
  cmake --build "$BUILD_DIRECTORY" --parallel "$(nproc)" --target programs unit_tests kill_ledger >&2

  # A service that aborts is started again, so a test could pass all the same.
  reports=$root/$BUILD_DIRECTORY/reports
  rm -rf "$reports"
  mkdir "$reports"
  # Some tests bound a service's memory, which the default quarantine would outgrow.
  export ASAN_OPTIONS=log_path=$reports/address:quarantine_size_mb=32
  export LSAN_OPTIONS=suppressions=$root/tests/support/lsan.supp:print_suppressions=0
  export UBSAN_OPTIONS=log_path=$reports/undefined:print_stacktrace=1
  export TSAN_OPTIONS=log_path=$reports/thread:suppressions=$root/tests/support/tsan.supp
  # Or it sees RocksDB's and gRPC's calls of memcpy, and not the atomics that order them.
  TSAN_OPTIONS+=:ignore_interceptors_accesses=1
}

fail_on_sanitizer_reports() {
  [[ -z $reports || -z $(ls "$reports") ]] || die "$(cat "$reports"/*)"
}
