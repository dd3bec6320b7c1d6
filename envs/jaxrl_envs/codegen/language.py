"""Every operation of the language. Their order numbers the actions, so it is part of the format."""

import operator

import jax
import jax.numpy as jnp

from jaxrl_envs.codegen import arithmetic as ints
from jaxrl_envs.codegen import sequences as seq
from jaxrl_envs.codegen import strings as text
from jaxrl_envs.codegen.arithmetic import checked, dividing, each
from jaxrl_envs.codegen.operation import Operation as Op
from jaxrl_envs.codegen.values import FAILED, POSITIONS, Value, scalar, sequence

_COUNT = "count number_of how_many occurren frequen times"
_LEAST, _MOST = "min minim smallest smaller lowest", "max maxim largest larger greatest highest"
_BITS = "bit binary"
_PAIRS = "for a, b in combinations(each_A, 2))"
_RECURRENCE = "a, b = {}\nfor _ in range(A):\n a, b = b, {}\na"


def _choose(a: Value, b: Value, c: Value) -> Value:
    return sequence(*(jnp.where(a.first, x, y) for x, y in zip(b[:2], c[:2], strict=True)))


def _loop(start: int, step: str) -> str:
    return f"total = {start}\nfor x in each_A:\n {step}\ntotal"


# fmt: off
_ARITHMETIC = [
    Op("plus", "ii>i", "A + B", each(checked(operator.add)), 9, "add sum plus next", (1, 2)),
    Op("minus", "ii>i", "A - B", each(checked(operator.sub)), 8,
       "subtract differen minus previous", (1, 2), flips=True),
    Op("times", "ii>i", "A * B", each(checked(operator.mul)), 12,
       "multipl product area volume perimeter", (2, 3, 4)),
    Op("quotient", "ii>i", "A // B", each(dividing(operator.floordiv)), 5,
       "divide division quotient average mean middle", (2, 10), flips=True),
    Op("remainder", "ii>i", "A % B", each(dividing(operator.mod)), 4,
       "remainder modul last_digit unit", (2, 10), flips=True),
    Op("power", "ii>i", "A ** B", each(ints.power), 1.2, "power exponent raise", (2, 4), True),
    Op("smaller", "ii>i", "min(A, B)", each(jnp.minimum), 1, _LEAST),
    Op("larger", "ii>i", "max(A, B)", each(jnp.maximum), 1, _MOST, (0,)),
    Op("distance", "ii>i", "abs(A - B)", each(checked(lambda a, b: abs(a - b))), 0.5,
       "absolute differen distance"),
    Op("common", "ii>i", "A & B", each(operator.and_), 0.8, f"{_BITS} unset clear", (1,)),
    Op("either", "ii>i", "A | B", each(operator.or_), 0.6, f"{_BITS} set", (1,)),
    Op("toggled", "ii>i", "A ^ B", each(operator.xor), 0.9, f"{_BITS} xor toggl flip", (1,)),
    Op("shifted", "ii>i", "A << B", each(ints.shift_left), 0.8, f"{_BITS} shift power", (1,), True),
    Op("halved", "ii>i", "A >> B", each(ints.shift_right), 0.3, f"{_BITS} shift", (1,)),
    Op("divisor", "ii>i", "math.gcd(A, B)", each(ints.gcd), 0.7, "gcd hcf common coprime"),
    Op("multiple", "ii>i", "math.lcm(A, B)", each(ints.lcm), 0.3, "lcm common_multiple"),
    Op("ways", "ii>i", "math.comb(A, B)", each(ints.comb), 0.7, "binomial choose ways combin"),
    Op("negated", "i>i", "-A", each(operator.neg), 0.5, "negat opposite"),
    Op("size", "i>i", "abs(A)", each(abs), 1, "absolute magnitude"),
    Op("square", "i>i", "A ** 2", each(checked(lambda a: a * a)), 4, "square area"),
    Op("cube", "i>i", "A ** 3", each(checked(lambda a: a * a * a)), 1.2, "cube volume"),
    Op("root", "i>i", "math.isqrt(A)", each(ints.isqrt), 1, "root sqrt perfect_square"),
    Op("width", "i>i", "A.bit_length()", each(lambda a: 32 - jax.lax.clz(abs(a))), 1.2,
       f"{_BITS} power_of log significant leftmost"),
    Op("ones", "i>i", "bin(A).count('1')", each(lambda a: jax.lax.population_count(abs(a))), 1,
       f"{_BITS} set_bit parity"),
    Op("digit_sum", "i>i", "sum(map(int, str(A)))", each(ints.digit_sum), 0.6, "digit"),
    Op("divisor_count", "i>i", "sum(A % d == 0 for d in range(1, A + 1))", each(ints.divisor_count),
       0.8, "divisor factor prime"),
]

