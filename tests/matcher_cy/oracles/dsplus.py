"""Le and Li's DS+, section 2, one block and one pair at a time. Indices start at 1, as there."""

from collections import defaultdict
from itertools import pairwise, product

import numpy as np

O_0 = 0


def equalised(image):
    below = np.cumsum(np.bincount(image.ravel(), minlength=256))
    darkest = below[image.min()]
    if darkest == image.size:
        return image.astype(float)
    return np.rint((below[image] - darkest) * 255 / (image.size - darkest))


def haar(image, levels):
    """The approximation band. An odd last row or column has no partner and is dropped."""
    image = np.asarray(image, float)
    for _ in range(levels):
        image = (image[:-1:2] + image[1::2]) / 2
        image = (image[:, :-1:2] + image[:, 1::2]) / 2
    return image


def observation_vectors(image, params):
    """Section 2.1 with a step of one pixel, as [strip, block, value]."""
    height, width = image.shape
    strip_count = 1 + (width - params.block_width)  # equation 1
    block_count = height - params.block_height  # equation 2
    vectors = np.empty((strip_count, block_count, params.block_height * params.block_width))
    for j, i in product(range(strip_count), range(block_count)):
        strip = image[:, j : j + params.block_width]
        block = strip[i + 1 : i + 1 + params.block_height] - strip[i : i + params.block_height]
        divisor = max(block.std(), params.spread_floor) ** params.spread_power
        vectors[j, i] = ((block - block.mean()) / divisor).ravel(order="F")  # equation 3
    return vectors


def observations(face, params):
    reduced = haar(equalised(face), params.haar_levels)
    return observation_vectors(reduced, params), observation_vectors(reduced.T, params)


def best_match(vector, i_u, j_u, codebook, reach):
    """Equation 4: (i, j, r) of the nearest vector. The first by r, j and i wins a tie."""
    people, strips, blocks, _ = codebook.shape
    candidates = product(
        range(1, people + 1),
        range(max(j_u - reach, 1), min(j_u + reach, strips) + 1),
        range(max(i_u - reach, 1), min(i_u + reach, blocks) + 1),
    )
    indices = np.array(list(candidates))
    distances = np.square(codebook[tuple(indices.T - 1)] - vector).sum(axis=1)
    r, j, i = indices[distances.argmin()].tolist()
    return i, j, r


def pair_dissimilarity(i, j, people, labels):
    """Section 2.2.2."""
    if i == O_0 and j == O_0:
        return 2 * labels
    if O_0 in (i, j):
        return labels
    if abs(i - j) <= 1:
        return 0
    if i < j:
        return (max(i, j) - min(i, j) - 0.5) / (people * labels)
    return (max(i, j) - min(i, j)) / (people * labels)


def observation_sequences(strip, j_u, codebook, reach):
    """Section 2.2.1, as lists of (i_f, r_f). A match with a flat block is to nobody."""
    sequences = defaultdict(list)
    for i_u, vector in enumerate(strip, 1):
        i_f, j_f, r_f = best_match(vector, i_u, j_u, codebook, reach)
        flat = not vector.any() or not codebook[r_f - 1, j_f - 1, i_f - 1].any()
        sequences[j_f].append((i_f, None if flat else r_f))
    return sequences.values()


def dissimilarities(probe, faces, reach):
    """Equation 5 in both directions: D for each face, and D for a person who wins nothing."""
    totals = np.zeros(len(faces) + 1)
    for direction in range(2):
        codebook = np.array([face[direction] for face in faces], float)
        labels = codebook.shape[2] + 1
        for j_u, strip in enumerate(probe[direction].astype(float), 1):
            sequences = observation_sequences(strip, j_u, codebook, reach)
            for r, sequence in product(range(1, len(totals) + 1), sequences):
                labelled = [i_f if r_f == r else O_0 for i_f, r_f in sequence]
                for pair in pairwise(labelled):
                    totals[r - 1] += pair_dissimilarity(*pair, len(faces), labels)
    return totals[:-1], totals[-1]


def vote_shares(probe, faces, reach):
    found, most = dissimilarities(probe, faces, reach)
    return 1 - found / most if most else np.zeros(len(faces))
