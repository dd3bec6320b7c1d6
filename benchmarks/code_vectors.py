# /// script
# dependencies = ["huggingface_hub", "numpy", "onnxruntime", "tokenizers<0.23"]
# ///
"""Distils all-MiniLM-L6-v2 (Reimers and Gurevych, Apache-2.0) into the code writer's word vectors.

Each whole word of its vocabulary is encoded alone, and so is each of `TERMS`. The vectors are
centred, cut to their first principal components, and stored as bytes.
"""

import argparse

import numpy as np

MODEL, SIZE, BATCH = "Xenova/all-MiniLM-L6-v2", 96, 512
TERMS = """absolute accumulate acronym alphabetical alphabetically alphanumeric anagram append
ascii bitwise boolean cartesian ceil clamp collatz concatenate consonant coprime cosine cuboid
cumulative decrement dedupe deduplicate delete delimiter denominator divisible divisor duplicate
exponent factorial factorize fibonacci flatten gcd hexadecimal histogram hypotenuse increment
initials interleave invert iterable lcm levenshtein lexicographic logarithm lookup lowercase
maximal minimal modulo modulus monotonic multiplicity multiply negate nonzero normalize nth numeric
occurrence octal palindrome parity permutation prepend primality punctuation quotient radian
rearrange reorder reversal rightmost leftmost sine sqrt subarray sublist subsequence substring
subtract summation tally toggle transpose triplet truncate underscore unzip uppercase whitespace
xor"""


def main():
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", default="jaxrl/synthesis/vectors.npz")
    out = parser.parse_args().out
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    encoder = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
    tokenizer.enable_padding()
    known = sorted(tokenizer.get_vocab(), key=tokenizer.token_to_id)
    known = [x for x in known if x.isascii() and x.isalpha() and len(x) > 2]
    words, vectors = list(dict.fromkeys(TERMS.split() + known)), []
    for start in range(0, len(words), BATCH):
        batch = tokenizer.encode_batch(words[start : start + BATCH])
        ids, mask = np.array([x.ids for x in batch]), np.array([x.attention_mask for x in batch])
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
        vectors.append((encoder.run(None, inputs)[0] * mask[..., None]).sum(1))
    vectors = np.concatenate(vectors)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    vectors -= vectors.mean(0)
    vectors = vectors @ np.linalg.eigh(vectors.T @ vectors)[1][:, -SIZE:]
    vectors = np.round(15 * vectors / abs(vectors).max(1, keepdims=True)).astype(np.int8)
    np.savez_compressed(out, words=np.frombuffer(" ".join(words).encode(), "u1"), vectors=vectors)


if __name__ == "__main__":
    main()
