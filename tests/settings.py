"""The real settings, on a scratch folder and the deployment that WISHUB_TEST_DEPLOYMENT names."""

import atexit
import gc
import os
import shutil
import tempfile

from tests.support import parts

# The default of 700 has the collector scan the loaded libraries over and over.
gc.set_threshold(50_000)

_scratch = tempfile.mkdtemp(prefix="wishub-test-")
atexit.register(shutil.rmtree, _scratch, ignore_errors=True)

# A developer's own hub must stay out of reach.
for _name in [n for n in os.environ if n.startswith("WISHUB_") and "_TEST_" not in n]:
    del os.environ[_name]
os.environ["WISHUB_DATA_DIR"] = _scratch
# The extra is installed, and no test should download a model unless it asks for one.
os.environ["WISHUB_EMBEDDINGS_MODEL"] = "off"
# Messages go to the tests' own listeners, and nowhere else.
os.environ["WISHUB_WEBHOOK_HOSTS"] = "127.0.0.1"
if parts.PRODUCTION:
    os.environ["WISHUB_DATABASE_URL"] = parts.POSTGRES

from wishub.settings import *  # noqa: E402, F403
from wishub.settings import ALLOWED_HOSTS, DATABASES  # noqa: E402

os.environ.pop("WISHUB_DATABASE_URL", None)

# A file rather than memory, so that threads meet SQLite's real locking.
DATABASES["default"]["TEST"] = {} if parts.PRODUCTION else {"NAME": f"{_scratch}/test.sqlite3"}
ALLOWED_HOSTS.append("testserver")
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# Spares each test client a walk over all static files.
WHITENOISE_AUTOREFRESH = True
