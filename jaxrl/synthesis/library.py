"""The operations that a search has: the environment's, and more that run only on the host."""

from typing import NamedTuple

from jaxrl_envs.codegen.language import OPERATIONS


class Template(NamedTuple):
    name: str
    signature: str
    """The letters of `Operation.signature`, and for operands also: N, an int or a float; F, a
    float; Z, a list of ints; W, of strings; T, of lists; X, of anything; D, a dict; V, any value.
    A V after a list or a dict is of the kind of its entries. The result may be `?`."""
    python: str
    """As in `Operation`. It may return early."""
    weight: float
    words: str = ""
    keyed: str = ""
    """A plainer form, where B is computed from each entry of A: `KEY` is that function."""


_LEAST, _MOST = "min minim smallest lowest least shortest", "max maxim largest highest most longest"
_ROUND = "circle circul circumference sphere cylinder cone radius pi ellipse"
_ANGLE = "angle trigonometr"
_COUNTS = "frequen count occurren tally histogram"

_WIDER = dict.fromkeys(("plus", "minus", "times", "quotient", "remainder", "power"), "nn>n")
_WIDER |= dict.fromkeys(("smaller", "larger", "distance"), "nn>n")
_WIDER |= dict.fromkeys(("same", "different", "less", "at_most", "greater", "at_least"), "nn>b")
_WIDER |= dict.fromkeys(("negated", "size", "square", "cube"), "n>n")
_WIDER |= dict.fromkeys(("present", "occurrences", "index", "extended"), "XV>?")
_WIDER |= {"positive": "n>b", "negative": "n>b", "choice": "bnn>n", "pair": "VV>X"}

COMMUTE = {"plus", "times", "smaller", "larger", "distance", "common", "either", "toggled"}
COMMUTE |= {"divisor", "multiple", "same", "different", "both", "one_of", "equal", "agree"}
COMMUTE |= {"differ", "hypotenuse", "shared", "union", "unshared", "anagram", "edits"}


def _lines(*lines: str) -> str:
    return "\n".join(lines)


def _first_match(otherwise: str) -> str:
    return _lines("for x, hit in zip(each_A, each_B):", " if hit:", "  return x", otherwise)


def _table(start: str, edge: str, cell: str) -> str:
    """A dynamic program over two sequences, one row at a time."""
    return _lines(
        f"row = {start}",
        "for x in A:",
        f" above, row = row, [{edge}]",
        " for j, y in enumerate(B):",
        f"  row.append({cell})",
        "row[-1]",
    )


