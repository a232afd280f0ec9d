"""Ulcer against background."""

from dfu_lab.data.module import Batch
from dfu_lab.inference.predictor import Predictor, to_mask
from dfu_lab.scoring.intervals import values
from dfu_lab.scoring.overlap import Counts, count_pixels, overlap_ratios
from dfu_lab.tasks.base import Task

CURVES = ("image_dice", "dataset_dice", "image_iou", "dataset_iou", "pixel_accuracy")


class UlcerTask(Task):
    """Validates at working size, and without flips, which would take four times as long."""

    def judge(self, batch: Batch) -> list[Counts]:
        settings = self.inference.model_copy(update={"flips": False})
        maps = Predictor(self.result, settings, precision=self.settings.precision).ulcer_maps(batch.regions[:, :3])
        return [
            count_pixels(to_mask(found, reference.shape, settings.min_peak), reference)
            for found, reference in zip(maps, batch.regions[:, 3].cpu().numpy(), strict=True)
        ]

    def summarise(self, results: list[Counts]) -> dict[str, float]:
        scores = values(overlap_ratios(results))
        # A pooled score is missing only where neither side has any ulcer, and that counts as agreement.
        return {name: scores.get(name, 1.0) for name in CURVES}
