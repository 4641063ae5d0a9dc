"""Run all benchmarks, or those named, and print a Markdown table. A missed target fails."""

import importlib
import pkgutil
import sys

import benchmarks


def figure(value: float) -> str:
    """Three significant digits, with no exponent."""
    return f"{float(f'{value:.3g}'):,g}"


def main(wanted: list[str]) -> int:
    names = [m.name for m in pkgutil.iter_modules(benchmarks.__path__) if m.name != "__main__"]
    if unknown := set(wanted) - set(names):
        sys.exit(f"no benchmark named {', '.join(sorted(unknown))}")
    print("| measure | ours | beside | ratio | target |\n|---|---|---|---|---|", flush=True)
    missed = 0
    for name in wanted or names:
        module = importlib.import_module(f"benchmarks.{name}")
        for line in getattr(module, "measure", list)():
            target = "" if line.max_ratio is None else f"≤ {line.max_ratio:.3g}"
            print(
                f"| {line.what} | {figure(line.ours)} {line.unit} "
                f"| {line.baseline_name}: {figure(line.baseline)} {line.unit} "
                f"| {line.ratio:.3g} | {target}{'' if line.met else ' MISSED'} |",
                flush=True,
            )
            missed += not line.met
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
