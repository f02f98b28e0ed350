"""Findings on their way from a job's process to the database."""

from labelsieve.db.tables import findings
from labelsieve.services.jobs.finding_records import FindingRecord, read_findings, write_findings


def test_every_field_is_a_column_of_the_findings_table():
    assert set(findings.c.keys()) == {"job_id", "rank", "search", *FindingRecord._fields}


def test_findings_come_back_from_a_file_whole_and_in_order(tmp_path):
    records = [FindingRecord(row=row, p_wrong=1 / row, texts=["a\nb"]) for row in range(1, 1202)]
    records.append(FindingRecord(row=0, flagged=True, texts=["é"], reason="\ud83d", neighbours=[3]))
    assert list(read_findings(write_findings(tmp_path / "some", records))) == records
    assert list(read_findings(write_findings(tmp_path / "none", []))) == []
