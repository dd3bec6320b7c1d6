"""Problems written for this project, with random cases. Run it to print a set as JSON.

`reference` has the eleven that the reference implementation names. The preset was tuned on
`tuning`. The search is tuned and calibrated on `own`, which adds those of `code_everyday.py`.
"""

import argparse
import collections
import itertools
import json
import math
import random
import string

import code_everyday
from code_everyday import prime

VISIBLE, HIDDEN = 8, 100


def text(alphabet, longest=12):
    return lambda r: "".join(r.choices(alphabet, k=r.randint(1, longest)))


def numbers(low, high):
    return lambda r: [r.randint(low, high) for _ in range(r.randint(2, 8))]


def several(draw):
    return lambda r: [draw(r) for _ in range(r.randint(2, 5))]


def grid(r):
    width = r.randint(2, 4)
    return several(lambda r: [r.randint(0, 20) for _ in range(width)])(r)


def score(r):
    return text(string.ascii_lowercase, 4)(r), r.randint(0, 15)


def sentence(r):
    return " ".join(text(string.ascii_lowercase, 6)(r) for _ in range(r.randint(1, 4)))


def maybe_mirrored(r):
    half = text("abcde", 4)(r)
    return half + r.choice([half[::-1], half[-2::-1], text("abcde", 4)(r)])


# Each parameter's name says how it is drawn.
DRAWS = {
    **dict.fromkeys("abc", lambda r: r.randint(-30, 60)),
    **dict.fromkeys(("n", "m", "h"), lambda r: r.randint(1, 40)),
    "small": lambda r: r.randint(0, 12),
    "number": lambda r: r.randint(0, 200),
    "big": lambda r: r.randint(1, 10 ** r.randint(2, 5)),
    "k": lambda r: r.randint(1, 2),
    **dict.fromkeys(("xs", "ys"), numbers(1, 12)),
    "values": numbers(-15, 20),
    "word": text(string.ascii_lowercase + "aeiou"),
    "name": text(string.ascii_letters + "aeiouAEIOU"),
    "mixed": text(string.ascii_letters + "0123456789" * 2 + "_-!@  "),
    "bits": text("01"),
    **dict.fromkeys(("s", "t"), text("abcd")),
    "char": text("abcd", 1),
    "line": sentence,
    "phrase": maybe_mirrored,
    "four": lambda r: r.randint(3, 6),
    "change": lambda r: r.choice([0, 1, 1]) * r.randint(-30, 30),
    "real": lambda r: round(r.uniform(-20, 40), 1),
    **dict.fromkeys(("length", "width"), lambda r: round(r.uniform(0.5, 20), 1)),
    "reals": several(lambda r: round(r.uniform(-5, 9), 2)),
    "bigs": numbers(1, 999),
    "few_negative": numbers(-3, 20),
    "gappy": several(lambda r: r.choice([None, r.randint(1, 9), r.randint(1, 30)])),
    "words": several(text("aabcdeeinorst", 7)),
    "ragged": several(numbers(0, 9)),
    "grid": grid,
    "scores": several(score),
    "stock": lambda r: dict(several(score)(r)),
}


def fibonacci(n):
    return round(((1 + 5**0.5) / 2) ** n / 5**0.5)


# fmt: off
REFERENCE = {
    "add_numbers": ("Add two numbers.", lambda a, b: a + b),
    "is_even": ("Check if a number is even.", lambda a: a % 2 == 0),
    "max_of_three": ("Return the maximum of three numbers.", lambda a, b, c: max(a, b, c)),
    "count_vowels": ("Count the vowels in a string.",
        lambda name: sum(map(name.count, "aeiouAEIOU"))),
    "reverse_string": ("Reverse a string.", lambda name: name[::-1]),
    "factorial": ("Calculate the factorial of a number.", lambda small: math.factorial(small)),
    "is_palindrome": ("Check if a string is a palindrome.", lambda phrase: phrase == phrase[::-1]),
    "sum_list": ("Sum the numbers in a list.", lambda values: sum(values)),
    "multiply": ("Multiply two numbers.", lambda a, b: a * b),
    "is_prime": ("Check if a number is prime.", lambda number: prime(number)),
    "find_min": ("Find the minimum of a list.", lambda values: min(values)),
}