T = Template
# fmt: off
_NUMBERS = [
    T("ratio", "nn>f", "A / B", 4, "divide division ratio average mean per rate fraction"),
    T("sqrt", "n>f", "math.sqrt(A)", 1.2, "root sqrt distance diagonal"),
    T("times_pi", "n>f", "math.pi * A", 0.4, _ROUND),
    T("hypotenuse", "NN>F", "math.hypot(A, B)", 0.3, "hypotenuse pythagor diagonal slant"),
    T("floor", "f>i", "math.floor(A)", 0.5, "floor down"),
    T("ceiling", "f>i", "math.ceil(A)", 0.7, "ceil round_up needed"),
    T("whole", "f>i", "int(A)", 1, "integer truncat whole"),
    T("nearest", "f>i", "round(A)", 1, "round nearest"),
    T("rounded", "fI>f", "round(A, B)", 1, "round decimal places"),
    T("real", "i>f", "float(A)", 0.2, "float decimal"),
    T("log", "N>F", "math.log(A)", 0.1, "logarithm log"),
    T("log2", "N>F", "math.log2(A)", 0.1, "logarithm log"),
    T("log10", "N>F", "math.log10(A)", 0.1, "logarithm log decibel"),
    T("exponential", "N>F", "math.exp(A)", 0.05, "exponential"),
    T("sine", "N>F", "math.sin(A)", 0.05, f"sin sine {_ANGLE}"),
    T("cosine", "N>F", "math.cos(A)", 0.05, f"cos cosine {_ANGLE}"),
    T("tangent", "N>F", "math.tan(A)", 0.05, f"tan tangent {_ANGLE}"),
    T("bearing", "NN>F", "math.atan2(A, B)", 0.03, f"phase polar {_ANGLE}"),
    T("radians", "N>F", "math.radians(A)", 0.05, "radian degree"),
    T("degrees", "N>F", "math.degrees(A)", 0.05, "radian degree"),
    T("sign", "n>i", "(A > 0) - (A < 0)", 0.1, "sign"),
    T("factorial", "i>i", "math.factorial(A)", 0.6, "factorial permutation arrange"),
    T("arrangements", "II>I", "math.perm(A, B)", 0.1, "permutation arrange"),
    T("inverted", "i>i", "~A", 0.1, "bit complement invert unset"),
    T("lowest_bit", "i>i", "A & -A", 0.2, "bit rightmost lowest"),
    T("mirrored", "i>i", "int(str(A)[::-1])", 0.3, "revers palindrom"),
    T("is_prime", "i>b", "A > 1 and all(A % d for d in range(2, math.isqrt(A) + 1))", 0.7,
      "prime primal composite"),
    T("is_square", "i>b", "A >= 0 and math.isqrt(A) ** 2 == A", 0.2, "perfect_square"),
    T("is_power_of_two", "i>b", "A > 0 and A & A - 1 == 0", 0.15, "power_of_two power_of_2"),
    T("within", "nNN>b", "B <= A <= C", 0.3, "between range within bounds"),
    T("stepped", "III>L", "range(A, B, C)", 0.1, "step multiples"),
    T("interval", "II>L", "range(A, B)", 0.5, "range between"),
    T("fibonacci", "i>i", "a, b = 0, 1\nfor _ in range(A):\n a, b = b, a + b\na", 0.2, "fibonacci"),
    T("prime_factors", "i>L", _lines(
        "factors, rest = [], A", "for d in range(2, A + 1):", " if d * d > rest:", "  break",
        " while rest % d == 0:", "  factors.append(d)", "  rest //= d",
        "factors + [rest] if rest > 1 else factors"), 0.4, "prime factor"),
    T("multiplicity", "iI>i", _lines(
        "count, rest = 0, A", "while rest and B > 1 and rest % B == 0:", " rest //= B",
        " count += 1", "count"), 0.15, "trailing divisib multiplicity"),
    T("digital_root", "i>i", _lines(
        "n = A", "while n > 9:", " n = sum(map(int, str(n)))", "n"), 0.05, "digital single_digit"),
    T("collatz", "I>L", _lines(
        "terms = [A]", "while terms[-1] > 1:", " n = terms[-1]",
        " terms.append(3 * n + 1 if n % 2 else n // 2)", "terms"), 0.02, "collatz hailstone"),
]

