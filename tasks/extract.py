"""The stages that decode videos, a task for each shard and one that collects them."""

from functools import partial
from pathlib import Path
from typing import Any

from syncap.plan.losses import check_losses
from syncap.plan.reuse import older_shards
from syncap.tasks.stage import Stage


class _Extract(Stage):
    def extractor(self, settings: Any) -> Any:
        """The stream's extractor. It is made only if a clip is in no older shard."""

    def make(self, out: Path, work: Path) -> None:
        from syncap.video.shards import collect, write_shard

        step, plan = self.step, self.request.plan
        if "keys" in step.arguments:
            collect([shard.path for shard in step.shards], step.arguments["keys"], out)
            check_losses(plan, out)
        else:
            extractor = partial(self.extractor, step.arguments["settings"])
            write_shard(extractor, step.arguments["clips"], older_shards(plan, step), out)


class ExtractFrames(_Extract):
    """Frame features from a pretrained image network."""

    def extractor(self, settings: Any) -> Any:
        from syncap.video.frames import frame_extractor

        return frame_extractor(settings, self.device)


class ExtractFlow(_Extract):
    """TSN's snippets of warped optical flow."""

    def extractor(self, settings: Any) -> Any:
        from syncap.motion.flow import flow_extractor

        return flow_extractor(settings)


class ExtractObjects(_Extract):
    """Detected objects and the features of their regions."""

    def extractor(self, settings: Any) -> Any:
        from syncap.objects.extract import object_extractor

        return object_extractor(settings, self.device)


class ExtractImageTokens(_Extract):
    """The frames as the pretrained video-language model reads them."""

    def extractor(self, settings: Any) -> Any:
        from syncap.vlm.image_tokens import image_token_extractor

        return image_token_extractor(settings, self.device)


class EmbedTestClips(_Extract):
    """Each test clip's mean picture, as the judge of `match` sees it."""

    def extractor(self, settings: Any) -> Any:
        from syncap.metrics.match import picture_embedder

        return picture_embedder(settings, self.device)


class ImportFeatures(Stage):
    """Ready-made frame features, in place of `ExtractFrames`."""

    def make(self, out: Path, work: Path) -> None:
        from syncap.video.imported import import_features

        paths, clip_ids = self.settings.dataset.features, self.step.arguments["clip_ids"]
        import_features(paths, clip_ids, self.settings.frames, out)
        check_losses(self.request.plan, out)
