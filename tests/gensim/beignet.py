#!/usr/bin/python3
"""Runs Debian 11's Beignet on gensim: its self-test, then the tests of its `utest_run`.

The packages come from the Debian mirror in this machine's apt settings, and are unpacked, not installed.
"""

import argparse
import os
import re
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

PACKAGES = ["beignet-opencl-icd", "beignet-dev"]
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
NEEDS_VIDEO_HARDWARE = {"builtin_kernel_block_motion_estimate_intel"}
PASS, SKIP = "pass", "skip"


def debian_mirror() -> str:
    query = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]
    mirrors = subprocess.check_output(query, text=True).split()
    if not mirrors:
        sys.exit("apt knows no Debian mirror; run `apt-get update` first")
    return mirrors[0]


def unpack(folder: Path) -> Path:
    """Returns the root of the unpacked packages, and fetches them if they are not there yet."""
    root = folder / "root"
    if root.exists():
        return root
    for part in ("lists/partial", "cache/archives/partial"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    (folder / "sources.list").write_text(f"deb [signed-by={KEYRING}] {debian_mirror()} bullseye main\n")
    settings = {
        "Dir::Etc::sourcelist": folder / "sources.list",
        "Dir::Etc::sourceparts": "-",
        "Dir::State::lists": folder / "lists",
        "Dir::Cache": folder / "cache",
    }
    apt = ["apt-get", "-qq", *(f"--option={name}={value}" for name, value in settings.items())]
    subprocess.run([*apt, "update"], check=True)
    subprocess.run([*apt, "download", *PACKAGES], check=True, cwd=folder)
    for package in folder.glob("*.deb"):
        subprocess.run(["dpkg", "--extract", package, folder / "unpacking"], check=True)
    return (folder / "unpacking").rename(root)


class Beignet:
    def __init__(self, gensim: Path, folder: Path) -> None:
        root = unpack(folder)
        self.gensim, self.folder = gensim, folder
        self.library = root / "usr/lib/x86_64-linux-gnu/beignet"
        paths = {
            "OCL_ICD_VENDORS": self.library / "libcl.so",
            "OCL_GBE_PATH": self.library / "libgbe.so",
            "OCL_INTERP_PATH": self.library / "libgbeinterp.so",
            "OCL_BITCODE_LIB_PATH": self.library / "beignet.bc",
            "OCL_BITCODE_LIB_20_PATH": self.library / "beignet_20.bc",
            "OCL_HEADER_FILE_DIR": self.library / "include",
            # The precompiled headers work only where the package would install them.
            "OCL_PCH_PATH": root / "absent",
            "OCL_PCH_20_PATH": root / "absent",
            "OCL_KERNEL_PATH": root / "usr/share/beignet/test_kernels",
            "LD_LIBRARY_PATH": self.library,
        }
        self.variables = {name: str(path) for name, path in paths.items()}

    def run(self, device: str, *arguments: str) -> tuple[int, str]:
        program = str(self.library / "utest_run")
        command = [str(self.gensim), "--device", device, "--watchdog", "120", "--no-ban", "--", program, *arguments]
        done = subprocess.run(
            command, env=os.environ | self.variables, cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        return done.returncode, done.stdout.decode(errors="replace")

    def list_tests(self, device: str) -> list[str]:
        """Beignet offers a device only after its self-test kernel has given the right answer there."""
        status, output = self.run(device, "-l")
        if status != 0 or "device_name" not in output or "self-test failed" in output:
            sys.exit(f"Beignet's self-test failed on {device}:\n{output}")
        print(f"Beignet's self-test passed on {device}", flush=True)
        return [name for name in re.findall(r"^(\w+)$", output, re.MULTILINE) if name not in NEEDS_VIDEO_HARDWARE]

    def run_together(self, device: str) -> dict[str, str]:
        """Runs all tests in one process, which compiles far less. A crash or a GPU reset there can spoil later ones."""
        _, output = self.run(device, "-n")
        (self.folder / f"{device}.log").write_text(output)
        texts = re.findall(r".*?\[(?:SUCCESS|FAILED)\]", output, re.DOTALL)
        return {name: verdict(text) for text in texts for name in re.findall(r"^(\w+)\(\)", text, re.MULTILINE)[-1:]}

    def run_alone(self, device: str, test: str) -> str:
        status, output = self.run(device, "-c", test)
        return verdict(output, status)


def verdict(output: str, status: int = 0) -> str:
    """`PASS`, `SKIP`, or why a test failed. One that lacks a feature says so, and then claims success."""
    if reason := re.search(r"\w+ violation: .*\n.*|Error: .*", output):
        return reason[0]
    if status != 0 or "[SUCCESS]" not in output or "[FAILED]" in output:
        return f"exit status {status}"
    return SKIP if "Skip!" in output else PASS


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gensim", type=Path, help="the gensim program")
    parser.add_argument("folder", type=Path, help="where to keep the packages")
    parser.add_argument("--device", nargs="+", default=["ivb", "byt", "hsw", "bdw", "skl"])
    parser.add_argument("--match", default="", help="only tests whose name matches this regex")
    parser.add_argument("--every", type=int, default=1, help="only every Nth test")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--need", type=float, default=95, help="exit 1 if a lower percentage passes")
    options = parser.parse_args()

    beignet = Beignet(options.gensim.resolve(), options.folder.resolve())
    enough = True
    for device in options.device:
        tests = [test for test in beignet.list_tests(device) if re.search(options.match, test)][:: options.every]
        verdicts = {} if options.match or options.every > 1 else beignet.run_together(device)
        rest = [test for test in tests if verdicts.get(test) not in (PASS, SKIP)]
        with ThreadPoolExecutor(options.jobs) as pool:
            for test, outcome in zip(rest, pool.map(beignet.run_alone, [device] * len(rest), rest), strict=True):
                verdicts[test] = outcome
                if outcome not in (PASS, SKIP):
                    print(f"{test}: {outcome}", flush=True)
        totals = Counter(verdicts[test] for test in tests)
        passed, tried = totals[PASS], len(tests) - totals[SKIP]
        print(f"Beignet on {device}: {passed} of {tried} tests pass, and {totals[SKIP]} more are skipped", flush=True)
        enough &= tried > 0 and 100 * passed >= options.need * tried
    return int(not enough)


if __name__ == "__main__":
    sys.exit(main())
