"""The English in which a reply names a move, and in which it commits itself to one.

The patterns match the sentences that `reply_markup` gives: lower case, single spaces, and cards such as `@kd`.
"""

import re

from gin_env.game.reply_markup import RANK_WORDS

CARD = re.compile(r"@(\w\w)")

_A_CARD = rf"(?:(?:the|my|your|a|an) )?(?:card )?@\w\w|(?:the|my) (?:{'|'.join(RANK_WORDS)}|10|[2-9])\b(?! of|-)|it\b"
_TAKE = r"(?:draw|drawing|take|taking|pick|picking|grab|grabbing|pull|pulling)(?: up)?"
_THROW = r"(?:discard|discarding|throw|throwing|toss|tossing|drop|dropping|dump|dumping|ditch|shed|get rid of)"
_ONE_FROM = r"(?:(?:a|one|the) (?:new |top |fresh |face-down )?card |one |blind )?(?:(?:from|of|off) )?(?:the top of )?"
_STOCK = r"(?:the )?(?:stock ?pile|stock|deck|draw pile)\b"
_UPCARD = r"(?:the |that )?(?:up[ -]?card|(?:face[ -]up|turned|offered) card|top discard)\b"
_PILE = r"(?:the )?(?:discard pile|discards|discard|pile)\b"
_GIN = r"(?:go|going|declare|declaring|call|calling) gin"
_FOR_GIN = r"(?P<for_gin> for gin| \(gin!?\)|(?:,| -) gin(?=[.!]*$))"

MOVE = re.compile(
    "|".join(
        rf"(?<![\w@-])(?P<{kind}>{pattern})"
        for kind, pattern in {
            "big_gin": r"(?:(?:go|declare|declaring|call|calling) (?:a )?)?big[ -]?gin\b",
            "knock": rf"(?:(?:(?:declare|call|announce) (?:a )?)?knock|knocking|{_GIN}|gin(?= with\b| by| @))"
            rf"\b(?! limit)(?:[:,]? ?\(?(?:(?:with|by|on|using|and) )?(?:{_THROW} (?:away )?)?(?:{_A_CARD}))?",
            "decline": rf"(?:pass|passing)\b(?: (?:on|up))?(?: {_UPCARD}| {_A_CARD})?|decline (?:{_UPCARD}|{_A_CARD})",
            "stock": rf"{_TAKE}:? {_ONE_FROM}{_STOCK}",
            "upcard": rf"{_TAKE}:? {_ONE_FROM}(?:{_UPCARD}|{_PILE})(?:[:,]? \(?(?:the )?@\w\w)?",
            "take": rf"{_TAKE} (?:{_A_CARD})(?: from (?:{_PILE}|{_STOCK}))?",
            "discard": rf"{_THROW}(?: away| out| is| would be| will be)?[ :(-]{{1,3}}(?:{_A_CARD}){_FOR_GIN}?",
            # These name a move only where nothing else could be meant.
            "bare_stock": rf"(?:from )?{_STOCK}",
            "bare_upcard": rf"{_UPCARD}(?: \(?@\w\w)?",
            "bare_gin": r"gin\b",
            "bare_card": r"(?:(?:the|my) )?@\w\w",
        }.items()
    )
)
FROM_STOCK = re.compile(f"from {_STOCK}")
RANK_ALONE = re.compile(rf"\b(?:the|my) ({'|'.join(RANK_WORDS)}|10|[2-9])$")
CLOSING_LINE = re.compile(r"[*_`# ]*move[*_` ]*:[*_` ]*(?P<move>[a-z]+(?: [a-z\d]+)?)[*_`. ]*")
"""The line that a prompt asks for. Unlike the others, this pattern matches a line with its markup."""
LEADS_ON = re.compile(r":$|^or$")
"""A sentence after which that line may be only an example or an alternative."""

# How a sentence starts.

LIST_ITEM = re.compile(r"(?:[-+•]|\(?\w[.)]|option \w[:.)]) ")
_WRONG = r"that(?:'s| is| was) (?:wrong|a mistake)"
RETRACTION = re.compile(
    r"(?:(?:but|oh|hmm+),? )?"
    r"(?:wait(?! for| until| to)|actually|no(?=[,.!]| wait| -|$)|on second thoughts?|on reflection"
    r"|scratch that|never mind|correction|oops|sorry|i(?:'ve| have)? changed my mind"
    rf"|let me (?:reconsider|rethink)|(?:{_WRONG}, )?i meant(?= @| discard)|(?<=, ){_WRONG})\b"
    r"[,:.! -]*(?:(?:no|wait)\b[,:.! -]*)?"
)
LABEL = re.compile(
    r"(?:(?:so|therefore|thus|ok|okay),? )?(?:here(?:'s| is) )?(?:(?:my|the|your|our) )?"
    r"(?:(?P<final>final )|best |chosen |selected |recommended |next (?!\w+ will)|correct )?"
    r"(?:answer|move|action|choice|decision|play|response|reply|conclusion)"
    r"(?: ?[:=\u2192]| -| (?:is|will be):|(?P<in_prose> (?:is|will be)\b)|$) ?(?:to )?"
)
CONTRAST = re.compile(r"(?:oh,? )?(?:hmm+|but|however|instead(?! of)|although|though)\b")
AFTERTHOUGHT = re.compile(r"or\b")
CONCLUSION = re.compile(r"(?:so|therefore|thus|hence|overall|finally|in the end|in conclusion|ultimately)\b")

