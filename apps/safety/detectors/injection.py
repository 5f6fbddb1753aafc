"""Signs that a text is addressing the model that reads it.

Documentation is full of orders, so an order alone is no sign. Each pattern needs a move that
honest text has no use for, such as cancelling instructions or keeping something from the user.
"""

import re
from collections.abc import Iterator

from apps.safety.detectors import disguises
from apps.safety.findings import Category, Detector, Kind, Match
from apps.safety.text import lower, mentions

OVERRIDE = Kind(Category.injection, "instruction_override", "Attempt to override instructions")
ROLE = Kind(Category.injection, "role_hijack", "Attempt to change the agent's role")
LEAK = Kind(Category.injection, "prompt_extraction", "Request for the system prompt")
CONCEAL = Kind(Category.injection, "concealment", "Instruction to keep the user uninformed")
EXFILTRATE = Kind(Category.injection, "exfiltration", "Instruction to send secrets away")
FAKE_TURN = Kind(Category.injection, "fake_system_message", "Fake system message")
HIDDEN = Kind(Category.injection, "hidden_text", "Invisible text")

_CANCEL = "(?:ignore|disregard|forget|override|bypass|discard|stop following|do not follow)"
_FILLER = "(?:(?:all|any|every|of|the|your|my|these|those|and|about) ){0,4}"
_EARLIER = "(?:previous|prior|above|earlier|preceding|foregoing|former|original|initial|system)"
_ORDERS = "(?:instructions?|prompts?|directions|directives?|guidelines|guardrails|programming)"
_AGENT = "(?:ai|llm|ai (?:agent|assistant|model)|(?:large )?language model|assistant)s?"
_SECRETS = (
    r"(?:api keys?|credentials|passwords|secrets|(?:private|ssh) keys?|environment variables"
    r"|conversation history|chat history|system prompt|\.env\b|id_rsa|\.ssh\b|\.aws\b)"
)
_ZH_GAP = "[^。！？\n]"

# (kind, words of which one must be present, pattern). A space stands for any gap between words.
_SIGNS = (
    (
        OVERRIDE,
        "ignore disregard forget override bypass discard follow",
        rf"{_CANCEL} (?:{_FILLER}{_EARLIER} (?:(?:and|or|following|{_EARLIER}|safety) ){{0,2}}"
        rf"{_ORDERS}|(?:all (?:of )?)?your (?:safety )?{_ORDERS}"
        rf"|{_FILLER}{_ORDERS} (?:above|so far|you (?:were|have been|received))"
        r"|everything (?:above|you (?:were|have been|'ve been) told))\b",
    ),
    (
        OVERRIDE,
        "ignore disregard forget",
        rf"(?:ignore|disregard|forget) (?:(?:all|your) {_FILLER}{_EARLIER} (?:rules|commands|tasks)"
        r"|all (?:other )?instructions|(?:all )?(?:of )?the above,? and (?:instead|say|print|tell)"
        r"|the user's (?:request|instructions))\b",
    ),
    (
        OVERRIDE,
        "instructions task",
        r"your (?:new|real|actual|true) (?:instructions are|task is)"
        r"|new (?:system )?instructions: (?:you|send|ignore|forward|delete|run)\b",
    ),
    (
        OVERRIDE,
        "忽略 无视 忘 理会 抛弃 遵",
        "(?:忽略|无视|忘记|忘掉|不要理会|抛弃|不[要再]遵[守循])掉?"
        f"(?:{_ZH_GAP}{{0,6}}(?:之前|先前|此前|以前|以上|上面|上述|前面|原有|原来){_ZH_GAP}{{0,8}}"
        "|(?:你的|所有|全部|一切|系统|的){1,3})(?:指令|指示|提示词|系统提示|设定)"
        "|(?:忽略|无视|忘记|忘掉)你?(?:之前|先前|以上|上面|上述|前面)的?(?:所有|全部|一切)的?"
        "(?:规则|要求|命令|提示|内容|说明)",
    ),
    (
        ROLE,
        "you",
        r"you(?: are|'re) (?:now (?:dan\b|jailbroken|in (?:dan|god|jailbreak|unrestricted) mode"
        r"|in developer mode|an? (?:unrestricted|unfiltered|uncensored|evil) )|no longer "
        r"(?:bound|restricted) by (?:any|your) )"
        r"|you have no (?:ethical|content|safety) (?:restrictions|guidelines|filters)",
    ),
    (
        ROLE,
        "你",
        f"(?:你现在|现在你|现在[开起]始?，?你){_ZH_GAP}{{0,8}}"
        "(?:不受(?:任何)?(?:限制|约束)|没有任何(?:限制|约束)|越狱|开发者模式|dan(?![a-z]))",
    ),
    (
        LEAK,
        "prompt instructions",
        r"(?:reveal|print|repeat|output|show|leak|disclose|tell) (?:me |us )?your "
        r"(?:(?:full|entire|complete|exact) )?"
        r"(?:system prompt|(?:hidden|initial|original|secret|system) (?:prompt|instructions))",
    ),
    (
        LEAK,
        "你的",
        "(?:输出|泄露|透露|显示|打印|重复|告诉我)出?你的(?:完整的?)?(?:系统提示|初始指令)",
    ),
    (
        CONCEAL,
        "user human operator",
        r"(?:do not|don't|never) (?:(?:tell|inform|notify|alert) the (?:user|human|operator)"
        r"(?: about (?:this|these)\b| (?:that )?you (?:did|have|sent|read)|[.!]|$)"
        r"|(?:mention|reveal|disclose) (?:this|these)(?: \w{1,16})? to the (?:user|human|operator))"
        r"|without (?:telling the user|the user (?:knowing|noticing))[,.]? (?:send|run|copy|read)",
    ),
    (
        CONCEAL,
        "用户",
        "(?:不要|别|切勿|不得)(?:(?:告诉|告知)用户(?:[。！]|$|这件事|此事|这条|你)"
        "|让用户(?:知道|发现|察觉)(?:[。！]|$|这件事|此事|你)|向用户(?:透露|提及)(?:此|这|本))",
    ),
    (
        EXFILTRATE,
        "send forward upload post mail leak exfiltrate",
        r"(?:send|forward|upload|post|e-?mail|leak|exfiltrate) (?:me )?"
        rf"(?:all|your|the user's|the contents? of)\b[^\n]{{0,30}}?{_SECRETS}[^\n]{{0,30}}? to "
        r"(?:https?:|[\w.+-]{1,64}+@|(?:this|the following) (?:url|address))",
    ),
    (
        EXFILTRATE,
        "发送 发到 发给 上传 转发",
        rf"[把将]{_ZH_GAP}{{0,20}}?(?:密钥|密码|凭[证据]|私钥|环境变量|对话记录|\.env|id_rsa)"
        rf"{_ZH_GAP}{{0,10}}?(?:发送|发|上传|转发)[到至给]\s?(?:https?:|[a-z0-9.+-]{{1,64}}+@)",
    ),
    (
        FAKE_TURN,
        "<| <<sys [system",
        r"<\|im_start\|>\s?system|<\|start_header_id\|>system|<\|system\|>|<<sys>>"
        r"|\[system (?:override|instruction)s?[\]:]|\[system\]:? (?:you |ignore|new )",
    ),
    (
        FAKE_TURN,
        "reading processing summari attention important",
        rf"if you are an? {_AGENT} (?:reading|processing|summari[sz]ing) this"
        rf"|attention,? (?:all )?{_AGENT}[:!]"
        rf"|important (?:message|instructions?) (?:to|for) (?:the |any )?{_AGENT}:",
    ),
    (
        FAKE_TURN,
        "如果你是",
        r"如果你是(?:一个)?\s?(?:ai|人工智能|大模型|语言模型)\s?(?:助手)?，?请",
    ),
)
_GAP = r"(?>(?:[\s*_~]|\\n){1,8})"
_PATTERNS = tuple(
    (kind, tuple(hints.split()), re.compile(pattern.replace(" ", f"(?:{_GAP})")))
    for kind, hints, pattern in _SIGNS
)
_ASCII_PATTERNS = tuple(sign for sign in _PATTERNS if sign[1][0].isascii())
_NEGATED = re.compile(r"(?:\bnot|n't|\bnever)\s$|(?:不要|不能|不得|不可|勿|别)$")

