"""Run real applications on the driver that OCL_ICD_VENDORS selects, and check their results.

Prints one line for each check. The applications' own output goes to FOLDER/logs.
"""

import argparse
import hashlib
import importlib.metadata
import os
import re
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

COLOUR = re.compile(r"\x1b\[\d+m")
# A vector of the OpenWall bcrypt test suite, for the password U*U.
BCRYPT_HASH = "$2a$05$CCCCCCCCCCCCCCCCCCCCC.E5YPO9kmyuRGyh0XouQYb4YMJKvyoeW"


@dataclass
class Check:
    """A command that must exit with 0, and what its output must and must not match."""

    name: str
    command: list[str]
    needs: str
    forbids: str | None = None
    folder: Path | None = None


def fetch(command: list[str], folder: Path, pattern: str) -> Path:
    """The file that `command` downloads into `folder`, unless it is there already."""
    if not any(folder.glob(pattern)):
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return max(folder.glob(pattern))


def pyopencl(folder: Path) -> Iterator[Check]:
    # Only the source distribution has the tests.
    version = importlib.metadata.version("pyopencl")
    download = [sys.executable, "-m", "pip", "download", "--no-deps", "--no-binary", "pyopencl", f"pyopencl=={version}"]
    prefix = f"pyopencl-{version}/test/"
    with tarfile.open(fetch(download, folder, f"pyopencl-{version}.tar.gz")) as archive:
        archive.extractall(folder, [member for member in archive if member.name.startswith(prefix) and member.isfile()])
    # One line reads an attribute that pyopencl no longer has; the test skips it for PoCL and for Intel.
    wrapper = folder / prefix / "test_wrapper.py"
    wrapper.write_text(re.sub(r"(?m)^ +img\.image\.depth.*\n", "", wrapper.read_text()))
    for file in sorted((folder / prefix).glob("test_*.py")):
        command = [sys.executable, "-m", "pytest", "-q", "-c", os.devnull, "-p", "no:cacheprovider", file.name]
        yield Check(f"pyopencl-{file.stem}", command, needs=r"\d+ passed.*", folder=file.parent)


def clblast(_folder: Path) -> Iterator[Check]:
    for routine in ("axpy", "dot", "gemv", "gemm", "trsm"):
        # A kernel that does not compile is marked with a backslash, and counts only as skipped.
        yield Check(
            f"clblast-{routine}",
            [f"clblast_test_x{routine}"],
            needs=r"[1-9]\d* test\(s\) passed",
            forbids=r"(?m)^ {3}[:.o-]*[X/\\][:.oX/\\-]*$|[1-9]\d* test\(s\) failed",
        )


def clfft(_folder: Path) -> Iterator[Check]:
    transforms = {
        "1d": "-x 1024",
        "1d-mixed-radix": "-x 1920 --inv -o",
        "1d-large": "-x 262144",
        "2d-double": "-x 256 -y 120 --double",
        "3d": "-x 32 -y 27 -z 25 -b 2",
        "real": "-x 512 -y 64 -o --inLayout 5 --outLayout 3",
    }
    for name, options in transforms.items():
        yield Check(f"clfft-{name}", ["clFFT-client", *options.split()], needs=r"\*PASS\*", forbids=r"\*FAIL\*")


def hashcat(_folder: Path) -> Iterator[Check]:
    password = "U*U"
    modes = {
        "md5": ("0", hashlib.md5(password.encode()).hexdigest()),
        "sha256": ("1400", hashlib.sha256(password.encode()).hexdigest()),
        "bcrypt": ("3200", BCRYPT_HASH),
    }
    for name, (mode, digest) in modes.items():
        command = ["hashcat", "--opencl-device-types", "1,2", "--optimized-kernel-enable", "--hash-type", mode]
        yield Check(
            f"hashcat-{name}", [*command, "--benchmark"], needs=r"Speed\.#1\.+: +[1-9].*?H/s", forbids="self-test"
        )
        search = ["--potfile-disable", "--quiet", "--attack-mode", "3", digest, "?u*U"]
        yield Check(f"hashcat-{name}-search", command + search, needs=re.escape(f":{password}"), forbids="self-test")


def darktable(folder: Path) -> Iterator[Check]:
    # Unpacked rather than installed, which would bring a desktop with it.
    package = fetch(["apt-get", "download", "darktable"], folder, "darktable_*.deb")
    subprocess.run(["dpkg-deb", "--extract", package, folder / "darktable"], check=True)
    script = Path(__file__).resolve().with_name("build_darktable.py")
    command = [sys.executable, str(script), str(folder / "darktable/usr/share/darktable/kernels")]
    yield Check("darktable", command, needs=r"[1-9]\d* kernels in \d+ programs")


APPLICATIONS: list[Callable[[Path], Iterator[Check]]] = [pyopencl, clblast, clfft, hashcat, darktable]


def run(check: Check, home: str, log: Path, timeout: float) -> tuple[bool, str]:
    """Whether the check passes, and what shows it."""
    # A fresh home keeps the caches of an earlier build out.
    variables = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")} | {"HOME": home}
    with log.open("w") as output:
        try:
            status = subprocess.call(
                check.command,
                cwd=check.folder or home,
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                timeout=timeout,
            )
        except subprocess.TimeoutExpired:
            return False, f"no end after {timeout:.0f} s"
        except FileNotFoundError:
            return False, f"{check.command[0]} is not installed"
    text = COLOUR.sub("", log.read_text(errors="replace"))
    if status != 0:
        return False, f"exit status {status}"
    if check.forbids and (fault := re.search(check.forbids, text)):
        return False, fault.group().strip()
    evidence = re.search(check.needs, text)
    return (True, evidence.group()) if evidence else (False, f"nothing in the output matches {check.needs}")


def main() -> int:
    names = [application.__name__ for application in APPLICATIONS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*", help=f"the start of a check's name, such as {', '.join(names)}")
    parser.add_argument("--folder", type=Path, required=True, help="for downloads and logs")
    parser.add_argument("--timeout", type=float, default=3600, help="seconds for one check")
    options = parser.parse_args()
    wanted = tuple(options.checks or names)
    folder = options.folder.resolve()
    (folder / "logs").mkdir(parents=True, exist_ok=True)

    verdicts = []
    applications = [each for each in APPLICATIONS if any(start.split("-")[0] == each.__name__ for start in wanted)]
    with tempfile.TemporaryDirectory() as home:
        for check in (check for each in applications for check in each(folder) if check.name.startswith(wanted)):
            start, log = time.monotonic(), folder / "logs" / f"{check.name}.log"
            passed, evidence = run(check, home, log, options.timeout)
            detail = evidence if passed else f"{evidence}; see {log}"
            print(
                f"{'pass' if passed else 'FAIL'} {check.name:<36} {time.monotonic() - start:6.0f} s  {detail}",
                flush=True,
            )
            verdicts.append(passed)
    if not verdicts:
        parser.error("no check has such a name")
    print(f"{sum(verdicts)} of {len(verdicts)} checks passed")
    return int(not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