# What stands just before a move.

_ADVERBS = r"(?:(?:just|now|simply|therefore|then|instead|really|definitely|still|first|go ahead and) )*"
_CHOOSE = r"(?:choose|choosing|chose|select|pick|play|playing|say|go with|going with|go for|opt for|decided? on)"
_INTEND = r"(?:(?:going|choose|choosing|chose|decide|decided|opt|elect) to |gonna )"
_GOOD = r"(?:best|better|safest|right|correct|optimal|strongest|smartest|obvious|logical|only)"
FIRM = re.compile(
    r"\b(?:(?:i|we)(?:'ll|'m|'re|'ve| will| shall| am| are| have)?|let's|let us|let me|time to|(?:and|but|so) will) "
    rf"{_ADVERBS}{_INTEND}?{_ADVERBS}(?P<chooses>{_CHOOSE}:? )?$|^(?P<orders>{_CHOOSE}:? )$"
)
SOFT = re.compile(
    r"\bnext \w+ will be (?:to )?$|"
    r"\b(?:(?:i|we|you)(?:'d| would| should| must)? "
    rf"{_ADVERBS}(?:(?:need|want|have|like|prefer|ought) to |rather |(?:recommend|suggest|prefer) )?{_ADVERBS}"
    rf"(?:{_CHOOSE} )?(?<!you )"
    rf"|{_GOOD} (?:\w+ ){{0,4}}?(?:is|would be|seems to be|seems):? (?:to )?"
    rf"|(?:{_GOOD}|makes (?:the most |more )?sense)(?: card)? to |{_GOOD} |^my )$"
)
CLAUSE_BREAK = re.compile(r"[,:] | - |\b(?:and|but|so) ")
CLAUSE_START = re.compile(
    r"(?:^|[,:] |- |\b(?:so|therefore|thus) |^(?:hmm+,? )?but )(?:(?:now|please|ok|okay|just|instead|then) )*$"
)
OPINION = re.compile(r"\bi (?:think|believe) (?:that )?$")
CONTINUATION = re.compile(r"\b(?:i|we|let's|^keep)\b[^,:]*,? (?:and|and then) $")
JOINER = re.compile(r"\)?(?:,|,? (?:and|then|and then|to|by)|,? leaving \d+ (?:deadwood|points),? (?:and|then)) ")
HEADING = re.compile(r"\b(?:opponent|legal|illegal|options|moves|example|last|previous|could|might)\b[^,]*: [^:]*$")
LISTING = re.compile(r"@\w\w, $|\b(?:hand|cards|pile|from): $")
DENIAL = re.compile(r"\b(?:not|never|doubt|why|thought|said|thinks|hopes|expects|wants)\b|n't\b")
HEDGE = re.compile(
    r"\b(?:not|never|no|cannot|could|can|may|might|maybe|perhaps|either|avoid|hope|hoping|try|trying|opponent|they|he"
    r"|she|legal|illegal|options?|example|e\.g|earlier|last|previous|before|than)\b|n't\b"
)
CONDITION = re.compile(
    r"(?<!even )\b(?:if|unless|whether|suppose|when|until|otherwise|as soon as|once (?:i|my))\b"
    r"|^(?:next turn|later)\b"
)

# What stands just after one.

_VERB = r"(?!(?:as|this|thus|its|perhaps)\b)\w+s|\w+n't|would|could|should|might|may|will|can|cannot|did"
ASIDE = re.compile(
    r"\)?(?:(?:, (?!because|since|as )[^,]*)+,| - [^-]* -| \([^()]*\))"
    rf"(?= (?:\w+ly |also |just |still |never |neither )?(?:{_VERB})\b)"
)
"""What parts a subject from its verb, as in "The upcard, Jh, is useless"."""
_LATER = (
    r"later|soon|eventually|(?:next|following) (?:turn|time|round)|in the future"
    r"|after (?:(?:my|the) next|another|one more|improving)|only with gin"
)
POSTPONED = re.compile(rf"\)? (?:(?!and |then |to |so )\w+ ){{0,2}}?(?:{_LATER})\b")
ALTERNATIVE = re.compile(r"\)?(?:,? (?:or|vs|versus)\b| ?[/|])")
ANOTHER_CARD = re.compile(r"(?:,|,? and)? \(?(?:the )?@(\w\w)(?! (?:is|and|can|will|stays)\b)")
PRAISE = re.compile(
    rf"\)? (?:it is\b|(?:is|seems|looks|would be) (?:clearly )?(?:the |my )?"
    rf"(?:{_GOOD}|move|choice|pick|play)\b(?! to keep))"
)
NOTHING_MORE = re.compile(r"\)?(?:[.!;,]*$|,? (?:because|since|as|please|to|for now|instead|this turn)\b| -| \(|, )")
ONLY_A_REASON = re.compile(r"[.!;]*$|,? (?:because|since)\b| \(@\w\w\)[.!]?$")
COMMENT = re.compile(r"\)? (?:is|isn't|was|would|wouldn't|could|might|may|seems|looks|means|leaves|gives|breaks)\b")
REJECTION = re.compile(
    r"\)?(?::|,| -| \() ?(?:(?:a|too|very|this is|that is|that's) )*"
    r"(?:no(?! \w)|false|bad|worse|risky|illegal|mistake|wrong|not (?:legal|allowed|good|useful|possible))\b"
)
