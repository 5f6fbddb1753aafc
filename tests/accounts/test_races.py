"""What works once, sent several times at once."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pyotp
import pytest
from django.db import connection

from apps.accounts import services, single_sign_on, tokens, two_factor
from apps.accounts.models import User
from apps.core.access import SYSTEM
from apps.core.errors import HubError
from tests.support.clock import later


def winners(work):
    start = threading.Barrier(4)

    def attempt(_number):
        start.wait()
        try:
            work()
        except HubError:
            return 0
        else:
            return 1
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        return sum(pool.map(attempt, range(4)))


@pytest.mark.django_db(transaction=True)
def test_a_code_a_refresh_a_rotation_and_a_first_sign_in_happen_once(settings):
    user = services.add_person(actor=SYSTEM, name="admin", roles=["admin"])
    app = pyotp.TOTP(two_factor.new_secret())
    with later(minutes=-2) as clock:
        two_factor.turn_on(user, secret=app.secret, code=app.at(clock()))
    with later() as clock:
        assert winners(lambda: two_factor.check(user, app.at(clock()))) == 1

    key, secret = services.issue_key(actor=SYSTEM, person="admin")
    issued = tokens.for_key(key=secret, scopes=None)
    assert winners(lambda: tokens.refresh(issued.refresh_token)) == 1
    assert winners(lambda: services.rotate_key(actor=SYSTEM, person="admin", key_id=key.pk)) == 1

    settings.WISHUB_OIDC_ROLES = {"staff": ["viewer"]}
    claims = {"iss": "https://provider.example", "sub": "1", "groups": ["staff"]}
    assert winners(lambda: single_sign_on.person(claims)) == 4
    assert User.objects.count() == 2
