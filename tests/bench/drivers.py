"""Names OpenCL drivers, installs the peers, and runs commands that see one driver only."""

import argparse
import ctypes
import os
import re
import resource
import shutil
import signal
import site
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

BENCH = Path(__file__).resolve().parent
CONDA_PEERS = {"pocl": "pocl-cpu", "intel": "intel-opencl-rt"}
DEBIAN_POCL = Path("/etc/OpenCL/vendors/pocl.icd")
# A driver from conda-forge cannot be loaded once the system's older copies of these are in the process.
CONDA_RUNTIMES = ["libstdc++.so.6", "libtbb.so.12"]
THREAD_VARIABLES = ["CRULLER_THREADS", "POCL_MAX_PTHREAD_COUNT", "POCL_CPU_MAX_CU_COUNT", "OMP_NUM_THREADS"]
PR_SET_CHILD_SUBREAPER = 36

Command = Sequence[str | Path]


class Failure(Exception):
    """A wrong result, an error, a crash or a timeout."""


@dataclass(frozen=True)
class Driver:
    name: str
    location: Path | None  # an .icd file, a folder of them, or the library; None is no driver at all

    @staticmethod
    def parse(text: str) -> "Driver":
        name, _, location = text.partition("=")
        path = Path(location).absolute()
        if not (name and location and (path.is_file() or any(path.glob("*.icd")))):
            raise argparse.ArgumentTypeError(f"{text}: not NAME=(.icd file, its folder, or library)")
        return Driver(name, path)

    def __str__(self) -> str:
        return f"{self.name}={self.location}"

    def libraries(self) -> list[Path]:
        if self.location is None:
            return []
        files = sorted(self.location.glob("*.icd")) if self.location.is_dir() else [self.location]
        return [Path(file.read_text().strip()) if file.suffix == ".icd" else file for file in files]

    def environment(self, home: Path) -> dict[str, str]:
        """Variables that leave only this driver in sight. Its caches live in `home`, so a new one gives a first run."""
        vendors = home / "vendors"
        vendors.mkdir(parents=True, exist_ok=True)
        for number, library in enumerate(self.libraries()):
            (vendors / f"{number}.icd").write_text(f"{library}\n")
        env = {key: value for key, value in os.environ.items() if not key.startswith(("OCL_ICD_", "CRULLER_CACHE"))}
        env |= dict.fromkeys(["HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "POCL_CACHE_DIR", "TMPDIR"], str(home))
        env |= {"OCL_ICD_VENDORS": f"{vendors}/", "PYOPENCL_NO_CACHE": "1"}
        env |= {"PYTHONPATH": str(BENCH), "PYTHONUSERBASE": site.getuserbase(), "PYTHONDONTWRITEBYTECODE": "1"}
        prefixes = [each for library in self.libraries() for each in library.parents if (each / "conda-meta").is_dir()]
        runtimes = [prefix / "lib" / name for prefix in prefixes for name in CONDA_RUNTIMES]
        if preloads := [str(path) for path in runtimes if path.exists()]:
            env["LD_PRELOAD"] = ":".join(preloads)
        return env

    def run(
        self,
        command: Command,
        home: Path,
        timeout: float = 3600,
        cwd: Path | None = None,
        variables: Mapping[str, str] | None = None,
        prepare: Callable[[], None] | None = None,
    ) -> str:
        """What the command printed. It runs in `home` unless `cwd` is given."""
        env = self.environment(home) | dict(variables or {})
        with tempfile.TemporaryFile("w+", errors="replace") as log:
            child = subprocess.Popen(
                command, env=env, cwd=cwd or home, stdout=log, stderr=log, process_group=0, preexec_fn=prepare
            )
            try:
                status = child.wait(timeout)
            except subprocess.TimeoutExpired:
                raise Failure(f"timed out after {timeout:g} s") from None
            finally:
                if child.poll() is None:
                    os.killpg(child.pid, signal.SIGKILL)
                    child.wait()
            log.seek(0)
            text = log.read()
        if status != 0:
            cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            last_line = text.strip().rpartition("\n")[2]
            raise Failure(reported(text).get("error", f"{cause}: {last_line}")[:400])
        return text

    def run_on_one_core(self, command: Command, home: Path, limit: int | None = None) -> tuple[float, str]:
        """The processor seconds of all the command's processes, and its output. Each may take `limit` seconds."""

        def confine() -> None:
            os.sched_setaffinity(0, {int(os.environ.get("CORE", min(os.sched_getaffinity(0))))})
            if limit:
                resource.setrlimit(resource.RLIMIT_CPU, (limit, limit))

        # A compiler that outlives its application becomes our child, and is counted too.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        before = children_seconds()
        try:
            text = self.run(command, home, variables=dict.fromkeys(THREAD_VARIABLES, "1"), prepare=confine)
        finally:
            with suppress(ChildProcessError):
                while True:
                    os.wait()
        return children_seconds() - before, text


def children_seconds() -> float:
    """The processor time of the child processes that have ended."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def reported(output: str) -> dict[str, str]:
    """The '@key value' lines by which a worker reports, amid whatever the driver prints."""
    return dict(re.findall(r"^@(\S+) (.*)$", output, re.MULTILINE))


def parser_with_drivers(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--driver",
        dest="drivers",
        type=Driver.parse,
        nargs="+",
        action="extend",
        required=True,
        metavar="NAME=ICD_DIR_OR_FILE",
        help="the subject, then its peers",
    )
    return parser


def install_peers(folder: Path) -> list[Driver]:
    peers = {}
    for name, package in CONDA_PEERS.items():
        prefix = folder / name
        if not prefix.exists() and shutil.which("micromamba"):
            print(f"installing {package} from conda-forge", flush=True)
            subprocess.call(["micromamba", "create", "--quiet", "--yes", "-p", prefix, "-c", "conda-forge", package])
        if icd := next(prefix.glob("etc/OpenCL/vendors/*.icd"), None):
            peers[name] = icd
        else:
            print(f"could not install {package}: it takes micromamba and conda-forge", flush=True)
    if "pocl" not in peers and DEBIAN_POCL.exists():
        print("using Debian's older PoCL instead", flush=True)
        peers["pocl"] = DEBIAN_POCL
    return [Driver(name, icd) for name, icd in peers.items()]
