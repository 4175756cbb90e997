"""`python -m benchmarks [NAME…]` runs the named benchmarks, or all of them. Each has its own --help."""

import subprocess
import sys

NAMES = ("calls", "scale", "paths", "queue", "connectors", "listeners", "resources", "admin_screens", "crash")

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"No benchmark is called {', '.join(unknown)}. There are: {', '.join(NAMES)}.")
failed = []
for name in sys.argv[1:] or NAMES:
    print(f"\n## {name}\n", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode:
        failed.append(name)
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
