#!/usr/bin/env python3
"""Prints the copyright file of a package: our licences, then those of all that is linked into each CRATE."""

import json
import os
import platform
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

HOST = f"{platform.machine()}-unknown-linux-gnu"
NOTICE_NAMES = ("LICENSE", "LICENCE", "COPYING", "COPYRIGHT", "NOTICE", "UNLICENSE")
PREAMBLE = """\
Cruller is offered under the MIT licence or the Apache licence, version 2.0, at your choice.

It contains parts of Rust's standard library (MIT OR Apache-2.0, the Rust Project Developers)."""
COMPILER = "cruller-codegen"
IN_THE_COMPILER = """
It contains LLVM and clang (Apache-2.0 WITH LLVM-exception, the LLVM Project), Zstandard (BSD-3-Clause, Meta Platforms)
and parts of GCC's C++ library (GPL-3.0 WITH GCC-exception-3.1, the Free Software Foundation)."""
# The Debian package and the conda package that hold each one's licence.
LIBRARIES = {"LLVM and clang": ("llvm-22-dev", "llvmdev"), "Zstandard": ("libzstd-dev", "zstd-static")}


def library_notice(debian_package: str, conda_package: str) -> str:
    """The licence of a library, from the package that it was linked from."""
    config = Path(os.environ.get("LLVM_SYS_221_PREFIX", ""), "bin/llvm-config")
    command = config if "LLVM_SYS_221_PREFIX" in os.environ else "llvm-config-22"
    prefix = Path(subprocess.check_output([command, "--prefix"], text=True).strip())
    files = [Path("/usr/share/doc", debian_package, "copyright")]
    for record in prefix.glob(f"conda-meta/{conda_package}-[0-9]*.json"):
        files = sorted(Path(json.loads(record.read_text())["extracted_package_dir"], "info/licenses").rglob("*"))
    text = "\n\n".join(path.read_text().strip() for path in files if path.is_file())
    return text or sys.exit(f"Packages need the licence in Debian's {debian_package} or conda's {conda_package}.")


def cargo(*arguments: str) -> str:
    return subprocess.check_output(["cargo", *arguments], text=True)


def main(crates: list[str]) -> None:
    packages = [f"--package={crate}" for crate in crates]
    tree = cargo("tree", *packages, "--edges", "normal,no-proc-macro", "--prefix", "none", "--target", HOST)
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    metadata = json.loads(cargo("metadata", "--format-version", "1", "--filter-platform", HOST))

    print(PREAMBLE + (IN_THE_COMPILER if COMPILER in crates else "") + "\n\nIt contains these crates:\n")
    users: defaultdict[str, list[str]] = defaultdict(list)
    for path in sorted(Path().glob("LICENSE-*")):
        users[path.read_text().strip()].append("Cruller")
    if COMPILER in crates:
        for name, sources in LIBRARIES.items():
            users[library_notice(*sources)].append(name)
    for package in metadata["packages"]:
        if package["source"] and (package["name"], "v" + package["version"]) in linked:
            print(f"  {package['name']} {package['version']}: {package['license']}")
            for path in sorted(Path(package["manifest_path"]).parent.iterdir()):
                if path.is_file() and path.name.upper().startswith(NOTICE_NAMES):
                    users[path.read_text().strip()].append(package["name"])
    for text, names in users.items():
        print(f"\n{'=' * 79}\nFor {', '.join(names)}:\n\n{text}")


if __name__ == "__main__":
    main(sys.argv[1:])