TUNING = {
    "fence": ("Length of the fence round a rectangular field.", lambda n, m: 2 * (n + m)),
    "box_surface": ("Surface area of a box.", lambda n, m, h: 2 * (n * m + m * h + n * h)),
    "box_walls": ("Area of the four walls of a room.", lambda n, m, h: 2 * h * (n + m)),
    "handshakes": ("Handshakes among n people.", lambda n: n * (n - 1) // 2),
    "pentagonal": ("The nth pentagonal number.", lambda n: n * (3 * n - 1) // 2),
    "centred_square": ("The nth centred square number.", lambda n: 2 * n * (n - 1) + 1),
    "diagonals": ("Diagonals of a polygon.", lambda n: n * (n - 3) // 2),
    "pages": ("Divide, and round up.", lambda number, n: -(-number // n)),
    "seconds": ("Seconds in some minutes and seconds, at 60 a minute.", lambda n, m: 60 * n + m),
    "tens": ("The tens digit of a number.", lambda big: big // 10 % 10),
    "leading": ("The leading digit.", lambda big: int(str(big)[0])),
    "mirror": ("Reverse the digits of a number.", lambda big: int(str(big)[::-1])),
    "digit_product": ("Product of the digits.", lambda big: math.prod(map(int, str(big)))),
    "even_digits": ("Count the even digits.", lambda big: sum(d in "02468" for d in str(big))),
    "odd_squares": ("Sum of the squares of the first n odd numbers.",
        lambda n: sum((2 * i + 1) ** 2 for i in range(n))),
    "fifth_powers": ("Sum of fifth powers up to n.",
        lambda small: sum(i**5 for i in range(small + 1))),
    "aliquot": ("Sum of the proper divisors.",
        lambda number: sum(d for d in range(1, number) if number % d == 0)),
    "odd_divisors": ("Count the odd divisors.",
        lambda n: sum(n % d == 0 for d in range(1, n + 1, 2))),
    "primes_up_to": ("Count the primes up to n.", lambda n: sum(map(prime, range(n + 1)))),
    "totient": ("Count the numbers up to n that are coprime to it.",
        lambda n: sum(math.gcd(n, i) == 1 for i in range(1, n + 1))),
    "fibonacci": ("The nth Fibonacci number.", lambda n: fibonacci(n)),
    "catalan": ("The nth Catalan number.",
        lambda small: math.comb(2 * small, small) // (small + 1)),
    "lowest_bit": ("The value of the lowest set bit.", lambda big: big & -big),
    "gray": ("The Gray code of a number.", lambda number: number ^ number >> 1),
    "hamming": ("How many bits differ between two numbers.", lambda n, m: (n ^ m).bit_count()),
    "floor_power": ("The largest power of two that is at most n.",
        lambda big: 1 << big.bit_length() - 1),
    "is_square": ("Check for a perfect square.", lambda n: math.isqrt(n) ** 2 == n),
    "same_parity": ("Check if two numbers have the same parity.", lambda n, m: n % 2 == m % 2),
    "is_between": ("Check if b lies strictly between a and c.", lambda a, b, c: a < b < c),
    "fizz": ("Is it divisible by 3 or 5?",
        lambda number: "Yes" if number % 3 * (number % 5) == 0 else "No"),
    "collatz": ("Half an even number; otherwise triple it and add 1.",
        lambda n: 3 * n + 1 if n % 2 else n // 2),
    "middle": ("The median of three numbers.", lambda a, b, c: sorted([a, b, c])[1]),
    "spread": ("Largest minus smallest.", lambda values: max(values) - min(values)),
    "runner_up": ("The second largest entry.", lambda values: sorted(values)[-2]),
    "ends": ("Add the first and last entries.", lambda values: values[0] + values[-1]),
    "mean": ("The average, rounded down.", lambda xs: sum(xs) // len(xs)),
    "gains": ("Sum of the positive entries.", lambda values: sum(x for x in values if x > 0)),
    "odd_product": ("Product of the odd entries.", lambda xs: math.prod(x for x in xs if x % 2)),
    "even_squares": ("Squares of the even entries.", lambda xs: [x * x for x in xs if x % 2 == 0]),
    "above": ("Count the entries greater than a limit.",
        lambda xs, small: sum(x > small for x in xs)),
    "even_places": ("Sum the entries at even positions.", lambda values: sum(values[::2])),
    "peak": ("Index of the largest entry.", lambda values: values.index(max(values))),
    "singles": ("Entries that occur once.", lambda xs: [x for x in xs if xs.count(x) == 1]),
    "distinct_sum": ("Sum of the distinct entries.", lambda xs: sum(set(xs))),
    "has_twins": ("Check if a list has duplicates.", lambda xs: len(set(xs)) < len(xs)),
    "is_rising": ("Check if a list is in ascending order.", lambda xs: xs == sorted(xs)),
    "largest_jump": ("The largest absolute difference of neighbours.",
        lambda xs: max(abs(a - b) for a, b in itertools.pairwise(xs))),
    "inversions": ("Count the pairs that are out of order.",
        lambda xs: sum(a > b for a, b in itertools.combinations(xs, 2))),
    "pairs_to": ("Count the pairs with a given sum.",
        lambda xs, small: sum(a + b == small for a, b in itertools.combinations(xs, 2))),
    "dot": ("The sum of the products of two lists.", lambda xs, ys: sum(map(int.__mul__, xs, ys))),
    "only_left": ("Remove the entries that are in the other list.",
        lambda xs, ys: [x for x in xs if x not in ys]),
    "merged": ("Merge two lists in sorted order.", lambda xs, ys: sorted(xs + ys)),
    "top": ("Sum of the k largest entries.", lambda values, k: sum(sorted(values)[-k:])),
    "level": ("Increments that bring all entries up to the largest.",
        lambda xs: max(xs) * len(xs) - sum(xs)),
    "weighted": ("Sum each entry times its index.",
        lambda xs: sum(i * x for i, x in enumerate(xs))),
    "signs_first": ("Move the negative entries to the front.",
        lambda values: sorted(values, key=lambda x: x >= 0)),
    "best_run": ("The largest sum of a non-empty run.",
        lambda values: max(max(itertools.accumulate(values[i:])) for i in range(len(values)))),
    "capitals": ("Keep the capital letters.", lambda name: "".join(filter(str.isupper, name))),
    "no_digits": ("Remove the digits.", lambda mixed: "".join(c for c in mixed if not c.isdigit())),
    "digit_total": ("Add up the digits in a text.",
        lambda mixed: sum(int(c) for c in mixed if c.isdigit())),
    "specials": ("Count the special characters.",
        lambda mixed: sum(not c.isalnum() for c in mixed)),
    "consonants": ("Remove the vowels.", lambda word: "".join(c for c in word if c not in "aeiou")),
    "slug": ("Replace each space with a hyphen.", lambda line: line.replace(" ", "-")),
    "camel": ("Join the words in camel case.", lambda line: line.title().replace(" ", "")),
    "words": ("Count the words.", lambda line: len(line.split())),
    "longest_word": ("Length of the longest word.", lambda line: max(map(len, line.split()))),
    "inner": ("Drop the first and last characters.", lambda word: word[1:-1]),
    "first_half": ("The first half of a string.", lambda word: word[: len(word) // 2]),
    "odd_places": ("The characters at odd indices.", lambda word: word[1::2]),
    "without": ("Remove a character everywhere.", lambda s, char: s.replace(char, "")),
    "repeats": ("How many characters repeat an earlier one.", lambda s: len(s) - len(set(s))),
    "alphabet": ("The distinct letters, sorted.", lambda word: "".join(sorted(set(word)))),
    "mismatches": ("Count the positions where two strings differ.",
        lambda s, t: sum(map(str.__ne__, s, t))),
    "same_ends": ("Check if a string starts and ends alike.", lambda s: s[0] == s[-1]),
    "binary_value": ("Convert a binary string to a number.", lambda bits: int(bits, 2)),
    "balance": ("Count the '1's minus the '0's.", lambda bits: 2 * bits.count("1") - len(bits)),
    "longest_run": ("The longest run of one character.",
        lambda bits: max(len([*g]) for _, g in itertools.groupby(bits))),
    "checksum": ("Sum of the ASCII codes, modulo 26.", lambda word: sum(map(ord, word)) % 26),
}
# fmt: on

SETS = {"reference": REFERENCE, "tuning": TUNING, "wide": code_everyday.WIDE}
SETS |= {"loops": code_everyday.LOOPS, "tests": code_everyday.TESTS, "hard": code_everyday.HARD}
SETS["own"] = {name: x for problems in SETS.values() for name, x in problems.items()}


def problem(name, docstring, function):
    """No result has more than half of the visible cases, and no input is in both lists."""
    chance, parameters = random.Random(name), function.__code__.co_varnames
    parameters = parameters[: function.__code__.co_argcount]
    visible, hidden, counts = [], [], collections.Counter()
    for _ in range(10_000):
        arguments = [DRAWS[parameter](chance) for parameter in parameters]
        if (case := [arguments, function(*arguments)]) in visible:
            continue
        counts[repr(case[1])] += 1
        if len(visible) < VISIBLE:
            visible += [case] * (counts[repr(case[1])] <= VISIBLE // 2)
        elif len(hidden) < HIDDEN:
            hidden.append(case)
        else:
            break
    named = {"function_name": name, "docstring": docstring, "parameters": list(parameters)}
    return named | {"test_cases": visible, "hidden_cases": hidden}


def problems(which):
    return [problem(name, *rest) for name, rest in SETS[which].items()]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", choices=SETS)
    print(json.dumps(problems(parser.parse_args().set)))