_LOGIC = [
    Op("same", "ii>b", "A == B", each(operator.eq), 3, "equal same check", (0, 1, 2)),
    Op("different", "ii>b", "A != B", each(operator.ne), 0.9, "differen unequal non", (0,)),
    Op("less", "ii>b", "A < B", each(operator.lt), 0.9, "less smaller below"),
    Op("at_most", "ii>b", "A <= B", each(operator.le), 0.5, "less at_most", (0, 1)),
    Op("greater", "ii>b", "A > B", each(operator.gt), 1, "greater larger above more", (1,)),
    Op("at_least", "ii>b", "A >= B", each(operator.ge), 0.6, "greater at_least non", (0,)),
    Op("divisible", "ii>b", "A % B == 0", each(dividing(lambda a, b: a % b == 0)), 1.2,
       "divisib multiple", flips=True),
    Op("even", "i>b", "A % 2 == 0", each(lambda a: a & 1 == 0), 2.5, "even parity"),
    Op("odd", "i>b", "A % 2 == 1", each(lambda a: a & 1), 2.5, "odd parity"),
    Op("positive", "i>b", "A > 0", each(lambda a: a > 0), 1.5, "positive"),
    Op("negative", "i>b", "A < 0", each(lambda a: a < 0), 1.5, "negative"),
    Op("both", "bb>b", "A and B", each(operator.and_), 4, "both between"),
    Op("one_of", "bb>b", "A or B", each(operator.or_), 3, "either any"),
    Op("opposite", "b>b", "not A", each(lambda a: 1 - a), 0.7, "non remov without"),
    Op("flag", "B>I", "int(A)", each(lambda a: a), 1),
    Op("choice", "bii>i", "B if A else C", each(jnp.where), 4, "otherwise else replac"),
    Op("chosen", "BSS>S", "B if A else C", _choose, 4, "otherwise else"),
    Op("number", "M>I", "sum(each_A)", lambda a: scalar(a.items.sum()), 8, _COUNT),
    Op("some", "M>B", "any(each_A)", lambda a: scalar(a.items.any()), 2, "any contain check"),
    Op("every", "M>B", "all(each_A)", lambda a: scalar(a.items.sum() == a.length), 2,
       "all every only check"),
    Op("position", "M>I", "next((i for i, hit in enumerate(each_A) if hit), -1)",
       lambda a: seq.find(a.items > 0), 0.8, "index position first"),
    Op("kept", "qm>Q", "if B", lambda a, b: seq.compact(a.items, a.live & (b.items > 0)), 20,
       "filter extract select keep", flips=True),
    Op("rest", "qm>Q", "if not B", lambda a, b: seq.compact(a.items, a.live & (b.live > b.items)),
       4, "remov delet without except", flips=True),
]

