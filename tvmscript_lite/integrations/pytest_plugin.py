"""The `script_snapshot` fixture. Every pytest run loads this file, so it imports only pytest."""

from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from syrupy.assertion import SnapshotAssertion


@pytest.fixture
def script_snapshot(request: pytest.FixtureRequest) -> "SnapshotAssertion":
    """A snapshot of TVMScript, compared by structure: `assert func == script_snapshot`."""
    if not request.config.pluginmanager.has_plugin("syrupy"):
        pytest.fail("`script_snapshot` needs the syrupy plugin: pip install syrupy", pytrace=False)
    from tvmscript_lite.integrations.snapshot import ScriptSnapshotExtension

    snapshot: SnapshotAssertion = request.getfixturevalue("snapshot")
    return snapshot.use_extension(ScriptSnapshotExtension)
