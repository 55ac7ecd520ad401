"""--complete-suite and its kin: a pytest run for each job, so that a kill loses at most the one that is running."""

import re
import shlex
import sys
from collections.abc import Iterator
from dataclasses import dataclass

import pytest

from ...backend import USUAL_API
from ...errors import ResultsError
from ...folders import captures_folder
from ...terminal import expanded, show, warn
from ...text import counted, printable
from ...units import duration_text
from ..results.encoding import has_entry
from ..results.store import ResultsFile
from . import jobs
from .jobs import SuiteCase, SuiteJob
from .launch import FAILED, INTERRUPTED, UNCONFIRMED, Ending, launch
from .lines import line
from .machine import Probe
from .pipes import NO_READER
from .request import BadRequest, Request
from .runs import PytestRun
from .status import FINAL, StatusFile
from .translate import CAPTURE_SECONDS, on, unwatched_note

#: For a capture whose score is saved: just long enough to reach it, and kept out of results.json.
_CAPTURE_ONLY = (f"--gpu-time={CAPTURE_SECONDS + 1}", "--gpu-no-results")
_CAPTURE_ONLY_SHARE = 0.6
#: pytest's arguments with which a job leaves no formal record, so that how it ended says nothing of the formal one.
_TRIAL = re.compile(r"-m|--benchmark-skip|--gpu-(set|time|frames|flights|validate|no-results)\b")
#: In the reason for a skip that only an extra would mend.
_LACKS_EXTRA = "pip install"
_UNEVENTFUL = (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED)
_WORST_FIRST = ("failed", "unsupported", "review", "success")


@dataclass(frozen=True)
class Task:
    job: SuiteJob
    #: Empty if only the capture is missing.
    unscored: tuple[SuiteCase, ...]
    captures: bool

    @property
    def seconds(self) -> float:
        return sum(part.seconds for part in self.unscored) or _CAPTURE_ONLY_SHARE * self.job.parts[0].seconds


