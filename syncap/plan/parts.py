"""The pretrained parts of a configuration, known without its dataset."""

from syncap.captioning.folder import describe
from syncap.plan.step import Fetchable
from syncap.plan.streams import with_recipe
from syncap.settings.load import Settings
from syncap.settings.makers import makers_of
from syncap.vlm.settings import STREAM as IMAGE_TOKENS


def parts_of(settings: Settings) -> list[Fetchable]:
    sections: list = [settings.syntax, settings.words, settings.metrics]
    if settings.metrics.match_frames and (settings.demo or settings.dataset.videos):
        sections.append(settings.metrics.match_judge())
    if settings.run.second_parser:
        sections.append(settings.syntax.second())
    if settings.parser.treebanks:
        sections.append(settings.parser)
    for named in settings.systems.values():
        folder = named.streams_from
        own = with_recipe(settings, describe(folder).recipe) if folder else settings
        makers = makers_of(named.system.reads()) - ({"frames"} if own.dataset.features else set())
        sections += [
            getattr(own, name) for name in ("frames", "motion", "objects") if name in makers
        ]
        sections += [own.vlm] if IMAGE_TOKENS in makers else []
    return list(dict.fromkeys(part for section in sections for part in section.parts()))
