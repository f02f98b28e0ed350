"""What lies under an entry of an allow-list. Nothing here opens a connection."""

import pytest

from labelsieve.addresses import Address
from labelsieve.errors import InputError
from labelsieve.settings import load_settings

ENTRIES = ["https://files.example/team/", "s3://bucket/exports", "http://[::1]:9000"]


@pytest.mark.parametrize(
    ("url", "under"),
    [
        ("https://files.example/team", True),
        ("HTTPS://Files.Example:443/team/a b.csv?next=/../x#y", True),
        ("https://files.example/t%65am/a.csv", True),
        ("s3://bucket/exports/a?b#c.csv", True),
        ("http://[::1]:9000/any", True),
        ("https://files.example/teams/a.csv", False),
        ("https://files.example/team%2Fa.csv", False),
        ("https://files.example/Team/a.csv", False),
        ("https://files.example?/team/a.csv", False),
        ("https://files.example:8443/team/a.csv", False),
        ("http://files.example:443/team/a.csv", False),
        ("https://files.example.other.example/team/a.csv", False),
        ("s3://bucket-2/exports/a.csv", False),
        ("s3://bucket/exports?/a.csv", False),
    ],
)
def test_scheme_host_port_and_whole_segments_are_compared(url, under):
    assert Address.parse(url).is_under(ENTRIES) == under
    assert not Address.parse(url).is_under([])


@pytest.mark.parametrize(
    "url",
    [
        *(
            f"https://files.example/team/{up}/a"
            for up in ("..", "%2e%2E", "%252e.", "..;", "..%5c")
        ),
        *("https://files.example@other.example/", "https://files.example\\.other.example/"),
        *("https://files.example:99999/", "https://files.example/a\nb", "https://h/\ud800"),
        *("s3://bucket/exports/../a", "file:///a.csv", "zip::s3://bucket/exports/a", "a.csv", ""),
    ],
    ids=ascii,
)
def test_a_url_that_could_be_read_two_ways_is_refused(url):
    with pytest.raises(InputError, match="URL"):
        Address.parse(url)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ALLOWED_SOURCES", "s3://bucket, files.example"),
        ("ALLOWED_SOURCES", "https://files.example/*"),
        ("ALLOWED_WEBHOOKS", "s3://bucket"),
        ("WEBHOOK_SECRET", "whsec_"),
        ("WEBHOOK_SECRET", "short"),
        ("KEEP_DAYS", "0"),
    ],
)
def test_a_mistyped_setting_is_refused_by_name(monkeypatch, name, value):
    monkeypatch.setenv(f"LABELSIEVE_{name}", value)
    with pytest.raises(InputError, match=f"LABELSIEVE_{name} is not valid"):
        load_settings()
