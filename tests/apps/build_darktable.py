"""Build each program that darktable's programs.conf lists, with darktable's options, and create its kernels."""

import sys
import time
from pathlib import Path

import pyopencl as cl


def main(folder: Path) -> int:
    lines = (line.partition("#")[0].split() for line in (folder / "programs.conf").read_text().splitlines())
    files = [words[0] for words in lines if words]
    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    options = ["-w", "-cl-fast-relaxed-math", "-DUNKNOWN=1", f'-I"{folder}"']
    kernels = failures = 0
    for file in files:
        start = time.monotonic()
        try:
            count = len(cl.Program(context, (folder / file).read_text()).build(options).all_kernels())
        except cl.Error as error:
            print(f"{file}: {error}", flush=True)
            failures += 1
        else:
            print(f"{file}: {count} kernels, {time.monotonic() - start:.2f} s", flush=True)
            kernels += count
    print(f"{kernels} kernels in {len(files) - failures} programs; {failures} programs failed")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
