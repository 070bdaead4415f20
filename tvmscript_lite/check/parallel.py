"""Checks one large file across processes: its definitions, and the kernels of its large modules."""

from collections.abc import Collection
from functools import partial

from tvmscript_lite import forks
from tvmscript_lite.check.files import DefinitionCheck, Report, Verdict, report_on
from tvmscript_lite.check.incremental import Members, ModuleCheck, is_divisible, module_verdict
from tvmscript_lite.check.revisions import Revision
from tvmscript_lite.frontend.scripts import ScriptDefinition, ScriptFile
from tvmscript_lite.recursion import with_recursion_limit

# What one process finds: verdicts by the number of their definition, and kernels of large modules.
_Findings = tuple[dict[int, Verdict], Members]

_PIECES_PER_PROCESS = 4  # A module that is larger than such a piece is divided.


@with_recursion_limit
def check_in_parallel(file: ScriptFile, enabled: Collection[str], jobs: int) -> Report:
    """What `check_file` gives. A divided module's Relax comes last, as it calls the kernels."""
    revision = Revision(file, None)
    largest = sum(map(_size, file.definitions)) // (jobs * _PIECES_PER_PROCESS)
    divided = {x for x in file.definitions if _size(x) > largest and is_divisible(file, x)}
    pieces = [each for each in file.definitions if each not in divided]
    pieces += [x for each in divided for x in each.members if not x.is_relax]
    pieces.sort(key=_size, reverse=True)
    work = partial(_check_share, revision, enabled, divided)
    shares = [{*pieces[start::jobs]} for start in range(min(jobs, len(pieces)) or 1)]
    verdicts: dict[int, Verdict] = {}
    members: Members = {}
    for some_verdicts, some_members in forks.results_of(
        work, shares, [file.source, *file.dialects]
    ):
        verdicts |= some_verdicts
        members |= some_members

    def finish(definition: ScriptDefinition) -> Verdict:
        if definition in divided:
            return module_verdict(revision, definition, enabled, members)
        return DefinitionCheck(file, definition, enabled).verdict()

    whole = [verdicts.get(number) or finish(each) for number, each in enumerate(file.definitions)]
    return report_on(file, whole, enabled)


def _check_share(
    revision: Revision,
    enabled: Collection[str],
    divided: Collection[ScriptDefinition],
    share: Collection[ScriptDefinition],
) -> _Findings:
    verdicts: dict[int, Verdict] = {}
    members: Members = {}
    for number, definition in enumerate(revision.file.definitions):
        if definition in share:
            verdicts[number] = DefinitionCheck(revision.file, definition, enabled).verdict()
        elif definition in divided and (own := [x for x in definition.members if x in share]):
            ModuleCheck(revision, definition, enabled, members).check_kernels(own)
    return verdicts, members


def _size(definition: ScriptDefinition) -> int:
    return definition.span.end - definition.span.start
