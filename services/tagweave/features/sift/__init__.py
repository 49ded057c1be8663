"""SIFT (Lowe 2004), in steps, so that only the keypoints that are kept are oriented and described.

Angles and the order of a descriptor's entries are OpenCV's, since release 0.1.0 stored its features.
"""
