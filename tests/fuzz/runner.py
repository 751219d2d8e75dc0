"""Runs a parser in a process with time and memory limits and no network."""

import resource
import signal
import sys
import time
import traceback
import warnings
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from itertools import chain
from multiprocessing import get_context
from random import Random

import psutil

from tests.fuzz.mutations import generate_mutant
from tests.fuzz.pathological import PATHOLOGICAL_CASES
from tests.fuzz.targets import TARGETS

# CPU time, which does not depend on the machine's load.
CPU_SECONDS = 10
EXTRA_MEMORY_BYTES = 2**30


class SandboxViolation(BaseException):
    """Not an Exception, so that no parser catches it as an input error."""


def _block_network(event, _):
    if event.startswith("socket.") and event != "socket.gethostname":
        raise SandboxViolation(event)


def _raise_timeout(*_):
    raise SandboxViolation("Out of time")


def apply_sandbox_limits():
    memory = psutil.Process().memory_info().vms + EXTRA_MEMORY_BYTES
    resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    signal.signal(signal.SIGPROF, _raise_timeout)
    sys.addaudithook(_block_network)
    # A warning would reach a command's user as noise from a library.
    warnings.simplefilter("error")


def start_sandbox():
    return ProcessPoolExecutor(1, get_context("spawn"), apply_sandbox_limits)


@contextmanager
def _limit_cpu_time(seconds):
    # The kernel ends a loop in C, which the timer's handler cannot interrupt.
    hard_limit = resource.getrlimit(resource.RLIMIT_CPU)[1]
    resource.setrlimit(
        resource.RLIMIT_CPU, (int(time.process_time() + 3 * CPU_SECONDS), hard_limit)
    )
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def run_input(target, data, seconds=CPU_SECONDS):
    """Returns "accepted" or "rejected". Any unexpected exception propagates."""
    with _limit_cpu_time(seconds):
        try:
            target.parse(data)
        except target.expected_errors:
            return "rejected"
    return "accepted"


def run_inputs(target, inputs, seconds=CPU_SECONDS):
    """The count of each result, and the shortest input for each source line that raised."""
    result_counts, failures = Counter(), {}
    for data in inputs:
        try:
            result_counts[run_input(target, data, seconds)] += 1
        except (Exception, SandboxViolation) as error:
            frames = traceback.extract_tb(error.__traceback__)
            product_frames = [item for item in frames if "/murphy/" in item.filename] or frames
            frame = product_frames[-1]
            location = f"{type(error).__name__} at {frame.filename}:{frame.lineno}"
            failures[location] = min(failures.get(location, data), data, key=len)
    return result_counts, failures


def fuzz_target(name, seed, scale):
    target, random = TARGETS[name], Random(f"{name} {seed}")
    samples = target.samples()
    mutants = (generate_mutant(samples, random) for _ in range(target.inputs * scale))
    return run_inputs(target, chain(samples, mutants))


def run_pathological_case(case, times=10):
    """Returns the result counts, the failures, the input's length and the CPU seconds."""
    name, build_input, usual_size = PATHOLOGICAL_CASES[case]
    data, start = build_input(usual_size * times).encode(), time.process_time()
    result_counts, failures = run_inputs(TARGETS[name], [data])
    return result_counts, list(failures), len(data), time.process_time() - start