_LISTS = [
    T("mean", "L>F", "sum(A) / len(A)", 1, "average mean"),
    T("share", "M>F", "sum(A) / len(A)", 0.4, "fraction ratio proportion percent rate"),
    T("median", "L>?", "statistics.median(each_A)", 0.2, "median"),
    T("variance", "L>F", "statistics.pvariance(A)", 0.05, "variance deviation"),
    T("sample_variance", "L>F", "statistics.variance(A)", 0.05, "variance deviation sample"),
    T("lows", "L>L", "accumulate(each_A, min)", 0.1, "running rolling so_far"),
    T("is_sorted", "Q>B", "all(a <= b for a, b in pairwise(each_A))", 0.4,
      "sorted ascending increasing monoton order"),
    T("unequal", "QQ>B", "A != B", 0.5, "differen unequal"),
    T("anagram", "QQ>B", "sorted(each_A) == sorted(each_B)", 0.2, "anagram permutation rearrang"),
    T("palindrome", "Q>B", "A == A[::-1]", 0.3, "palindrom symmetric"),
    T("filled", "V>B", "bool(A)", 0.2, "empty falsy truthy"),
    T("is_none", "V>B", "A is None", 0.1, "none null missing"),
    T("is_int", "V>B", "isinstance(A, int)", 0.1, "integer int type"),
    T("is_float", "V>B", "isinstance(A, float)", 0.05, "float type"),
    T("is_string", "V>B", "isinstance(A, str)", 0.05, "type"),
    T("is_list", "V>B", "isinstance(A, (list, tuple))", 0.05, "nested type"),
    T("either_way", "BVV>?", "B if A else C", 1, "otherwise else"),
    T("single", "V>X", "[A]", 0.3, "wrap"),
    T("triple", "VVV>X", "[A, B, C]", 0.02),
    T("prepended", "XV>X", "[B] + A", 0.2, "prepend insert front"),
    T("inserted", "XVI>X", "A[:C] + [B] + A[C:]", 0.05, "insert"),
    T("part", "QII>Q", "A[B:C]", 0.3, "slice between range substring"),
    T("inner", "Q>Q", "A[1:-1]", 0.3, "inner middle ends"),
    T("odd_places", "Q>Q", "A[1::2]", 0.4, "odd alternat index"),
    T("middle", "Q>E", "A[len(A) // 2]", 0.2, "middle median center"),
    T("swapped_ends", "Q>Q", "A[-1:] + A[1:-1] + A[:1]", 0.05, "swap interchange exchange"),
    T("places", "M>L", "(i for i, hit in enumerate(each_A) if hit)", 0.4, "indices positions"),
    T("shared", "XX>X", "sorted(set(each_A) & set(each_B))", 0.2, "common intersect shared"),
    T("union", "XX>X", "sorted(set(each_A) | set(each_B))", 0.15, "union"),
    T("only", "XX>X", "sorted(set(each_A) - set(each_B))", 0.15, "differen missing"),
    T("unshared", "XX>X", "sorted(set(each_A) ^ set(each_B))", 0.1, "symmetric differen"),
    T("covered", "QQ>B", "set(each_A) <= set(each_B)", 0.2, "subset contain only"),
    T("has_run", "XX>B", "any(A[i:i + len(B)] == B for i in range(len(A) + 1))", 0.1,
      "sublist subarray contiguous"),
    T("highest", "QL>E", "A[B.index(max(B))]", 1, _MOST, "max(each_A, key=KEY)"),
    T("lowest", "QL>E", "A[B.index(min(B))]", 0.8, f"{_LEAST} closest nearest",
      "min(each_A, key=KEY)"),
    T("ranked", "XX>X", "[A[i] for i in sorted(range(len(A)), key=B.__getitem__)]", 1,
      "sort order arrange", "sorted(each_A, key=KEY)"),
    T("ranked_down", "XX>X",
      "[A[i] for i in sorted(range(len(A)), key=B.__getitem__, reverse=True)]", 0.4,
      "descending decreasing top", "sorted(each_A, key=KEY, reverse=True)"),
    T("flat", "T>X", "[x for row in each_A for x in row]", 1.5, "flatten nested concaten"),
    T("flattened", "X>X", _lines(
        "flat, waiting = [], list(A)", "while waiting:", " x = waiting.pop(0)",
        " if isinstance(x, (list, tuple)):", "  waiting[:0] = x", " else:", "  flat.append(x)",
        "flat"), 0.1, "flatten nested"),
    T("columns", "T>T", "(list(column) for column in zip(*A))", 0.8, "transpos column unzip"),
    T("diagonal", "T>X", "(row[i] for i, row in enumerate(each_A))", 0.15, "diagonal trace"),
    T("zipped", "XX>T", "([a, b] for a, b in zip(each_A, each_B))", 0.5, "zip pair"),
    T("interleaved", "QQ>Q", "(x for pair in zip(each_A, each_B) for x in pair)", 0.1,
      "interleav alternat"),
    T("crossed", "XX>T", "[[a, b] for a in A for b in B]", 0.1, "cartesian combin pair"),
    T("neighbours", "X>T", "([a, b] for a, b in pairwise(each_A))", 0.5,
      "adjacent consecutive neighbo pair"),
    T("chunks", "QI>?", "(A[i:i + B] for i in range(0, len(A), B))", 0.2, "chunk split batch"),
    T("windows", "QI>?", "(A[i:i + B] for i in range(len(A) - B + 1))", 0.2,
      "window consecutive moving sliding gram"),
    T("prefixes", "Q>?", "(A[:i] for i in range(1, len(A) + 1))", 0.15, "prefix"),
    T("suffixes", "Q>?", "(A[i:] for i in range(len(A)))", 0.1, "suffix"),
    T("segments", "Q>?", "[A[i:j] for i in range(len(A)) for j in range(i + 1, len(A) + 1)]", 0.3,
      "substring sublist subarray contiguous"),
    T("choices", "XI>T", "(list(choice) for choice in combinations(each_A, B))", 0.3,
      "combination pair triplet"),
    T("subsets", "X>T", "[list(c) for k in range(len(A) + 1) for c in combinations(A, k)]", 0.03,
      "subset powerset"),
    T("groups", "Q>T", "[list(run) for _, run in groupby(each_A)]", 0.2, "group consecutive run"),
    T("run_counts", "Q>T", "[[x, len(list(run))] for x, run in groupby(each_A)]", 0.1,
      "run_length encod compress"),
    T("place_in_order", "XV>I", "bisect.bisect_left(A, B)", 0.1, "insertion sorted"),
]

