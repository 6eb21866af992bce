"""The command `cruller`, as the wheel installs it. The program itself lies beside the driver."""

import os
import sys
from pathlib import Path


def main() -> None:
    os.execv(Path(__file__).parent / "pyopencl/.libs/cruller", ["cruller", *sys.argv[1:]])


if __name__ == "__main__":
    main()
