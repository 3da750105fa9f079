from syncap.captioning.folder import package
from syncap.cli.fetch import parts_of
from syncap.motion.settings import FlowSettings
from syncap.objects.settings import ObjectSettings
from syncap.settings.load import load_settings
from syncap.streams.recipe import Recipe
from syncap.syntax.settings import SyntaxSettings
from syncap.systems.css import Css


def test_fine_tuning_fetches_the_models_own_detector(tmp_path):
    objects = ObjectSettings(model="someone/detr")
    package(
        None, "css", Css(), Recipe(None, FlowSettings(), objects, SyntaxSettings()), {}, tmp_path
    )
    config = tmp_path / "mine.cfg"
    config.write_text(f"[run]\nsystems = css\n[system.css]\nstart_from = {tmp_path}")
    assert objects.parts()[0] in parts_of(load_settings(config))


def test_a_collection_fetches_its_captioner_and_nothing_of_the_demo(tmp_path):
    config = tmp_path / "mine.cfg"
    config.write_text(f"[caption]\nvideos = {tmp_path}")
    parts = str(parts_of(load_settings(config)))
    assert "SmolVLM2" in parts
    assert "detr" not in parts
