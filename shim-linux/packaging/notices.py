#!/usr/bin/env python3
"""Prints the copyright file of a package: our licences, then those of each crate that is linked into CRATE."""

import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

HOST = "x86_64-unknown-linux-gnu"
NOTICE_NAMES = ("LICENSE", "LICENCE", "COPYING", "COPYRIGHT", "NOTICE", "UNLICENSE")
PREAMBLE = """\
Cruller is offered under the MIT licence or the Apache licence, version 2.0, at your choice.

It contains parts of Rust's standard library (MIT OR Apache-2.0, the Rust Project Developers)."""
CLANG = """
It contains LLVM and clang (Apache-2.0 WITH LLVM-exception, the LLVM Project)."""
LLVM_NOTICE = Path("/usr/share/doc/llvm-22-dev/copyright")


def cargo(*arguments: str) -> str:
    return subprocess.check_output(["cargo", *arguments], text=True)


def main(crate: str) -> None:
    tree = cargo("tree", "--package", crate, "--edges", "normal,no-proc-macro", "--prefix", "none", "--target", HOST)
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    metadata = json.loads(cargo("metadata", "--format-version", "1", "--filter-platform", HOST))

    print(PREAMBLE + (CLANG if crate == "cruller-codegen" else "") + "\n\nIt contains these crates:\n")
    users: defaultdict[str, list[str]] = defaultdict(list)
    for path in sorted(Path().glob("LICENSE-*")):
        users[path.read_text().strip()].append("Cruller")
    if crate == "cruller-codegen":
        users[LLVM_NOTICE.read_text().strip()].append("LLVM and clang")
    for package in metadata["packages"]:
        if package["source"] and (package["name"], "v" + package["version"]) in linked:
            print(f"  {package['name']} {package['version']}: {package['license']}")
            for path in sorted(Path(package["manifest_path"]).parent.iterdir()):
                if path.is_file() and path.name.upper().startswith(NOTICE_NAMES):
                    users[path.read_text().strip()].append(package["name"])
    for text, names in users.items():
        print(f"\n{'=' * 79}\nFor {', '.join(names)}:\n\n{text}")


if __name__ == "__main__":
    main(sys.argv[1])
