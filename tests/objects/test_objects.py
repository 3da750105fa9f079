import json
from urllib.error import URLError

import numpy as np
import pytest
import torch
from torchvision.models.detection import FasterRCNN_ResNet50_FPN_Weights
from torchvision.ops import box_convert
from transformers import DetrConfig, DetrForObjectDetection, DetrImageProcessor

from syncap.captioning.folder import describe, package
from syncap.errors import SyncapError
from syncap.models.detectors import roi_pool
from syncap.objects.canvas import CanvasSampler
from syncap.objects.classes import CLASSES, ID_COUNT, IDS
from syncap.objects.detectors import DETECTORS, build_detr
from syncap.objects.extract import object_extractor, object_streams
from syncap.objects.review import clip_boxes, object_quality
from syncap.objects.settings import RCNN_URL, ObjectSettings
from syncap.storage.features import FeatureFile
from syncap.storage.rejects import read_rejects
from syncap.streams.recipe import Recipe
from syncap.syntax.settings import SyntaxSettings
from syncap.systems.exemplar_only import ExemplarOnly
from syncap.video.clip import Clip
from syncap.video.shards import write_shard
from tests.video.factories import write_video

DOG = 18


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    for module in ("syncap.runtime", "syncap.objects.settings"):
        monkeypatch.setattr(f"{module}.derived_folder", lambda: tmp_path)


def tiny_detr(folder, labels=ID_COUNT):
    """Random weights, but for a liking for dogs."""
    torch.manual_seed(0)
    sizes = {"encoder_layers": 1, "decoder_layers": 1, "encoder_ffn_dim": 8, "decoder_ffn_dim": 8}
    config = DetrConfig(
        backbone="test_resnet", d_model=32, num_queries=4, num_labels=labels, **sizes
    )
    network = DetrForObjectDetection(config)
    network.class_labels_classifier.bias.data[DOG] = 9
    network.save_pretrained(folder / "detr")
    return folder / "detr"


def random_faster_rcnn(folder):
    """The same, without the batch norms' counters, which the published file lacks too."""
    from torchvision.models.detection import fasterrcnn_resnet50_fpn

    torch.manual_seed(0)
    state = fasterrcnn_resnet50_fpn(weights=None, weights_backbone=None).state_dict()
    for name, tensor in state.items():
        if "bbox_pred" in name or "cls_score" in name:
            tensor.zero_()
    state["roi_heads.box_predictor.cls_score.bias"][DOG] = 9
    torch.save({k: v for k, v in state.items() if "num_batches" not in k}, folder / "rcnn.pth")
    return folder / "rcnn.pth"


@pytest.mark.parametrize(
    ("detector", "save", "width"),
    [("detr", tiny_detr, 96), ("faster_rcnn", random_faster_rcnn, 2048)],
)
def test_each_detector_gives_the_same_streams(tmp_path, detector, save, width):
    settings = ObjectSettings(detector, str(save(tmp_path)), frames=3, size=64, regions=2)
    clips = [Clip("gone", tmp_path / "gone.mp4"), Clip("a", write_video(tmp_path / "a.mp4", 2))]
    out = tmp_path / "out"
    write_shard(lambda: object_extractor(settings, "cpu"), clips, [], out)

    assert [reject.clip_id for reject in read_rejects(out)] == ["gone"]
    objects = FeatureFile(out / "objects.h5")
    assert objects.stamp["classes"][objects.read("a")[0].argmax()] == "dog"
    regions, length = FeatureFile(out / "regions.h5").read("a")
    assert (regions.shape, length) == ((3, width), 2)
    assert np.isfinite(regions).all() and regions[:2].any() and not regions[2].any()
    boxes = clip_boxes(out, "a")
    assert [(box.frame, box.label) for box in boxes] == [(0, "dog")] * 2 + [(1, "dog")] * 2
    assert all(0 <= corner <= 1 for box in boxes for corner in box.corners)
    quality = object_quality(out)
    assert (quality["detections_per_frame"], quality["commonest_classes"]) == (2, {"dog": 1})


def test_compiled_detr_equals_transformers_own_processor_and_model(tmp_path):
    folder, sampler = tiny_detr(tmp_path), CanvasSampler(3, 96)
    network = build_detr(folder).network
    for parameter in network.model.decoder.parameters():  # So that the picture matters.
        parameter.data.normal_(std=0.3)
    network.save_pretrained(folder)
    sizes, random = [(96, 128), (96, 54), (50, 128)], np.random.default_rng(0)
    images = [random.integers(0, 256, (*size, 3), np.uint8) for size in sizes]
    found = DETECTORS["detr"](folder, sampler.shape, True, "cpu")(sampler.finish(images))
    with torch.no_grad():
        expected = network(**DetrImageProcessor(do_resize=False)(images, return_tensors="pt"))
    probabilities = expected.logits.softmax(2)[..., :-1]
    np.testing.assert_allclose(found[:, :-1, 4 : 4 + ID_COUNT], probabilities, rtol=1e-3)
    boxes = box_convert(expected.pred_boxes, "cxcywh", "xyxy").clamp(0, 1)
    np.testing.assert_allclose(found[:, :-1, :4], boxes, atol=1e-5)
    np.testing.assert_allclose(found[:, -1, :4], [[0, 0, 1, 1]] * 3)


