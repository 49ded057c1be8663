"""Searches for objects that are known by exemplars: boxes that people accepted (examples) or refused (rejections).

Entry points: `propagation.find_all` looks for one object in many pictures, and `recognition.recognise` for many objects
in one picture. Both take a `search.ExemplarSearch`, and have what they find contested by `rivals` and,
once there are reviews, judged by `teaching`.
"""
