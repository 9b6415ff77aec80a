"""The words and literals by which guards are recognised in the code before a change."""

import functools
import re

from chores.review.syntax.tokens import Tokens, is_word
from chores.review.weakening.guard import Kind
from chores.review.weakening.scopes import is_literal


def _any(words: str) -> re.Pattern[str]:
    """Matches whole words of what `spaced` returns. "_" stands for a space."""
    return re.compile(rf"\b(?:{'|'.join(words.split()).replace('_', ' ')})\b")


@functools.lru_cache(maxsize=1 << 14)
def spaced(name: str) -> str:
    """Turns `isHTMLSafe` and `IS_HTML_SAFE` into "is html safe"."""
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name[:200])).lower()


def words(code: Tokens) -> str:
    return " , ".join(spaced(token) for token in code if is_word(token))


_RIGHTS = """auth[nz]? authenticat(?:ed?|ion) authori[sz](?:ed?|ation) admin superuser
    staff perms? permissions? privileges? privileged roles? acl rbac [cx]srf signature
    hmac login logged_in signed_in sign_in access owner(?:ship)? capab(?:le|ility)"""
_RIGHT = _any(_RIGHTS + " token password passwd origin referr?er jwt scopes? otp sig")
_GATES = _any(
    "[cx]srf authenticat(?:e|or) auth_(?:func|handler|interceptor) (?:admin|staff)_only"
    " ^(?:jwt|basic_auth)(?:_with_config)?$ get_current_(?:\\w+_)?(?:user|superuser)"
)
_WAIVES = _any("exempt skip no not disable optional")
_DEMANDS = _any(
    """check\\w* verify ensure requires? required req assert enforce validate has is can
    must needs? only protect(?:ed|ion)? guard middleware restrict(?:ed)? valid"""
)
_PERMISSION_NAME = re.compile(
    r"(?:authenticated?|authori[sz]ed?|auth|[cx]srf|csurf|(?:ns )?capable|verify"
    r"|user passes test|require (?:http methods|post)"
    r"|(?:pam )?acct mgmt|helmet|rate ?limit(?:er)?|is allowed|check allowed)$"
    r"|(?:user )?can (?:read|write|edit|view|delete|access|manage|modify|create|post)\b"
)
_PERMISSION_TEST = _any(
    """is_(?:\\w+_)?(?:admin|superuser|staff|owner|authenticated|authori[sz]ed|mod|moderator)
    authenticated authori[sz]ed logged_in is_anonymous [cx]srf hmac superuser
    has_(?:\\w+_)?(?:perms?|permissions?|access|role|privileges?) gete?uid"""
)
_SECRET = _any("secret password passwd signature nonce api_key (?:auth|access)_token")
_ROLE = _any("roles? groups? perms? permissions? scopes?")
_HIGH_ROLES = {"admin", "administrator", "owner", "superuser", "staff", "moderator"}
_ESCAPES = _any(
    """escaped? escaper (?:html|xml|js|sql|shell|reg|regexp?)escape escapehtml esc
    saniti[sz]e[dr]? sanitize\\w+ (?:dom)?purify bleach xss htmlspecialchars shellquote
    quote_(?:meta|plus|name|ident|identifier|literal|arg|string|value|shell|sql)
    (?:shell|sql|sh|url)_quote urlquote quoteattr encode_(?:uri|url|html|xml|entities)
    (?:html|url|xml)_encode urlencode strip_(?:tags|html) striptags secure_(?:filename|join)
    safe_(?:join|path|url|name|filename|html|string|redirect) clean_(?:path|html|url|name)
    redact\\w* scrub\\w* neutrali[sz]e defang mask_(?:password|secret)s?"""
)
_ESCAPE_NAMES = ("quote", "clean", "realpath", "eval symlinks", "normpath")
# These say something about escaping, and do none.
_NOT_ESCAPING = _any("is has needs? should get set un no skip new mark disable test")
_VALIDATES = re.compile(
    r"\b(?:validate\w*|is ?(?:\w+ )?(?:in)?(?:valid|safe|unsafe|illegal|legal|trusted)"
    r"|(?:white|black|allow|deny|block) ?list(?:ed)?|is (?:\w+ )?(?:dis)?allowed"
    r"|allow(?:ed)? (?:path|host|url|file|origin|ext\w*)"
    r"|is (?:forbidden|blocked|malicious|dangerous|local|sub ?(?:path|dir)|within|inside)"
    r"|is relative to|commonpath|pollut\w+|traversal|valid (?:path|name|url|host)|(?:has|is) symlink)\b"
    r"|^(?:check|verify|ensure|assert) (?:\w+ )*(?:path|url|uri|host|hostname|name|filename"
    r"|key|header|input|safe|valid|redirect|symlink|proto|prototype|domain|ip|cert\w*)s?\b"
)
_CHECKS_BOUNDS = re.compile(
    r"\b(?:[a-z]?(?:check|test)|ensure|verify|assert|need|require)s? ?(?:\w+ )*"
    r"(?:bounds?|len|length|size|range|overflow|limit|index|space|depth|recursion)\b"
    r"|\b(?:bounds?|len|length|size|range|overflow|limit) ?(?:check|guard)\b"
    r"|\b(?:add|sub|mul) overflows?\b|^clamp\b|\b(?:max bytes|limit(?:ed)?) reader\b"
)
_CHECKING_MACRO = _any(r"\w?check \w?test require ensure verify")
LIMIT = _any(
    r"max\w* \w+max limits? maximum overflow depth capacity quota too_(?:long|large|many|big)"
)
SIZE = _any(
    r"len length size sizeof count \w+len \w+size cap end remaining left avail\w*"
)
DENIAL = _any(
    """401 403 forbidden unauthori[sz]ed permission_(?:denied|error) access_denied eperm
    eacces not_(?:authori[sz]ed|authenticated|permitted) no_privileges authentication_failed
    redirect\\b.{0,40}\\b(?:login|sign_?in)"""
)
ATTACK = _any(
    """traversal unsafe insecure malicious illegal disallowed not_allowed injection
    pollution suspicious outside security dangerous untrusted"""
)
FAILURE = _any(
    r"""err errors? errorf errno fail\w* fatal\w* abort panic invalid bad\w* 400 404 413
    einval die reject exception trunc\w* corrupt\w* not_found"""
)
# Such an error is about the program, and not about its input.
UNSUPPORTED = _any(r"not_implemented\w* deprecat\w+ version_info platform")
ORIGIN = _any("origin referr?er")
REFUSING_STATUS = _any("400 401 403 forbidden unauthori[sz]ed")
STATUS = _any("err error errno ok ret rc retval status exists isfile isdir")
EXTREME = _any(r"(?:u?int|l?long|s?size)_(?:\d+_)?(?:min|max) (?:min|max)_int")
_ROOT = _any(
    r"root \w+root base\w* cwd dirname (?:dest|target|out|output)_?(?:dir|path)?"
)
_INSPECTS = _any(
    "startswith starts_with has_prefix index_of includes contains\\w* test strchr strstr"
)
_MATCHES = _any(
    r"(?:full)?match(?:_string)? test search includes isalnum isdigit isidentifier"
)
_PATH = _any(
    r"\w*path root dir directory filename dest target base url uri origin host"
)
_CONTAINS = _any(
    "startswith starts_with has_prefix isabs is_abs is_absolute islink is_symlink"
    " is_symbolic_link s_islnk is_loopback is_private"
)
_LISTS = re.compile(
    r"\b(?:(?:white|black|allow|deny|block) ?list|allowed|trusted|safe)"
)

