"""Longer runs: `python -m tests.fuzz --help`."""

import sys
from random import Random

import click


@click.group()
def main():
    pass


@main.command("growth")
@click.argument("cases", nargs=-1)
def measure_growth(cases):
    """Time the pathological inputs at their usual size and at ten times that."""
    from tests.fuzz.runner import PATHOLOGICAL_CASES, run_pathological_case, start_sandbox

    with start_sandbox() as process:
        for case in cases or PATHOLOGICAL_CASES:
            *_, small_seconds = process.submit(run_pathological_case, case, 1).result()
            result_counts, failures, size, large_seconds = process.submit(
                run_pathological_case, case, 10
            ).result()
            (result,) = failures or result_counts
            timings = f"{small_seconds:7.3f} s {large_seconds:7.3f} s"
            click.echo(f"{case:32}{size:>11,} bytes {timings}  {result}")


@main.command("guided")
@click.argument("name")
@click.option("--seconds", default=60)
def run_guided_fuzzing(name, seconds):
    """Fuzz one target, guided by coverage. Needs atheris. A failing input is saved as crash-*."""
    import atheris

    with atheris.instrument_imports(include=["murphy"]):
        from tests.fuzz.mutations import mutate_once
        from tests.fuzz.runner import TARGETS, apply_sandbox_limits, run_input

    target = TARGETS[name]
    samples = target.samples()

    def mutate_input(data, max_size, seed):
        random = Random(seed)
        if not data or random.random() < 0.05:
            return random.choice(samples)[:max_size]
        use_custom_mutator = random.random() < 0.6
        return (
            mutate_once(data, samples, random)[:max_size]
            if use_custom_mutator
            else atheris.Mutate(data, max_size)
        )

    options = f"-max_total_time={seconds}", "-max_len=20000", "-len_control=0"
    atheris.Setup(
        [sys.argv[0], *options], lambda data: run_input(target, data), custom_mutator=mutate_input
    )
    apply_sandbox_limits()
    atheris.Fuzz()


if __name__ == "__main__":
    main()