_SEQUENCES = [
    Op("length", "Q>I", "len(A)", lambda a: scalar(a.length), 4, "length size count number_of"),
    Op("variety", "Q>I", "len(set(each_A))", lambda a: scalar(seq.unique(a).length), 1.5,
       "distinct unique duplicate differen same"),
    Op("first", "Q>E", "A[0]", lambda a: seq.at(a, 0), 2, "first"),
    Op("last", "Q>E", "A[-1]", lambda a: seq.at(a, -1), 1.5, "last"),
    Op("item", "QI>E", "A[B]", lambda a, b: seq.at(a, b.first), 1.5, "kth index position", (1,),
       flips=True),
    Op("smallest", "Q>E", "min(each_A)", lambda a: seq.best(a, -a.items), 3, _LEAST),
    Op("largest", "Q>E", "max(each_A)", lambda a: seq.best(a, a.items), 4, f"{_MOST} longest"),
    Op("commonest", "Q>E", "max(A, key=A.count)", lambda a: seq.best(a, seq.counts(a).items), 0.7,
       "most frequen majority"),
    Op("backwards", "Q>Q", "A[::-1]", seq.reverse, 2, "revers palindrom backward"),
    Op("ordered", "Q>Q", "sorted(each_A)", seq.sort, 3.5, "sort ascending order smallest median"),
    Op("descending", "Q>Q", "sorted(each_A, reverse=True)", lambda a: seq.reverse(seq.sort(a)), 1.2,
       "descending decreasing largest"),
    Op("unique", "Q>Q", "dict.fromkeys(each_A)", seq.unique, 1.8, "distinct unique duplicate"),
    Op("squeezed", "Q>Q", "(x for x, _ in groupby(each_A))",
       lambda a: seq.compact(a.items, seq.run_starts(a)), 0.4, "consecutive adjacent duplicate"),
    Op("runs", "Q>L", "[len(list(run)) for _, run in groupby(each_A)]", seq.run_lengths, 0.4,
       "consecutive run longest"),
    Op("counts", "Q>L", "(A.count(x) for x in A)", seq.counts, 1.8,
       "frequen occur repeat once duplicate"),
    Op("indices", "Q>L", "range(len(A))", lambda a: sequence(POSITIONS, a.length), 1.8,
       "index indices position"),
    Op("head", "QI>Q", "A[:B]", lambda a, b: seq.cut(a, 0, b.first), 1.3, "first prefix", (1, 2),
       flips=True),
    Op("tail", "QI>Q", "A[B:]", lambda a, b: seq.cut(a, b.first), 1, "remov skip after", (1,),
       flips=True),
    Op("ending", "QI>Q", "A[-B:]", lambda a, b: seq.cut(a, -b.first), 0.6, "last suffix", (1, 2)),
    Op("trimmed", "QI>Q", "A[:-B]", lambda a, b: seq.cut(a, 0, -b.first), 0.8, "proper last", (1,)),
    Op("alternate", "QI>Q", "A[::B]", seq.every, 1, "alternat every index even odd", (2,)),
    Op("others", "QI>Q", "A[:B] + A[B + 1:]",
       lambda a, b: seq.concatenate(seq.cut(a, 0, b.first), seq.cut(a, b.first + 1)), 0.4,
       "remov delet kth", flips=True),
    Op("rotated", "QI>Q", "A[B:] + A[:B]", lambda a, b: seq.rotate(a, b.first), 0.5,
       "rotat left split", (1,)),
    Op("turned", "QI>Q", "A[-B:] + A[:-B]", lambda a, b: seq.rotate(a, -b.first), 0.4,
       "rotat right", (1,)),
    Op("repeated", "QI>Q", "A * B", seq.repeat, 0.3, "repeat copies times", (2,)),
    Op("joined", "QQ>Q", "A + B", seq.concatenate, 1.8, "concaten join merg append move", (), True),
    Op("equal", "QQ>B", "A == B", lambda a, b: scalar(a.matches(b)), 4, "equal same check"),
    Op("member", "qQ>b", "A in B", lambda a, b: sequence(seq.equal_entries(a, b).any(1), a.length),
       3, "common intersect present vowel contain"),
]

_LISTS = [
    Op("total", "L>I", "sum(each_A)", seq.reducing(jnp.sum, 0), 11, "sum total add"),
    Op("product", "L>I", "math.prod(each_A)", seq.reducing(jnp.prod, 1), 2.5, "product multipl"),
    Op("mixed", "L>I", _loop(0, "total ^= x"),
       lambda a: scalar(jnp.bitwise_xor.reduce(a.items)), 0.5, "xor once"),
    Op("common_divisor", "L>I", "math.gcd(*A)",
       lambda a: seq.reduce(lambda x, y: (ints.gcd(x, y), jnp.int32(0)), 0, a), 0.3, "gcd hcf"),
    Op("common_multiple", "L>I", "math.lcm(*A)", lambda a: seq.reduce(ints.lcm, 1, a), 0.3, "lcm"),
    Op("value", "LI>I", _loop(0, "total = total * B + x"), lambda a, b: seq.horner(a, b.first), 0.5,
       "decimal convert base", (2, 10)),
    Op("present", "LI>B", "B in A", lambda a, b: scalar(seq.equal_entries(b, a)[0].any()), 0.5,
       "contain present exist"),
    Op("occurrences", "LI>I", "A.count(B)", lambda a, b: scalar(seq.equal_entries(b, a)[0].sum()),
       0.8, _COUNT, (0, 1)),
    Op("index", "LI>I", "A.index(B)", lambda a, b: seq.find(seq.equal_entries(b, a)[0], FAILED),
       0.6, "index position", flips=True),
    Op("extended", "LI>L", "A + [B]", lambda a, b: seq.concatenate(a, scalar(b.first)), 0.4,
       "append insert", flips=True),
    Op("sums", "L>L", "accumulate(each_A)", seq.running_sum, 0.6, "cumulative running prefix"),
    Op("records", "L>L", "accumulate(each_A, max)",
       lambda a: sequence(jax.lax.cummax(a.items), a.length), 0.2, "running rolling"),
    Op("steps", "L>L", "(b - a for a, b in pairwise(each_A))", seq.differences, 1.5,
       "consecutive adjacent differen increasing neighbo"),
    Op("pair_sums", "L>L", f"(a + b {_PAIRS}", seq.pairs(checked(operator.add)), 0.6, "pair"),
    Op("gaps", "L>L", f"(b - a {_PAIRS}", seq.pairs(checked(lambda a, b: b - a)), 0.9,
       "pair inversion differen"),
    Op("products", "L>L", f"(a * b {_PAIRS}", seq.pairs(checked(operator.mul)), 0.3, "pair"),
    Op("xors", "L>L", f"(a ^ b {_PAIRS}", seq.pairs(lambda a, b: (a ^ b, 0 * a)), 0.3, "pair xor"),
    Op("pair", "II>L", "[A, B]", lambda a, b: seq.concatenate(scalar(a.first), scalar(b.first)),
       0.4, "swap median"),
    Op("below", "I>L", "range(A)", lambda a: seq.span(0, a.first), 1.5, "below under first_n"),
    Op("naturals", "I>L", "range(1, A + 1)", lambda a: seq.span(1, a.first + 1), 4,
       "natural first_n up_to series"),
    Op("between", "II>L", "range(A, B + 1)", lambda a, b: seq.span(a.first, b.first + 1), 0.8,
       "range between"),
    Op("digits", "I>L", "(int(digit) for digit in str(A))", seq.digits, 2, "digit"),
    Op("divisors", "I>L", "(d for d in range(1, A + 1) if A % d == 0)", seq.divisors, 2.5,
       "divisor factor prime"),
    Op("term", "III>I", _RECURRENCE.format("B, C", "a + b"),
       lambda a, b, c: seq.recurrence(a.first, b.first, c.first, 1, 1), 1, "nth sequence term"),
    Op("weighted", "III>I", _RECURRENCE.format("0, 1", "B * b + C * a"),
       lambda a, b, c: seq.recurrence(a.first, 0, 1, b.first, c.first), 0.6, "nth sequence term"),
]