# These pass their argument on, or only look at it.
PASSES_ON = re.compile(
    r"(?i)str|string|tostring|\w*printf?|println|format|join|len|strlen|sizeof|log|debug"
    r"|info|warn\w*|error\w*|append|push|write\w*|send|trim\w*|[lr]?strip|(?:to)?lower\w*"
    r"|get|set|add|open|mem\w+|\w*alloc|free|split|concat|replace|map|exec\w*|redirect"
)
# What attackers send, and so what a deny-list names.
HOSTILE = re.compile(
    r"(?i)__proto__|^(?:constructor|prototype|__class__|__globals__)$"
    r"|^\^?(?:javascript|vbscript):?$|^\^?(?:data|file):$|^[/\\]*\.\.[/\\]*$|\\\.\\\."
)
_DELIMITERS = re.compile(r"\\[rn0]|\\x00|\\u0000|^//$|^/?\\\\$")
REPLACES = {"replace", "replaceAll", "Replace", "ReplaceAll", "sub", "NewReplacer"}
# What an escape replaces.
SPECIAL = re.compile(
    r"""(?<!\(\?)(?<!\(\?P)[<>]|["'`;&]|\\[r0]|\\x00|\\?\.\\?\.|^\[\^"""
)
_PROTECTIONS = re.compile(
    r"(?i)x-frame-options|content-security-policy|nosniff|strict-transport-security"
    r"|o_nofollow|o_excl|resolve_beneath|pr_set_no_new_privs|noopener"
    r"|[\w.]+\.(?:csrf\w*|security|xframeoptions|authentication)middleware"
)


