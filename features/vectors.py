"""Cosines between, and sums of, rows of vectors."""

import numpy as np

from spreadcast.core.kernels import kernel


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None] + 1e-9)


@kernel(fastmath=True)
def row_products(
    left: np.ndarray, left_rows: np.ndarray, right: np.ndarray, right_rows: np.ndarray
) -> np.ndarray:
    """The dot product of each two rows, without copying them."""
    products = np.empty(len(left_rows), np.float32)
    for i in range(len(products)):
        one, other, total = left[left_rows[i]], right[right_rows[i]], np.float32(0)
        for column in range(len(one)):
            total += one[column] * other[column]
        products[i] = total
    return products


@kernel(fastmath=True)
def weighted_sums(vectors: np.ndarray, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each list of rows, the sum of those vectors, each times its weight."""
    sums = np.zeros((len(rows), vectors.shape[1]), np.float32)
    for i in range(len(rows)):
        for place in range(rows.shape[1]):
            weight, row = weights[i, place], rows[i, place]
            for column in range(vectors.shape[1] if weight else 0):
                sums[i, column] += weight * vectors[row, column]
    return sums
