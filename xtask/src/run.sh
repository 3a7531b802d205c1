#!/bin/sh
# Usage: run [tests] [examples] [benches]     With no argument, all three.
#
# The tests run on every device, or on the one that SYCL_DEVICE names. Set SYCL_TEST_REQUIRE=cuda,vulkan
# to fail if one of those back ends has no device. A program that takes 20 minutes is stopped, and fails.

cd "$(dirname "$0")" || exit
[ $# -gt 0 ] || set -- tests examples benches

failed=
for part in "$@"; do
    case $part in
    tests | examples | benches) ;;
    *) echo "error: \`$part\` is not one of tests, examples, benches" >&2 && exit 2 ;;
    esac
    for program in "$part"/*; do
        echo "== $program"
        timeout --foreground --verbose --kill-after=10 20m "./$program" || failed="$failed $program"
    done
done

[ -z "$failed" ] || { echo "failed:$failed" >&2 && exit 1; }
echo "all passed"