_STRINGS = [
    Op("is_digit", "s>b", "A.isdigit()", each(text.is_digit), 2.5, "digit numeric integer"),
    Op("is_letter", "s>b", "A.isalpha()", each(text.is_alpha), 1.5, "letter alphabet"),
    Op("is_upper", "s>b", "A.isupper()", each(text.is_upper), 2, "upper capital"),
    Op("is_lower", "s>b", "A.islower()", each(text.is_lower), 1.3, "lower"),
    Op("is_plain", "s>b", "A.isalnum()", each(lambda c: text.is_alpha(c) | text.is_digit(c)), 0.8,
       "alphanumeric special punctuat"),
    Op("agree", "ss>b", "A == B", each(operator.eq), 1.5, "same match equal"),
    Op("differ", "ss>b", "A != B", each(operator.ne), 1.5, "differen mismatch"),
    Op("codes", "s>i", "ord(A)", each(lambda c: c), 1.3, "ascii code"),
    Op("figures", "s>i", "int(A)", each(text.to_digit), 2, "digit binary"),
    Op("characters", "l>S", "chr(A)", each(text.from_code), 1, "ascii"),
    Op("lowered", "S>S", "A.lower()", each(text.lower), 1.5, "lower case"),
    Op("raised", "S>S", "A.upper()", each(text.upper), 0.8, "upper case"),
    Op("swapped", "S>S", "A.swapcase()", each(text.swap_case), 0.4, "toggl flip swap case"),
    Op("titled", "S>S", "A.title()", each(text.title), 0.5, "capital title camel"),
    Op("stripped", "S>S", "A.strip()", text.strip, 0.4, "strip trim leading trailing"),
    Op("spaced", "S>S", "' '.join(A.split())", text.single_spaced, 0.6, "space whitespace extra"),
    Op("flipped", "S>S", "' '.join(reversed(A.split()))", text.reverse_words, 0.4, "revers word"),
    Op("lengths", "S>L", "(len(word) for word in A.split())", text.word_lengths, 1.5, "word"),
    Op("replaced", "SSS>S", "A.replace(B, C)", text.replace, 4, "replac substitut remov"),
    Op("hits", "SS>I", "A.count(B)", text.count, 2.5, _COUNT),
    Op("place", "SS>I", "A.find(B)", lambda a, b: seq.find(text.occurrences(a, b)), 0.5,
       "index position"),
    Op("inside", "SS>B", "B in A", lambda a, b: scalar(text.occurrences(a, b).any()), 1.2,
       "contain substring present"),
    Op("starts", "SS>B", "A.startswith(B)", lambda a, b: scalar(text.occurrences(a, b)[0]), 0.5,
       "start begin prefix"),
    Op("ends", "SS>B", "A.endswith(B)", text.ends_with, 0.5, "end suffix"),
    Op("written", "I>S", "str(A)", lambda a: text.from_int(a, 10), 0.7, "digit convert"),
    Op("bits", "I>S", "format(A, 'b')", lambda a: text.from_int(a, 2), 1, _BITS),
    Op("parsed", "S>I", "int(A)", text.to_int, 8, "integer convert"),
]
# fmt: on

OPERATIONS = (*_ARITHMETIC, *_LOGIC, *_SEQUENCES, *_LISTS, *_STRINGS)
