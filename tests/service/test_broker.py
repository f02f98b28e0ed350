"""Which Redis the broker talks to, and whom it believes."""

import subprocess

import pytest

from labelsieve.errors import UnavailableError
from labelsieve.services.platform.broker import Broker
from tests.support.servers import HOST, Redis, free_port


def test_celerys_own_variables_do_not_override_the_setting(tmp_path, monkeypatch):
    with Redis(tmp_path) as redis:
        for name in ("CELERY_BROKER_URL", "CELERY_BROKER_WRITE_URL"):
            monkeypatch.setenv(name, redis.url.removesuffix("0") + "1")
        broker = Broker(redis.url)
        broker.publish("job_a", "jobs")
        assert broker.waiting("jobs") == 1


def test_tls_refuses_a_certificate_that_nobody_vouches_for(tmp_path):
    key, certificate, port = tmp_path / "key.pem", tmp_path / "certificate.pem", free_port()
    request = f"req -x509 -newkey rsa:2048 -nodes -subj /CN=redis -addext subjectAltName=IP:{HOST}"
    command = ["openssl", *request.split(), "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    tls = ["--tls-port", str(port), "--tls-cert-file", certificate, "--tls-key-file", key]
    with Redis(tmp_path, *tls, "--tls-auth-clients", "no"):
        url = f"rediss://{HOST}:{port}/0"
        with pytest.raises(UnavailableError):
            Broker(url).publish("job_a", "jobs")
        for options in (f"ssl_ca_certs={certificate}", "ssl_cert_reqs=CERT_NONE"):
            trusting = Broker(f"{url}?{options}")
            trusting.publish("job_a", "jobs")
        assert trusting.waiting("jobs") == 2
