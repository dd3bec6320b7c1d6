"""More problems written for this project (model-labelled), with wider values and with loops.

Some are beyond the search on purpose, so that it learns how often a fit is a coincidence. Each
parameter's name says how `code_problems.py` draws it.
"""

import collections
import functools
import itertools
import math
import operator
import re
import statistics


def fold(step, items, start):
    return functools.reduce(step, items, start)


def states(step, items, start):
    return list(itertools.accumulate(items, step, initial=start))[1:]


def runs(items):
    return [list(run) for _, run in itertools.groupby(items)]


def digits(n):
    return list(map(int, str(n)))


def divisors(n):
    return [d for d in range(1, n + 1) if n % d == 0]


def prime(n):
    return len(divisors(n)) == 2


def turning_points(xs):
    return sum((b - a) * (c - b) < 0 for a, b, c in zip(xs, xs[1:], xs[2:], strict=False))


def roman(n):
    return ["", "X", "XX", "XXX", "XL"][n // 10] + [
        "",
        "I",
        "II",
        "III",
        "IV",
        "V",
        "VI",
        "VII",
        "VIII",
        "IX",
    ][n % 10]


# fmt: off
WIDE = {
    "to_kelvin": ("Convert degrees Celsius to kelvin.", lambda real: real + 273.15),
    "to_fahrenheit": ("The temperature in Fahrenheit.", lambda real: real * 9 / 5 + 32),
    "to_miles": ("Kilometres as miles.", lambda length: length / 1.609344),
    "with_tax": ("The price with tax at some percent.", lambda length, n: length * (1 + n / 100)),
    "share": ("What percentage of the whole the part is.", lambda n, m: 100 * n / m),
    "bmi": ("Weight over the square of height.", lambda length, width: length / width**2),
    "pond": ("Area of a circular pond of this diameter.", lambda n: math.pi * n * n / 4),
    "washer": ("Area of the ring between two circles.", lambda n, m: math.pi * (n * n - m * m)),
    "dome": ("Volume of a hemisphere.", lambda length: 2 / 3 * math.pi * length**3),
    "pyramid": ("Volume of a square pyramid.", lambda n, h: n * n * h / 3),
    "kinetic": ("Kinetic energy from mass and speed.", lambda n, length: n * length**2 / 2),
    "parallel": ("Resistance of two resistors in parallel.", lambda n, m: n * m / (n + m)),
    "space_diagonal": ("The longest diagonal of a box.", lambda n, m, h: math.hypot(n, m, h)),
    "geometric": ("Geometric mean of two numbers.", lambda n, m: math.sqrt(n * m)),
    "midrange": ("Halfway between the extremes.", lambda reals: (max(reals) + min(reals)) / 2),
    "rms": ("Root mean square of the samples.",
        lambda xs: math.sqrt(sum(x * x for x in xs) / len(xs))),
    "weights": ("Scale the numbers so that they add up to one.",
        lambda xs: [x / sum(xs) for x in xs]),
    "centred": ("Subtract the average from every reading.",
        lambda reals: [x - statistics.mean(reals) for x in reals]),
    "smoothed": ("Average each pair of neighbours.",
        lambda xs: [(a + b) / 2 for a, b in itertools.pairwise(xs)]),
    "pass_rate": ("The fraction of marks that reach the threshold.",
        lambda xs, small: sum(x >= small for x in xs) / len(xs)),
    "inverse_squares": ("Add the reciprocals of the squares up to n.",
        lambda n: sum(1 / i**2 for i in range(1, n + 1))),
    "rounded_all": ("Round each to the nearest integer.", lambda reals: list(map(round, reals))),
    "bill": ("Total cost, from prices and quantities.",
        lambda reals, xs: sum(map(operator.mul, reals, xs))),
    "loudest": ("The sample of greatest magnitude.", lambda reals: max(reals, key=abs)),
    "grains": ("Grains on the first n squares, doubling each time.", lambda number: 2**number - 1),
    "orderings": ("In how many orders can the guests arrive?", lambda n: math.factorial(n)),
    "clock": ("Split seconds into minutes and seconds.", lambda big: divmod(big, 60)),
    "bounds": ("The lowest and the highest reading.", lambda values: (min(values), max(values))),
    "tally_parity": ("How many are even, and how many odd.",
        lambda xs: (sum(x % 2 == 0 for x in xs), sum(x % 2 for x in xs))),
    "halves": ("Cut a list in two at a position.", lambda xs, k: (xs[:k], xs[k:])),
    "by_sign": ("Separate the negative numbers from the others.",
        lambda values: ([x for x in values if x < 0], [x for x in values if x >= 0])),
    "lowest_terms": ("Reduce a fraction.",
        lambda n, m: (n // math.gcd(n, m), m // math.gcd(n, m))),
    "first_debt": ("The first negative balance, or None.",
        lambda few_negative: next((x for x in few_negative if x < 0), None)),
    "exact": ("The quotient if the division is exact, else None.",
        lambda n, k: None if n % (k + 1) else n // (k + 1)),
    "drop_gaps": ("Leave out the missing readings.",
        lambda gappy: [x for x in gappy if x is not None]),
    "fill_gaps": ("Put 0 where a value is None.", lambda gappy: [x or 0 for x in gappy]),
    "shouted": ("Every word in capitals.", lambda words: [w.upper() for w in words]),
    "brief": ("The words shorter than n letters.",
        lambda words, four: [w for w in words if len(w) < four]),
    "wordiest": ("The word with most letters.", lambda words: max(words, key=len)),
    "by_ending": ("Sort names by their last letter.",
        lambda words: sorted(words, key=lambda w: w[-1])),
    "acronym": ("The initials of a phrase, in upper case.",
        lambda line: "".join(w[0] for w in line.split()).upper()),
    "csv_row": ("Join the cells with commas.", lambda words: ",".join(words)),
    "letters_used": ("Total number of characters in all the words.",
        lambda words: sum(map(len, words))),
    "having": ("Keep the names that contain a letter.",
        lambda words, char: [w for w in words if char in w]),
    "tagged": ("Put a hash sign '#' before each tag.", lambda words: ["#" + w for w in words]),
    "each_backwards": ("Spell each word of a sentence backwards.",
        lambda line: " ".join(w[::-1] for w in line.split())),
    "vowel_counts": ("How many vowels each word has.",
        lambda words: [sum(c in "aeiou" for c in w) for w in words]),
    "isograms": ("The words with no repeated letter.",
        lambda words: [w for w in words if len(set(w)) == len(w)]),
    "masked": ("Hide every digit behind '*'.", lambda mixed: re.sub("[0-9]", "*", mixed)),
    "alphabetised": ("Put the words of a line in alphabetical order.",
        lambda line: " ".join(sorted(line.split()))),
    "row_totals": ("Add up each row.", lambda grid: list(map(sum, grid))),
    "column_peaks": ("The greatest entry in every column.",
        lambda grid: list(map(max, zip(*grid, strict=True)))),
    "grand_total": ("Sum all the cells.", lambda ragged: sum(map(sum, ragged))),
    "turned": ("Rotate a grid clockwise.",
        lambda grid: list(map(list, zip(*grid[::-1], strict=True)))),
    "mirrored_grid": ("Flip a picture left to right.", lambda grid: [r[::-1] for r in grid]),
    "scaled_grid": ("Multiply a matrix by a scalar.",
        lambda grid, small: [[x * small for x in r] for r in grid]),
    "saddle": ("The largest of the row minima.", lambda grid: max(map(min, grid))),
    "heaviest": ("The group with the biggest total.", lambda ragged: max(ragged, key=sum)),
    "evens_inside": ("Keep only the even numbers in each group.",
        lambda ragged: [[x for x in r if x % 2 == 0] for r in ragged]),
    "winner": ("The name with the best score.", lambda scores: max(scores, key=lambda x: x[1])[0]),
    "leaderboard": ("Records from the highest score down.",
        lambda scores: sorted(scores, key=lambda x: -x[1])),
    "passed": ("Names of those who scored above a mark.",
        lambda scores, small: [name for name, x in scores if x > small]),
    "swapped_pairs": ("Swap the two halves of each pair.",
        lambda scores: [(b, a) for a, b in scores]),
    "numbered": ("Pair each item with its index.", lambda words: list(enumerate(words))),
    "stock_total": ("How many items are in stock altogether.", lambda stock: sum(stock.values())),
    "scarcest": ("The key with the smallest value.", lambda stock: min(stock, key=stock.get)),
    "plentiful": ("The entries whose value exceeds a limit.",
        lambda stock, small: {k: x for k, x in stock.items() if x > small}),
    "doubled_stock": ("Double every value.", lambda stock: {k: 2 * x for k, x in stock.items()}),
    "catalogue": ("The keys, in order.", lambda stock: sorted(stock)),
    "word_sizes": ("Map each word to its length.", lambda words: {w: len(w) for w in words}),
    "ballots": ("Count the votes for each letter.", lambda s: dict(collections.Counter(s))),
    "by_initial": ("Group the words by their first letter.",
        lambda words: {w[0]: [x for x in words if x[0] == w[0]] for w in words}),
}

LOOPS = {
    "alternating": ("Take each entry from the next, in turn.",
        lambda xs: fold(lambda t, x: x - t, xs, 0)),
    "tank": ("The level at the end, if it can never fall below zero.",
        lambda values: fold(lambda t, x: max(t + x, 0), values, 0)),
    "summit": ("The highest altitude reached, from the climbs.",
        lambda values: max(itertools.accumulate(values))),
    "worst_stretch": ("The smallest sum of consecutive days.",
        lambda values: min(states(lambda t, x: min(x, t + x), values, 0))),
    "polynomial_hash": ("Triple the hash and add each entry.",
        lambda xs: fold(lambda t, x: 3 * t + x, xs, 0)),
    "compound": ("Running products.", lambda xs: states(operator.mul, xs, 1)),
    "skip_neighbours": ("The best total if no two neighbours may be taken.",
        lambda xs: fold(lambda s, x: (s[1], max(s[1], s[0] + x)), xs, (0, 0))[1]),
    "stairs": ("Ways to climb n stairs, one or two at a time.",
        lambda n: fold(lambda s, _: (s[1], sum(s)), range(n), (1, 1))[0]),
    "handshake_pairings": ("Ways in which n people can stay single or pair up.",
        lambda small: fold(lambda s, i: (s[1], s[1] + i * s[0]), range(small), (0, 1))[1]),
    "dry_spell": ("The longest streak of negative values.",
        lambda values: max(states(lambda t, x: (t + 1) * (x < 0), values, 0))),
    "first_big": ("The first entry above a limit, or -1.",
        lambda xs, small: next((x for x in xs if x > small), -1)),
    "first_again": ("The first entry that was seen before, or None.",
        lambda xs: next((x for i, x in enumerate(xs) if x in xs[:i]), None)),
    "until_loss": ("The entries before the first negative one.",
        lambda few_negative: list(itertools.takewhile(lambda x: x >= 0, few_negative))),
    "overdrawn": ("Does the balance ever go below zero?",
        lambda values: min(itertools.accumulate(values)) < 0),
    "new_highs": ("Count the times that a record is equalled or broken.",
        lambda xs: sum(x == max(xs[: i + 1]) for i, x in enumerate(xs))),
    "rises": ("How often an entry is larger than the one before.",
        lambda xs: sum(a < b for a, b in itertools.pairwise(xs))),
    "ranks": ("For each entry, how many others are smaller.",
        lambda xs: [sum(y < x for y in xs) for x in xs]),
    "best_week": ("The largest total of k + 1 consecutive entries.",
        lambda xs, k: max(sum(xs[i : i + k + 1]) for i in range(max(len(xs) - k, 1)))),
    "closest": ("The smallest gap between any two entries.",
        lambda values: min(abs(a - b) for a, b in itertools.combinations(values, 2))),
    "halvings": ("How many times a number can be halved exactly.",
        lambda big: (big & -big).bit_length() - 1),
    "prime_entries": ("Pick out the primes.", lambda xs: list(filter(prime, xs))),
    "radical": ("Multiply the distinct prime factors.",
        lambda n: math.prod(filter(prime, divisors(n)))),
    "digit_sums": ("The digit sum of each number.", lambda bigs: [sum(digits(x)) for x in bigs]),
    "clamped": ("Limit each entry to at most a ceiling.",
        lambda xs, small: [min(x, small) for x in xs]),
    "hailstones": ("Halve the even entries and triple the odd ones.",
        lambda xs: [3 * x if x % 2 else x // 2 for x in xs]),
    "shift_letters": ("Move each character one on in the alphabet.",
        lambda s: "".join(chr(ord(c) + 1) for c in s)),
    "stutter": ("Write each character twice.", lambda word: "".join(2 * c for c in word)),
    "loud_vowels": ("Capitalise only the vowels.",
        lambda word: "".join(c.upper() if c in "aeiou" else c for c in word)),
}

TESTS = {
    "is_abundant": ("Do its proper divisors add up to more than it?",
        lambda number: sum(divisors(number)) > 2 * number),
    "is_harshad": ("Is it divisible by the sum of its digits?",
        lambda n: n % sum(digits(n)) == 0),
    "is_triangular": ("Check for a triangular number.",
        lambda n: math.isqrt(8 * n + 1) ** 2 == 8 * n + 1),
    "is_squarefree": ("True if no square divides it.",
        lambda number: all(number % (d * d) for d in range(2, 15))),
    "is_semiprime": ("Is it the product of exactly two primes?",
        lambda n: any(prime(d) and prime(n // d) for d in divisors(n))),
    "is_leap": ("Whether a year has 366 days.",
        lambda big: big % 4 == 0 and (big % 100 != 0 or big % 400 == 0)),
    "is_teen": ("Is the age from 13 to 19?", lambda n: 13 <= n <= 19),
    "can_triangle": ("Can three sticks form a triangle?",
        lambda n, m, h: 2 * max(n, m, h) < n + m + h),
    "are_coprime": ("Check that two numbers share no factor.", lambda n, m: math.gcd(n, m) == 1),
    "digits_rise": ("Are the digits in increasing order?",
        lambda big: digits(big) == sorted(digits(big))),
    "has_seven": ("Does the digit 7 appear?", lambda big: "7" in str(big)),
    "is_evil": ("An even number of ones in binary.", lambda big: big.bit_count() % 2 == 0),
    "all_gains": ("True when every entry is positive.", lambda few_negative: min(few_negative) > 0),
    "mostly_odd": ("Are more than half of the entries odd?",
        lambda xs: 2 * sum(x % 2 for x in xs) > len(xs)),
    "overlap": ("Do two lists have something in common?", lambda xs, ys: bool({*xs} & {*ys})),
    "ends_higher": ("Is the last entry above the first?", lambda xs: xs[-1] > xs[0]),
    "zigzag": ("Does it go up and down in turn?", lambda xs: turning_points(xs) == len(xs) - 2),
    "has_double": ("Is some entry twice another?", lambda xs: any(2 * x in xs for x in xs)),
    "doubled_letter": ("Does a letter come twice in a row?", lambda s: len(runs(s)) < len(s)),
    "starts_vowel": ("Check whether a word begins with a vowel.", lambda word: word[0] in "aeiou"),
    "strong": ("A password needs a digit and a capital.",
        lambda mixed: bool(re.search("[0-9]", mixed) and re.search("[A-Z]", mixed))),
    "can_spell": ("Can the first word be made from the letters of the second?",
        lambda s, t: not collections.Counter(s) - collections.Counter(t)),
    "parity_word": ("Say whether the total is even.", lambda xs: "odd" if sum(xs) % 2 else "even"),
    "trend": ("Describe the sign of a change.",
        lambda change: "up" if change > 0 else "down" if change else "flat"),
    "grade": ("A letter for a mark.", lambda n: "FFCBA"[n // 10]),
}

HARD = {
    "roman": ("Write a number in Roman numerals.", lambda n: roman(n)),
    "turns": ("Count the peaks and valleys.", lambda xs: turning_points(xs)),
    "rain": ("Water trapped between the bars.",
        lambda xs: sum(min(max(xs[: i + 1]), max(xs[i:])) - x for i, x in enumerate(xs))),
    "h_index": ("The largest h with h entries of at least h.",
        lambda xs: sum(x > i for i, x in enumerate(sorted(xs, reverse=True)))),
    "luhn": ("The check digit of a card number.",
        lambda big: -sum(sum(digits(d << 1 - i % 2)) for i, d in enumerate(digits(big)[::-1]))
        % 10),
    "survivor": ("Who is left when every third in a circle goes out.",
        lambda n: fold(lambda t, i: (t + 3) % i, range(1, n + 1), 0) + 1),
    "coins": ("The fewest coins of 25, 10, 5 and 1.",
        lambda number: number // 25 + number % 25 // 10 + number % 25 % 10 // 5 + number % 5),
    "lattice": ("Grid points within a circle.",
        lambda small: sum(2 * math.isqrt(small**2 - x * x) + 1 for x in range(-small, small + 1))),
    "next_prime": ("The first prime after n.",
        lambda number: next(filter(prime, itertools.count(number + 1)))),
    "ones_written": ("How often the digit 1 is written in counting to n.",
        lambda number: sum(str(i).count("1") for i in range(number + 1))),
    "days": ("Days in a month.",
        lambda small: [0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31][small]),
    "postage": ("Five for the first ten grams, and two for each further ten or part.",
        lambda number: 5 + 2 * max((number - 1) // 10, 0)),
    "syllables": ("Count the groups of vowels.", lambda word: len(re.findall("[aeiou]+", word))),
    "compressed": ("Each run as its letter and its length.",
        lambda s: "".join(f"{r[0]}{len(r)}" for r in runs(s))),
    "longest_fresh": ("The longest stretch without a repeated letter.",
        lambda s: max(j for i in range(len(s)) for j in range(13) if len(set(s[i : i + j])) == j)),
    "scrabble": ("A word's score: vowels count 1, and other letters 3.",
        lambda word: sum(1 if c in "aeiou" else 3 for c in word)),
    "waiting": ("Total waiting time if the shortest jobs go first.",
        lambda xs: sum(itertools.accumulate(sorted(xs)[:-1]))),
    "fair_split": ("The least difference between the sums to the left and right of a cut.",
        lambda xs: min(abs(sum(xs[:i]) - sum(xs[i:])) for i in range(1, len(xs)))),
}
# fmt: on