_STRINGS = [
    T("words", "S>W", "A.split()", 3, "word sentence split"),
    T("fields", "SS>W", "A.split(B)", 1.2, "split separat delimit"),
    T("letters", "S>W", "(c for c in each_A)", 0.8, "character letter"),
    T("sentence", "W>S", "' '.join(each_A)", 2, "word sentence join"),
    T("glued", "W>S", "''.join(each_A)", 2, "concaten join"),
    T("separated", "WS>S", "B.join(each_A)", 0.8, "join separat delimit"),
    T("deleted", "SS>S", "A.replace(B, '')", 1, "remov delet"),
    T("deleted_once", "SS>S", "A.replace(B, '', 1)", 0.1, "remov first"),
    T("capitalized", "S>S", "A.capitalize()", 0.4, "capital"),
    T("stripped_of", "SS>S", "A.strip(B)", 0.1, "strip trim"),
    T("left_stripped", "SS>S", "A.lstrip(B)", 0.1, "leading"),
    T("right_stripped", "SS>S", "A.rstrip(B)", 0.1, "trailing"),
    T("padded", "SI>S", "A.zfill(B)", 0.05, "pad zeros"),
    T("last_place", "SS>I", "A.rfind(B)", 0.15, "last index position"),
    T("all_digits", "S>B", "A.isdigit()", 0.3, "digit numeric integer"),
    T("all_letters", "S>B", "A.isalpha()", 0.2, "letter alphabet"),
    T("all_upper", "S>B", "A.isupper()", 0.2, "upper capital"),
    T("all_lower", "S>B", "A.islower()", 0.2, "lower"),
    T("is_vowel", "s>b", "A in 'aeiouAEIOU'", 0.5, "vowel consonant"),
    T("is_space", "s>b", "A.isspace()", 0.4, "space whitespace"),
    T("code", "S>I", "ord(A)", 0.3, "ascii code"),
    T("character", "I>S", "chr(A)", 0.2, "ascii character"),
    T("alphabet_place", "s>i", "ord(A.lower()) - 96", 0.15, "alphabet position"),
    T("text", "F>S", "str(A)", 0.1, "convert"),
    T("decimal", "S>F", "float(A)", 0.3, "float decimal convert"),
    T("in_base", "SI>I", "int(A, B)", 0.3, "binary base decimal convert hexadecimal octal"),
    T("hexadecimal", "I>S", "format(A, 'x')", 0.05, "hex hexadecimal"),
    T("octal", "I>S", "format(A, 'o')", 0.05, "octal"),
    T("numbers", "S>L", r"(int(digits) for digits in re.findall('[0-9]+', A))", 0.3,
      "numbers numeric extract integer"),
    T("terms", "S>W", "re.findall('[A-Za-z0-9]+', A)", 0.3, "word snake token"),
    T("humps", "S>W", "re.findall('[A-Z][^A-Z]*|[^A-Z]+', A)", 0.2, "camel capital upper"),
]

