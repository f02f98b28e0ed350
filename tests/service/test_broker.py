"""Which Redis the broker talks to, and whom it believes."""

import pytest

from labelsieve.errors import UnavailableError
from labelsieve.services.platform.broker import Broker
from tests.support.servers import HOST, Redis, free_port, self_signed


def test_celerys_own_variables_do_not_override_the_setting(tmp_path, monkeypatch):
    with Redis(tmp_path) as redis:
        for name in ("CELERY_BROKER_URL", "CELERY_BROKER_WRITE_URL"):
            monkeypatch.setenv(name, redis.url.removesuffix("0") + "1")
        broker = Broker(redis.url)
        broker.publish("job_a", "jobs")
        assert broker.waiting("jobs") == 1


def test_tls_refuses_a_certificate_that_nobody_vouches_for(tmp_path):
    (key, certificate), port = self_signed(tmp_path), free_port()
    tls = ["--tls-port", str(port), "--tls-cert-file", certificate, "--tls-key-file", key]
    with Redis(tmp_path, *tls, "--tls-auth-clients", "no"):
        url = f"rediss://{HOST}:{port}/0"
        with pytest.raises(UnavailableError):
            Broker(url).publish("job_a", "jobs")
        for options in (f"ssl_ca_certs={certificate}", "ssl_cert_reqs=CERT_NONE"):
            trusting = Broker(f"{url}?{options}")
            trusting.publish("job_a", "jobs")
        assert trusting.waiting("jobs") == 2
