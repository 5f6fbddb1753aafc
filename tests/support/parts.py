"""The real parts that some tests need, and whether this machine has them."""

import os
import shutil

POSTGRES = os.environ.get("WISHUB_TEST_POSTGRES_URL", "")
REDIS = os.environ.get("WISHUB_TEST_REDIS_URL", "")
EMBEDDINGS = os.environ.get("WISHUB_TEST_EMBEDDINGS_MODEL", "")
PRODUCTION = os.environ.get("WISHUB_TEST_DEPLOYMENT", "embedded") == "production"
# The headless shell opens a page with a fraction of the whole browser's work.
_BROWSERS = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"]
CHROMIUM = os.environ.get("WISHUB_TEST_CHROMIUM") or next(
    filter(None, map(shutil.which, _BROWSERS)), ""
)

NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
GRPCURL = shutil.which("grpcurl")

if PRODUCTION and not (POSTGRES and REDIS):
    raise SystemExit("Testing production needs WISHUB_TEST_POSTGRES_URL and WISHUB_TEST_REDIS_URL.")

_PARTS = {
    "postgres": (POSTGRES, "needs PostgreSQL: set WISHUB_TEST_POSTGRES_URL"),
    "redis": (REDIS, "needs Redis: set WISHUB_TEST_REDIS_URL"),
    "chromium": (CHROMIUM, "needs Chromium: put it on PATH or set WISHUB_TEST_CHROMIUM"),
    "embeddings": (EMBEDDINGS, "needs a model to download: set WISHUB_TEST_EMBEDDINGS_MODEL"),
    "bubblewrap": (shutil.which("bwrap"), "needs bubblewrap: put bwrap on PATH"),
    "node": (shutil.which("node") and shutil.which("npm"), "needs Node: put node and npm on PATH"),
    "nginx": (NGINX, "needs nginx: put it on PATH"),
    "grpcurl": (GRPCURL, "needs grpcurl: put it on PATH"),
}


def missing(names):
    return [_PARTS[name][1] for name in names if not _PARTS[name][0]]