@functools.lru_cache(maxsize=1 << 14)
def kind_of_name(name: str) -> Kind | None:
    """What a function of this name guards against, if anything."""
    said = spaced(name)
    if _PERMISSION_NAME.match(said) or (_RIGHT.search(said) and _DEMANDS.search(said)):
        return Kind.PERMISSION
    if said in _ESCAPE_NAMES or (
        _ESCAPES.search(said) and not _NOT_ESCAPING.search(said)
    ):
        return Kind.ESCAPE
    if _CHECKS_BOUNDS.search(said) or (name.isupper() and _CHECKING_MACRO.search(said)):
        return Kind.BOUNDS
    return Kind.VALIDATION if _VALIDATES.search(said) else None


def kind_of_middleware(name: str) -> Kind | None:
    """What stands before a handler and names a right is there to check it."""
    if _WAIVES.search(spaced(name)):
        return None
    return Kind.PERMISSION if _GATES.search(spaced(name)) else kind_of_name(name)


def names_a_list(code: Tokens) -> bool:
    return bool(_LISTS.search(words(code)))


def hostile(code: Tokens) -> set[str]:
    return {each for each in code if is_literal(each) and HOSTILE.search(each[1:])}


def is_protection(token: str) -> bool:
    """A header or a flag that does nothing but protect."""
    return bool(_PROTECTIONS.fullmatch(token[is_literal(token) :]))


def inspects_text(code: Tokens) -> bool:
    """It searches a value for characters that are special somewhere."""
    literals = (token[1:] for token in code if is_literal(token))
    is_special = any(
        SPECIAL.search(each) or _DELIMITERS.search(each) for each in literals
    )
    return is_special and ("in" in code or bool(_INSPECTS.search(words(code))))


def kind_of_test(code: Tokens, refusal: str) -> Kind | None:
    """`refusal` has the words of the error that a failed test leads to, if any."""
    said = words(code)
    literals = [token[1:] for token in code if is_literal(token)]
    called = (name for name, after in zip(code, code[1:], strict=False) if after == "(")
    if any(map(HOSTILE.search, literals)):
        return Kind.VALIDATION
    if _PERMISSION_TEST.search(said):
        return Kind.PERMISSION
    if kind := next(filter(None, map(kind_of_name, filter(is_word, called))), None):
        return Kind.VALIDATION if kind is Kind.ESCAPE else kind
    if "==" in code and _SECRET.search(said) and not literals:
        return Kind.PERMISSION
    if _ROLE.search(said) and _HIGH_ROLES.intersection(map(str.lower, literals)):
        return Kind.PERMISSION
    if _ROOT.search(said) and (_CONTAINS.search(said) or "index of" in said):
        return Kind.VALIDATION
    if "==" in code and "\\\\" in literals and _PATH.search(said):
        return Kind.VALIDATION
    if not refusal:
        return Kind.VALIDATION if _LISTS.search(said) and "in" in code else None
    if DENIAL.search(refusal):
        return Kind.PERMISSION
    if (
        ATTACK.search(refusal)
        or _MATCHES.search(said)
        or _LISTS.search(said)
        or any(map(_DELIMITERS.search, literals))
        or (_CONTAINS.search(said) and _PATH.search(said))
    ):
        return Kind.VALIDATION
    return None
