"""RootSIFT: SIFT (Lowe 2004) under the Hellinger kernel (Arandjelović and Zisserman 2012)."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from tagweave.domain.vision.box import Box
from tagweave.domain.vision.descriptors import UNIT_LENGTH
from tagweave.domain.vision.local_features import LocalFeatures
from tagweave.features.sift.histograms import descriptors, directions
from tagweave.features.sift.scale_space import layers


@dataclass(frozen=True)
class SiftOptions:
    max_features: int = 2000  # sets the size of the index
    candidates: int = 3400  # the points of most contrast, from which those are chosen
    # The picture is searched at twice its size, so that its finest details have keypoints, but within these sides.
    min_side: int = 1440  # small objects in a small picture should still have keypoints
    max_side: int = 2048  # past this, time and memory go into fine keypoints that are not kept
    max_zoom: float = 4.0  # further enlargement finds only JPEG blocks
    contrast: float = 0.85  # in grey levels, which is little: dim and plain pictures should fill their quota too
    faintest: float = 0.0  # share of the strong keypoints' contrast, below which a keypoint is dropped
    size_preference: float = 0.5  # keypoints rank by contrast * size ** this; large ones survive distance and blur


PHOTO = SiftOptions()
# A query is matched against every photo, so it is kept smaller.
# It drops the JPEG ringing around sharp print, which no other copy shares.
REGION = SiftOptions(max_features=600, min_side=960, max_side=1600, max_zoom=6.0, faintest=0.1, size_preference=1)

_CONTEXT = 0.15  # of the box's side: a descriptor near the edge reads pixels beyond it
_MIN_SIDE = 8


def extract(pixels: NDArray[np.uint8], width: int, height: int) -> LocalFeatures:
    """The features of an RGB working copy, placed in its full-size photo of `width` by `height`."""
    photo = Box(0, 0, width, height)
    return _features(pixels, photo, photo, PHOTO)


def describe_region(
    pixels: NDArray[np.uint8], width: int, height: int, box: Box, whole: LocalFeatures | None
) -> LocalFeatures:
    """The features to search for. `whole` are the photo's own, which serve if the box holds plenty of them."""
    if whole is not None:
        stored = np.flatnonzero(_inside(whole.keypoints, box))[: REGION.max_features]
        if len(stored) == REGION.max_features:
            return LocalFeatures(whole.keypoints[stored], whole.descriptors[stored])
    across, down = pixels.shape[1] / width, pixels.shape[0] / height
    context = _CONTEXT * math.sqrt(box.area)
    left, top = max(math.floor((box.x0 - context) * across), 0), max(math.floor((box.y0 - context) * down), 0)
    crop = pixels[top : math.ceil((box.y1 + context) * down), left : math.ceil((box.x1 + context) * across)]
    shown = Box(left / across, top / down, (left + crop.shape[1]) / across, (top + crop.shape[0]) / down)
    return _features(crop, shown, box, REGION)


def _features(pixels: NDArray[np.uint8], shown: Box, wanted: Box, options: SiftOptions) -> LocalFeatures:
    """The best features in `wanted`, best first. `shown` is the part of the full-size photo that `pixels` cover."""
    none = LocalFeatures(np.empty((0, 4), np.float32), np.empty((0, 128), np.uint8))
    if min(pixels.shape[:2]) < _MIN_SIDE:
        return none
    grey = _resized(cv2.cvtColor(np.ascontiguousarray(pixels), cv2.COLOR_RGB2GRAY), options)
    if not (found := [layer for layer in layers(grey, options.contrast) if len(layer.extrema)]):
        return none
    owners = np.repeat(np.arange(len(found)), [len(layer.extrema) for layer in found])
    points, contrast = np.hsplit(np.concatenate([layer.extrema for layer in found]), [3])
    x, y, deviations = points.T * np.array([layer.spacing for layer in found])[owners]
    across, down = shown.width / grey.shape[1], shown.height / grey.shape[0]
    # A pixel's centre is at a whole number, and a box has its edge there. A keypoint's size is twice its deviation.
    x, y = shown.x0 + (x + 0.5) * across, shown.y0 + (y + 0.5) * down
    places = np.stack([x, y, 2 * deviations * math.sqrt(across * down)], axis=1).astype(np.float32)
    best = _best(places, contrast.ravel(), wanted, options)

    # A place has a keypoint for each of its directions.
    ranks, angles = [np.empty(0, np.intp)], [np.empty(0, np.float32)]
    for owner in np.unique(owners[best]):
        own = np.flatnonzero(owners[best] == owner)
        rows, turns = directions(found[owner].plane, points[best[own]])
        ranks.append(own[rows])
        angles.append(turns)
    order = np.argsort(np.concatenate(ranks), kind="stable")[: options.max_features]
    kept, turns = best[np.concatenate(ranks)[order]], np.concatenate(angles)[order]
    histograms = np.empty((len(kept), 128), np.float32)
    for owner in np.unique(owners[kept]):
        own = np.flatnonzero(owners[kept] == owner)
        histograms[own] = descriptors(found[owner].plane, points[kept[own]], turns[own])
    roots = np.sqrt(histograms / np.maximum(histograms.sum(axis=1, keepdims=True), 1e-9))
    return LocalFeatures(
        np.column_stack([places[kept], turns]), np.rint(roots * UNIT_LENGTH).clip(0, 255).astype(np.uint8)
    )


def _best(
    places: NDArray[np.float32], contrast: NDArray[np.float32], box: Box, options: SiftOptions
) -> NDArray[np.intp]:
    """The rows of the places to describe, best first."""
    rows = np.argsort(-contrast, kind="stable")
    if len(rows := rows[_inside(places, box)[rows]][: options.candidates]):
        rows = rows[contrast[rows] >= options.faintest * np.quantile(contrast[rows], 0.9)]
    worth = contrast[rows] * places[rows, 2] ** options.size_preference
    return rows[np.argsort(-worth, kind="stable")[: options.max_features]]


def _resized(grey: cv2.typing.MatLike, options: SiftOptions) -> cv2.typing.MatLike:
    # By area, so that a panorama keeps its detail. The sides are those of a 4:3 picture.
    side = math.sqrt(grey.size * 4 / 3)
    zoom = min(max(options.min_side / side, 2), options.max_side / side, options.max_zoom)
    size = round(grey.shape[1] * zoom), round(grey.shape[0] * zoom)
    return cv2.resize(grey.astype(np.float32), size, interpolation=cv2.INTER_CUBIC if zoom > 1 else cv2.INTER_AREA)


def _inside(keypoints: NDArray[np.float32], box: Box) -> NDArray[np.bool_]:
    x, y = keypoints[:, 0], keypoints[:, 1]
    return (x >= box.x0) & (x <= box.x1) & (y >= box.y0) & (y <= box.y1)