_DICTS = [
    T("tally", "Q>D", "dict(Counter(A))", 1, _COUNTS),
    T("by_frequency", "Q>T", "([x, n] for x, n in Counter(A).most_common())", 0.2,
      "most_common frequen"),
    T("keys", "D>X", "(key for key, value in A.items())", 3, "key"),
    T("values", "D>X", "(value for key, value in A.items())", 4, "value"),
    T("items", "D>T", "([key, value] for key, value in A.items())", 2, "item pair"),
    T("top_key", "D>?", "max(A, key=A.get)", 1, _MOST),
    T("bottom_key", "D>?", "min(A, key=A.get)", 0.7, _LEAST),
    T("table", "XX>D", "dict(zip(each_A, each_B))", 1, "dict map invert"),
    T("paired", "T>D", "dict(each_A)", 1, "dict map"),
    T("value_at", "DV>?", "A[B]", 2, "lookup value"),
    T("got", "DV>?", "A.get(B)", 0.5, "get lookup"),
    T("has_key", "DV>B", "B in A", 1, "key present exist"),
    T("merged", "DD>D", "{**A, **B}", 1, "merg combin updat"),
    T("summed", "DD>D", "{key: A.get(key, 0) + B.get(key, 0) for key in {**A, **B}}", 0.3,
      "add sum combin"),
    T("grouped", "XX>D", _lines(
        "groups = {}", "for x, key in zip(each_A, each_B):",
        " groups.setdefault(key, []).append(x)", "groups"), 0.3, "group"),
]

_LOOPS = [
    T("first_match", "QM>E", _first_match("None"), 0.8, "first"),
    T("first_found", "ZM>E", _first_match("-1"), 0.5, "first"),
    T("repeats", "Q>M", "(x in A[:i] for i, x in enumerate(A))", 0.3, "repeat duplicate again"),
    T("leading", "QM>Q", _lines(
        "end = 0", "for hit in each_B:", " if not hit:", "  break", " end += 1", "A[:end]"), 0.2,
      "while until leading prefix"),
    T("streak", "M>I", _lines(
        "longest = run = 0", "for hit in each_A:", " run = run + 1 if hit else 0",
        " longest = max(longest, run)", "longest"), 0.3, "consecutive streak run longest row"),
    T("missing", "Z>I", _lines("n = 0", "while n in A:", " n += 1", "n"), 0.1, "missing absent"),
    T("missing_positive", "Z>I", _lines("n = 1", "while n in A:", " n += 1", "n"), 0.1,
      "missing absent"),
    T("best_gain", "L>?", _lines(
        "best, low = 0, A[0]", "for x in A:", " low = min(low, x)", " best = max(best, x - low)",
        "best"), 0.1, "profit gain buy rise"),
    T("balanced", "S>B", _lines(
        "waiting = []", "for c in each_A:", " if c in '([{':",
        "  waiting.append(')]}'['([{'.index(c)])",
        " elif c in ')]}' and (not waiting or waiting.pop() != c):", "  return False",
        "not waiting"), 0.05, "balanced bracket parenthes"),
    T("is_subsequence", "QQ>B", "rest = iter(B)\nall(x in rest for x in each_A)", 0.1,
      "subsequence"),
    T("rising_lengths", "Q>L", _lines(
        "lengths = []", "for x in A:",
        " lengths.append(1 + max((n for n, y in zip(lengths, A) if y < x), default=0))",
        "lengths"), 0.05, "increasing subsequence"),
    T("common_length", "QQ>I", _table(
        "[0] * (len(B) + 1)", "0", "above[j] + 1 if x == y else max(above[j + 1], row[j])"), 0.05,
      "common subsequence lcs"),
    T("edits", "QQ>I", _table(
        "list(range(len(B) + 1))", "row[0] + 1",
        "min(above[j] + (x != y), above[j + 1] + 1, row[j] + 1)"), 0.05, "edit levenshtein"),
    T("subset_sums", "Z>L", _lines(
        "sums = {0}", "for x in each_A:", " sums |= {total + x for total in sums}",
        "sorted(sums)"), 0.05, "subset"),
    T("ways_to_pay", "ZI>I", _lines(
        "ways = [1] + [0] * B", "for coin in each_A:", " for amount in range(coin, B + 1):",
        "  ways[amount] += ways[amount - coin]", "ways[B]"), 0.03, "coin ways change partition"),
]
# fmt: on

LIBRARY = (
    *(T(x.name, _WIDER.get(x.name, x.signature), x.python, x.weight, x.words) for x in OPERATIONS),
    *(*_NUMBERS, *_LISTS, *_STRINGS, *_DICTS, *_LOOPS),
)
"""Those of the environment come first, under its numbers."""

NAMED = {template.name: template for template in LIBRARY}
