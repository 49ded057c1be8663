"""YOLO data sets, as Ultralytics, Darknet and labelling tools lay them out."""
