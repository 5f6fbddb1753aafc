"""curl, wget and ssh, whose class names the host."""

import re
from collections.abc import Callable
from dataclasses import replace

from apps.policy.effects import Effect, Harm
from apps.policy.shell import options, places
from apps.policy.shell.calls import Call, changing, label, path_like
from apps.policy.shell.options import Options
from apps.policy.shell.words import ANY_WORDS, Word, quoted

_CURL_DATA = """-d -F --data --data-raw --data-binary --data-ascii --data-urlencode --json --form
    --form-string"""
_CURL = " ".join(f"{flag}=" for flag in _CURL_DATA.split()) + (
    """ -sSLfiIvkgGNO46# -XHAemoTuwDr= --silent --show-error --location --fail --fail-with-body
    --include --head --verbose --insecure --globoff --get --compressed --no-buffer --remote-name
    --progress-bar --no-progress-meter --http1.1 --http2 --tlsv1.2 --proto= --request= --header=
    --user-agent= --referer= --max-time= --connect-timeout= --retry= --retry-delay= --max-redirs=
    --output= --upload-file= --user= --write-out= --dump-header= --range= --url="""
)
_WGET_DATA = "--post-data --post-file --body-data --body-file"
_WGET = " ".join(f"{flag}=" for flag in _WGET_DATA.split()) + (
    """ -qvSc46 -OPTtU= --quiet --verbose --no-verbose --server-response --spider --continue
    --no-check-certificate --output-document= --directory-prefix= --timeout= --tries=
    --user-agent= --header= --method="""
)
_URL = re.compile(
    r"(?:https?://)?(?:[\w.:%-]*@)?([a-z0-9_.-]+|\[[0-9a-f:]+\])(:[0-9]+)?(?=[/?#]|\Z)",
    re.IGNORECASE | re.ASCII,
)
_REROUTING = re.compile(r"\s*(?:@|host\s*:|x-(?:http-)?method)", re.IGNORECASE)


def _curl(call: Call) -> list[Effect]:
    found = options.parse(call.args, _CURL)
    urls = found.operands + found.values("--url")
    sent = found.values(f"{_CURL_DATA} -T --upload-file")
    method = "HEAD" if found.has("-I --head") else "GET"
    if found.has("-T --upload-file"):
        method = "PUT"
    elif sent and not found.has("-G --get"):
        method = "POST"
    written = found.values("-o --output -D --dump-header")
    if found.has("-O --remote-name"):
        written += map(_remote_name, urls)
    # These let the URL choose a file, or the format write one.
    found.odd += ["-o" for word in written if "#" in word.text]
    found.odd += ["-w" for w in found.values("-w --write-out") if re.search("^@|%output", w.text)]
    return [_request(call, found, method, urls, sent, written)]


def _wget(call: Call) -> list[Effect]:
    found = options.parse(call.args, _WGET)
    sent = found.values(_WGET_DATA)
    written = found.values("-O --output-document")
    if not written and not found.has("--spider"):
        written = found.values("-P --directory-prefix") or list(map(_remote_name, found.operands))
    return [_request(call, found, "POST" if sent else "GET", found.operands, sent, written)]


def _remote_name(url: Word) -> Word:
    name = re.split(r"[?#]", url.text)[0].rpartition("/")[2]
    return Word(url.text, ANY_WORDS * len(url.text)) if url.dynamic or "%" in name else quoted(name)


def _request(
    call: Call, found: Options, method: str, urls: list[Word], sent: list[Word], written: list[Word]
) -> Effect:
    for word in found.values("-X --request --method")[-1:]:
        method = label(word.text) if word.literal else "?"
    hosts = sorted({_host(url) for url in urls}) or ["?"]
    found.odd += ["-H" for word in found.values("-H --header") if _REROUTING.match(word.text)]
    # What the shell fills in leaves the machine, whatever the method.
    filled = any(word.dynamic for word in [*urls, *(value for _, value in found.flags)])
    plain = method in ("GET", "HEAD") and not sent and not filled
    name = " ".join([call.program, method, *hosts])
    if method in ("GET", "HEAD") and not plain:
        name += " --data"
    files = [w.after(len(re.split("[@<]", w.text)[0]) + 1) for w in sent]
    files = [quoted(w.text.partition(";")[0]) if ";" in w.text else w for w in files]
    files += found.values("-T --upload-file --post-file --body-file")
    files += [quoted(url.text[7:]) for url in urls if url.text.startswith("file://")]
    effect = Effect(
        name,
        Harm.READS if plain else Harm.DESTROYS,
        open_world=True,
        reads=places.mentioned(call.where, files),
    )
    if written := [w for w in written if w.text != "-" and not places.is_stream(w)]:
        effect = changing(effect, call.where, edits=written)
    return call.doubting(effect if "?" not in hosts else call.distrusting(effect, name), found.odd)


def _host(url: Word) -> str:
    found = _URL.match(url.text)
    if not found or ANY_WORDS in url.mask:
        return "?"
    return label(found[1].lower() + (found[2] or ""))


def _ssh(call: Call) -> list[Effect]:
    found = options.parse(call.args, "-46ACnqTtv -ilp=", in_front=True)
    host = [label(word.text) if word.literal else "?" for word in found.operands[:1]]
    later = found.operands[1:2]
    # The command's paths are on the other machine.
    effect = replace(call, args=()).unknown(" ".join(["ssh", *host]))
    reads = places.mentioned(call.where, path_like(call.args))
    odd = found.odd + [word.text[:2] for word in later if word.is_flag]
    return [call.doubting(replace(effect, open_world=True, reads=reads), odd)]


PROGRAMS: dict[str, Callable[[Call], list[Effect]]] = {"curl": _curl, "wget": _wget, "ssh": _ssh}