def test_a_model_trained_on_unmasked_canvases_still_gets_them(tmp_path):
    package(
        None,
        "old",
        ExemplarOnly(),
        Recipe(None, None, ObjectSettings(), SyntaxSettings()),
        {},
        tmp_path,
    )
    content = json.loads((tmp_path / "model.json").read_bytes())
    assert content["recipe"]["objects"].pop("mask_padding")
    (tmp_path / "model.json").write_text(json.dumps(content))
    assert describe(tmp_path).recipe.extractors["objects"] == ObjectSettings(mask_padding=False)

    folder = tiny_detr(tmp_path)
    extractor = object_extractor(
        ObjectSettings(model=str(folder), size=64, mask_padding=False), "cpu"
    )
    assert not extractor.sampler.square_pixels

    detr = build_detr(folder, masked=False)
    canvases = torch.randint(256, (2, 64, 96, 4), dtype=torch.uint8)
    canvases[..., 3] = torch.arange(96) < 48
    mean, std = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
    with torch.no_grad():
        found = detr(canvases)[:, :-1]
        expected = detr.network(((canvases[..., :3] / 255 - mean) / std).permute(0, 3, 1, 2))
    torch.testing.assert_close(found[..., 4 : 4 + ID_COUNT], expected.logits.softmax(2)[..., :-1])
    corners = box_convert(expected.pred_boxes, "cxcywh", "xyxy") * torch.tensor([2, 1, 2, 1])
    torch.testing.assert_close(found[..., :4], corners.clamp(0, 1))


def test_the_address_of_the_coco_weights_is_torchvisions():
    assert FasterRCNN_ResNet50_FPN_Weights.COCO_V1.url == RCNN_URL


def test_roi_pooling_weighs_cells_by_their_area_in_the_box():
    maps = torch.arange(8.0).reshape(1, 1, 2, 4)
    boxes = torch.tensor([[[0, 0, 1, 1], [0.5, 0.5, 1, 1], [0, 0, 0.375, 0.1], [1, 1, 1, 1]]])
    assert roi_pool(maps, boxes).flatten().tolist() == pytest.approx([3.5, 6.5, 1 / 3, 0])


def test_regions_are_averaged_and_an_empty_frame_stands_for_itself():
    found = np.zeros((2, 4, 4 + ID_COUNT + 1), np.float32)
    found[..., :4], found[..., -1] = [0.1, 0.1, 0.25, 0.9], [1, 3, 50, 7]
    found[0, :3, 4 + DOG] = 0.6, 0.9, 0.4
    streams = object_streams(found, ObjectSettings(frames=2))
    assert streams["regions"][0].tolist() == [[2], [7]]
    assert streams["objects"][0][0, CLASSES.index("dog")] == pytest.approx(0.9)
    rows, count = streams["boxes"]
    assert count == 2
    assert rows[0] == pytest.approx([0, IDS.index(DOG), 0.9, 0.1, 0.1, 0.25, 0.9])


def test_a_portrait_frame_keeps_its_proportions_on_the_canvas():
    sampler = CanvasSampler(1, 96)
    canvases = sampler.finish([sampler.shrink(np.zeros((480, 240, 3), np.uint8))])
    assert canvases.shape == (1, 96, 128, 4)
    assert (canvases[0, :, :48] == [0, 0, 0, 1]).all()
    assert canvases[0, :, 48:, :3].all() and not canvases[0, :, 48:, 3].any()


def test_a_detr_with_other_classes_is_refused(tmp_path):
    with pytest.raises(SyncapError, match="COCO's classes"):
        build_detr(tiny_detr(tmp_path, labels=20))


@pytest.mark.parametrize("name", ["notes.txt", "absent.pth"])
def test_other_files_are_refused_as_faster_rcnn_weights(tmp_path, name):
    (tmp_path / "notes.txt").write_text("not weights")
    with pytest.raises(SyncapError, match=r"\[objects\] model"):
        object_extractor(ObjectSettings("faster_rcnn", str(tmp_path / name)), "cpu")


def test_a_failed_download_names_the_settings_to_change(monkeypatch):
    def unreachable(*_):
        raise URLError("no network")

    monkeypatch.setattr("torch.hub.download_url_to_file", unreachable)
    with pytest.raises(SyncapError, match=r"\[objects\] detector"):
        ObjectSettings("faster_rcnn").parts()[0].fetch()