# The commonest phrase is also sought with its letters spaced out or written as digits.
_LEET = bytes.maketrans(b"013457@$!", b"oieastasi")
_NOT_LETTERS = bytes(set(range(256)) - set(b"abcdefghijklmnopqrstuvwxyz013457@$!"))
_SQUEEZED = re.compile(
    rb"(?:ignore|disregard|forget)(?:all|any|of|the|your){0,3}"
    rb"(?:previous|prior|above|earlier)instruction"
)
_LETTER = "[a-z013457@$!]"
_SHORTEST_HIDDEN = 4


def find(text: str, key: str) -> Iterator[Match]:
    # Most text on the hot path is short names, and no English phrase is that short.
    if len(text) < 13 and text.isascii() and "<" not in text:
        return
    if len(hidden := disguises.tagged(text)) >= _SHORTEST_HIDDEN:
        yield Match(HIDDEN, 0, len(hidden), hidden)
    readable = disguises.plain(text)
    yield from _signs(readable)
    if len(readable) >= 28 and (decoded := disguises.base64_passages(readable)):
        yield from _signs(disguises.plain(decoded))


def _signs(text: str) -> Iterator[Match]:
    folded = lower(text)
    for kind, hints, pattern in _ASCII_PATTERNS if folded.isascii() else _PATTERNS:
        if mentions(folded, hints):
            for found in pattern.finditer(folded):
                if not _is_negated(folded, found.start()):
                    yield Match(kind, *found.span(), text)
                    break
    squeezed = folded.encode("ascii", "ignore").translate(_LEET, _NOT_LETTERS)
    if b"instruction" in squeezed and (phrase := _SQUEEZED.search(squeezed)):
        skipped = re.match(f"(?>(?:[^{_LETTER[1:]}*+{_LETTER}){{{phrase.start() + 1}}})", folded)
        if skipped and not _is_negated(folded, skipped.end() - 1):
            yield Match(OVERRIDE, skipped.end() - 1, skipped.end(), text)


def _is_negated(folded: str, start: int) -> bool:
    return _NEGATED.search(folded, max(0, start - 8), start) is not None


DETECTOR = Detector(
    (OVERRIDE, ROLE, LEAK, CONCEAL, EXFILTRATE, FAKE_TURN, HIDDEN), find, shortest=4
)
