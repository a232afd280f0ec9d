"""Generated photos of feet with ulcers, for trying the framework without any data.

`feet` draws a patient's sole, `scenes` or `tissues` adds the day's wounds, `camera` photographs that, `patients`
strings visits together and `folder` writes them. Scores on these photos say nothing about real ones.
"""

from dfu_lab.data.samples.folder import sample_folder

__all__ = ["sample_folder"]