class Suite:
    def __init__(self, request: Request, machine: Probe) -> None:
        self._request = request
        self._machine = machine
        self._results = ResultsFile(request.take("--gpu-results"))
        self._statuses = StatusFile(self._results.path)
        self._captures = expanded(request.take("--gpu-artifacts") or captures_folder())
        self._notes: list[str] = []
        self._has_window = False
        self._trial = next((found[0] for found in map(_TRIAL.match, request.rest) if found), None)

    def run(self) -> int:
        if any(argument.startswith("-k") for argument in self._request.rest):
            raise BadRequest("a suite runs all of its entries. For only some, give --workload, or -m formal -k NAME")
        request, every = self._request, self._jobs()
        if self._trial:
            self._notes.append(f"with {self._trial} this is a trial, so {self._statuses.path.name} is left alone")
        fills, only_lists = request.take("--fill-missing"), request.take("--suite-list")
        is_confirmed = request.take("--yes") or not fills
        for note in (*self._notes, *request.ignored("a suite, whose entries are the formal ones")):
            warn(note)
        tasks = list(self._missing(every)) if fills else [Task(job, job.parts, job.captures) for job in every]
        show(self._announcement(tasks, len(every)))
        if only_lists or not tasks:
            return 0
        if not is_confirmed and not _can_ask():
            show([line("SUITE_CONFIRM_REQUIRED", missing=len(tasks), message="add --yes to run them")])
            return UNCONFIRMED
        if not (is_confirmed or _agrees()):
            return 0
        try:
            statuses = self._run_all(tasks)
        except (KeyboardInterrupt, BrokenPipeError) as cause:
            which = request.repeated("--gpu-suite", "--cpu-suite", "--complete-suite")
            again = [
                *request.rest,
                *which,
                *request.repeated("--backend", "--no-renderdoc", "--offscreen", "--headless"),
            ]
            warn(f"interrupted. To go on: {shlex.join(['mangekyo', *again, '--fill-missing', '--yes'])}")
            return INTERRUPTED if isinstance(cause, KeyboardInterrupt) else NO_READER
        has_no_score = statuses == {"unsupported"} and len(tasks) == len(every)
        return FAILED if has_no_score or statuses & {"failed", "capture_missing", "capture_failed"} else 0

    def _jobs(self) -> list[SuiteJob]:
        request, machine = self._request, self._machine
        has_gpu, has_cpu = request.take("--gpu-suite"), request.take("--cpu-suite")
        is_complete = request.take("--complete-suite") or not (has_gpu or has_cpu)
        request.take("--backend")
        captures = not request.take("--no-renderdoc") and is_complete
        is_offscreen = any([request.take("--offscreen"), request.take("--headless")])
        found: list[SuiteJob] = []
        if is_complete or has_gpu:
            devices = machine.chosen(request, "all", on_each_api=True)
            if captures and machine.why_no_capture:
                captures = False
                self._notes.append(f"nothing is captured: {machine.why_no_capture}")
            self._has_window = not (is_offscreen or machine.why_no_window)
            if machine.why_no_window and not is_offscreen:
                self._notes.append(f"{machine.why_no_window}, so the rendered entries are drawn offscreen")
            if captures or self._has_window:
                self._notes += dict.fromkeys(unwatched_note(one) for one in devices if one.api != USUAL_API)
            found += [job for device in devices for job in jobs.of_gpu(device, captures)]
        return [*found, *jobs.of_cpu()] if is_complete or has_cpu else found

    def _missing(self, every: list[SuiteJob]) -> Iterator[Task]:
        contents, statuses = self._results.read(), self._statuses.read()
        if contents.damage:
            warn(f"warning: {self._results.path} is damaged: {contents.damage}. What cannot be read counts as missing")
        for job in every:
            task = Task(job, job.unscored(contents.records), job.captures and not job.has_capture(self._captures))
            status, reason = statuses.get(job.key.casefold(), ("", ""))
            if not (task.unscored or task.captures):
                continue
            # A capture that could not be taken is no reason to go without the score.
            is_final = status in FINAL and not (task.unscored and status.startswith("capture_"))
            if is_final and _LACKS_EXTRA not in reason:
                show([line("SUITE_SKIP", status=status, key=job.key, reason=reason)])
                warn(f"{job.title} is not tried again ({status}) while {self._statuses.path} says so")
            else:
                yield task

    def _announcement(self, tasks: list[Task], total: int) -> Iterator[str]:
        yield line("SUITE_PLAN", total=len(tasks))
        for index, task in enumerate(tasks, 1):
            yield line("SUITE_JOB", index=index, **task.job.fields, capture=task.captures, device=task.job.device.id)
        if not tasks:
            yield f"Nothing is left to run of the {_counted(total)}."
        else:
            share = f" of {total}" * (len(tasks) < total)
            yield f"{_counted(len(tasks))}{share} to run, which will take {_about(tasks)}."

    def _run_all(self, tasks: list[Task]) -> set[str]:
        """The statuses that they ended with."""
        ended = []
        for index, task in enumerate(tasks, 1):
            job = task.job
            what = job.title + ", for its capture" * (not task.unscored)
            heading = printable(f"[{index}/{len(tasks)}] {what}; {_about(tasks[index - 1 :])} left")
            show(["", heading, line("SUITE_RUN", index=index, total=len(tasks), **job.fields, key=job.key)])
            status, reason = self._run_one(task)
            self._remember(job, status, reason)
            show([line("SUITE_RESULT", status=status, key=job.key, reason=reason)])
            ended.append((status, printable(f"  {status}: {job.title}: {reason}")))
        statuses = [status for status, _ in ended]
        tally = ", ".join(f"{statuses.count(status)} {status}" for status in dict.fromkeys(statuses))
        others = [told for status, told in ended if status != "success"]
        show(["", f"{_counted(len(tasks))}: {tally}", *others])
        return set(statuses)

    def _remember(self, job: SuiteJob, status: str, reason: str) -> None:
        if self._trial:
            return
        try:
            self._statuses.append(job.key, status, reason)
        except ResultsError as problem:
            # No reason to stop: the scores are in results.json, and --fill-missing goes by those.
            warn(f"warning: {problem}")

    def _run_one(self, task: Task) -> tuple[str, str]:
        job = task.job
        options = [on(job.device)] * (job.device.kind != "cpu") + [f"--gpu-capture={CAPTURE_SECONDS}"] * task.captures
        options += () if task.unscored else _CAPTURE_ONLY
        endings = [(part, self._launch(task, part, tuple(options))) for part in task.unscored or job.parts]
        verdicts = [_verdict(part, ending) for part, ending in endings]
        status, reason = min(verdicts, key=lambda verdict: _WORST_FIRST.index(verdict[0]))
        if status in FINAL:
            return "capture_" * (not task.unscored) + status, reason
        told = (score.renderdoc for _, ending in endings for score in ending.scores)
        if task.captures and not any(renderdoc and renderdoc.captures for renderdoc in told):
            return "capture_missing" if task.unscored else "capture_failed", "RenderDoc left no file"
        return (status, reason) if task.unscored else ("success", "")

    def _launch(self, task: Task, part: SuiteCase, options: tuple[str, ...]) -> Ending:
        """Raises where later jobs would fare no better, and the job itself is not to blame."""
        tries_window = self._has_window and task.job.is_drawn and task.job.device.api == USUAL_API
        run = PytestRun((*part.helpers, part.workload.test), part.values, options, tries_window)
        saves = bool(task.unscored) and not self._trial
        before = self._saved_ids() if saves else set()
        # -q also drops the lines of progress, and a log would be silent for minutes while each processor has its turn.
        ending = launch(run, ["--no-header" if run.is_of_cpu else "-q", "--benchmark-quiet", *self._request.rest])
        if ending.was_closed:
            raise KeyboardInterrupt
        if ending.status in _UNEVENTFUL and not (ending.scores or ending.skips):
            raise BadRequest(f"with these arguments pytest does not score {task.job.title}; see --suite-list")
        if saves and any(map(has_entry, ending.scores)) and self._saved_ids() <= before:
            raise ResultsError(f"the suite stops, since {task.job.title} could not be saved in {self._results.path}")
        return ending

    def _saved_ids(self) -> set[str]:
        return {entry["id"] for entry in self._results.read().records}


def _verdict(part: SuiteCase, ending: Ending) -> tuple[str, str]:
    own = [score for score in ending.scores if score.contract == part.workload.contract]
    reviews = list(dict.fromkeys(reason for score in own for reason in score.review))
    if ending.failures or ending.status:
        return "failed", next(iter(ending.failures + reviews), f"pytest ended with status {ending.status:d}")
    if not own:
        return "unsupported", next(iter(ending.skips), "the case gave no score")
    return "review" if reviews else "success", "; ".join(reviews)


def _counted(entries: int) -> str:
    return counted(entries, "entry", "entries")


def _about(tasks: list[Task]) -> str:
    return f"about {duration_text(sum(task.seconds for task in tasks))}"


def _can_ask() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def _agrees() -> bool:
    try:
        return input("Run them? [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        return False
