"""What the inverted files of Faiss share: the centres of their lists, and how a filter applies to them."""

import math

import faiss
import numpy as np
from numpy.typing import NDArray

from tagweave.index.quantisation.tree import Turn, k_means
from tagweave.index.storage.key_bitmap import KeyBitmap

POINTS_A_LIST = 24  # to train on


def train_centres(
    points: NDArray[np.float32], count: int, turn: Turn
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """A few coarse centres, and about `count` below them. Two levels cost the root of one, and need no long turn."""
    with turn():
        coarse = k_means(points, min(math.isqrt(count), len(points)))
    with turn():
        nearest = faiss.knn(points, coarse, 1)[1][:, 0]
    fine = []
    for cell in np.unique(nearest):
        with turn():
            members = points[nearest == cell]
            fine.append(k_means(members, min(math.ceil(count * len(members) / len(points)), len(members))))
    return coarse, np.concatenate(fine)


def selector(keys: KeyBitmap) -> faiss.IDSelectorBitmap:
    """It points into `keys`, which must outlive it."""
    return faiss.IDSelectorBitmap(len(keys.packed), faiss.swig_ptr(keys.packed))


def lists_to_visit(lists: int, visited_pictures: int, searched_pictures: int) -> int:
    """More under a filter, so that as many pictures of its scope are met."""
    return min(math.ceil(lists * visited_pictures / searched_pictures), lists)
