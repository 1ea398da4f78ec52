"""Runs pitviper beside the peers that are installed. Usage: run.py [SECTION ...]"""

import os
import platform
import sys

import accuracy
import agent
import cost
import ebpf
import ebpf_program
import folder
import heap
import html_report
import labels
import memory
import native
import own_views
import perf_map
import profilers
import recording
import report
import runtimes
import scheduling
import sleepers
import stuck
import tasks
import waits
import workers

SECTIONS = {
    "agent": agent.run,
    "cost": cost.run_samples,
    "crowd": scheduling.run_crowd,
    "ebpf": ebpf.run,
    "ebpf-program": ebpf_program.run,
    "folder": folder.run,
    "footprint": cost.run_footprint,
    "heap": heap.run,
    "html": html_report.run,
    "labels": labels.run,
    "memory": memory.run,
    "merge": stuck.run_merge,
    "native": native.run,
    "own-views": own_views.run,
    "perf-map": perf_map.run,
    "recording": recording.run,
    "report": report.run,
    "runtimes": runtimes.run,
    "scheduling": scheduling.run_truth,
    "sleepers": sleepers.run,
    "tasks": tasks.run,
    "truth": accuracy.run,
    "waits": waits.run,
    "when-stuck": stuck.run_wait,
    "workers": workers.run_accuracy,
    "workers-cost": workers.run_cost,
}


def main(wanted: list[str]) -> None:
    if not set(wanted) <= SECTIONS.keys():
        sys.exit(f"sections: {', '.join(SECTIONS)}")
    print(f"Linux {platform.release()}, {os.cpu_count()} CPUs")
    profilers.leave_targets_cpu()
    for name in wanted or SECTIONS:
        SECTIONS[name]()


if __name__ == "__main__":
    main(sys.argv[1:])
