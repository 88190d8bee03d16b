"""Checks the kernels for other CPUs, from x86-64 Debian: python -m scripts.check_cpus"""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from scripts.scratch import LEVELLED_TESTS, built_copy, require_programs, run_kernel_tests
from scripts.sysroot import PI_4, PI_5, Sysroot
from scripts.vector_code import AVX2, AVX512, NEON, NEON_DOT, SSE2, check_vector_loops

_CROSS_COMPILER = "aarch64-linux-gnu-gcc"
# The oldest that numpy's wheels run on. It has no AVX.
_OLD_X86_CPU = "Nehalem"


def check_aarch64(sysroot: Sysroot) -> None:
    require_programs(
        {_CROSS_COMPILER: "gcc-aarch64-linux-gnu", "qemu-aarch64": "qemu-user", "apt-get": "apt"}
    )
    sysroot.fetch()
    include, setting = sysroot.root / "usr/include", sysroot.build_setting
    headers = f"-I{include}/python{setting('py_version_short')} -idirafter {include}"
    build = {
        "CC": _CROSS_COMPILER,
        "LDSHARED": f"{_CROSS_COMPILER} -shared",
        "CFLAGS": f"{setting('CFLAGS')} {headers}",
        "SETUPTOOLS_EXT_SUFFIX": setting("EXT_SUFFIX"),
    }
    with built_copy(build) as tree:
        check_vector_loops(tree, NEON)
        check_vector_loops(tree, NEON_DOT)
        run_kernel_tests(sysroot.python(PI_4), tree)
        run_kernel_tests(sysroot.python(PI_5), tree, tests=LEVELLED_TESTS)
    print(f"aarch64: every hot loop is NEON code, and the tests pass on a {PI_4} and a {PI_5}.")


def check_x86_64() -> None:
    require_programs({"objdump": "binutils", "qemu-x86_64": "qemu-user"})
    with built_copy({}) as tree:
        check_vector_loops(tree, AVX512)
        check_vector_loops(tree, AVX2)
        check_vector_loops(tree, SSE2)
        run_kernel_tests(["qemu-x86_64", "-cpu", _OLD_X86_CPU, sys.executable], tree)
    print(f"x86-64: every hot loop has an AVX2 clone, and the tests pass on a {_OLD_X86_CPU}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["aarch64", "x86-64"])
    parser.add_argument("--sysroot", type=Path, help="keep the arm64 downloads in this folder")
    arguments = parser.parse_args()
    if arguments.only != "x86-64":
        with TemporaryDirectory(prefix="sysroot-") as folder:
            check_aarch64(Sysroot(Path(arguments.sysroot or folder).resolve()))
    if arguments.only != "aarch64":
        check_x86_64()


if __name__ == "__main__":
    main()
