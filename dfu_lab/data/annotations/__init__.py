"""Outlines drawn in VIA, CVAT, LabelMe or a tool that exports COCO: a module a format."""
