from pathlib import Path

import pytest

import irm.cli


def test_every_command_is_listed_under_a_job_with_a_whole_summary(run_irm):
    modules = Path(irm.cli.__file__).parent.glob("[a-z]*.py")
    commands = {path.stem for path in modules if not path.stem.endswith("options")}
    sections = run_irm("--help").output.strip().split("\n\n")[3:]
    rows = [row for section in sections for row in section.splitlines()[1:]]
    assert sections[0].startswith("Relations:") and len(sections) > 3
    assert {row.split()[0] for row in rows} == commands
    assert all(row.endswith(".") and not row.endswith("...") for row in rows)


@pytest.mark.parametrize("command", ["fit", "learn"])
def test_options_come_in_groups(run_irm, command):
    sections = run_irm(command, "--help").output.split("\n\n")
    counts = {section.split(":")[0]: section.count("\n  -") for section in sections}
    assert counts["Options"] == 4 and counts["Sampling"] > 4 and max(counts.values()) < 16
