"""COCO detectors for the object stream of LSTM-CSS, section 2.1.2, behind one interface.

A detector maps RGB frames (frames, H, W, 3), valued 0 to 255, to regions (frames, regions + 1,
4 + ids + width). A region is its corners (x0, y0, x1, y1, from 0 to 1), the probability of each
COCO category id, and its ROI-pooled ResNet-50 features. The last is the whole frame, of no class.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.models.detection.image_list import ImageList
from torchvision.ops import box_convert


def roi_pool(maps: Tensor, boxes: Tensor) -> Tensor:
    """The mean of `maps` (frames, width, h, w) in each of `boxes` (frames, regions, 4).

    A cell counts by its area inside the box. Returns (frames, regions, width).
    """

    def inside(low: Tensor, high: Tensor, cells: int) -> Tensor:
        edges = torch.arange(cells + 1, device=maps.device) / cells
        overlap = (torch.minimum(high, edges[1:]) - torch.maximum(low, edges[:-1])).relu()
        return overlap / overlap.sum(-1, keepdim=True).clamp(min=1e-9)

    x0, y0, x1, y1 = boxes.split(1, dim=-1)
    rows, columns = inside(y0, y1, maps.shape[2]), inside(x0, x1, maps.shape[3])
    return (rows[..., None] * columns[..., None, :]).flatten(2) @ maps.flatten(2).transpose(1, 2)


def _regions(boxes: Tensor, probabilities: Tensor, maps: Tensor) -> Tensor:
    whole = torch.zeros_like(boxes[:, :1]) + boxes.new_tensor([0, 0, 1, 1])
    boxes = torch.cat([boxes.clamp(0, 1), whole], 1)
    return torch.cat([boxes, functional.pad(probabilities, (0, 0, 0, 1)), roi_pool(maps, boxes)], 2)


class Detr(nn.Module):
    """Wraps transformers' `DetrForObjectDetection`. Nothing in a frame is masked."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(self, frames: Tensor) -> Tensor:
        detr, pixels = self.network.model, frames.float() / 255
        pixels = pixels - pixels.new_tensor([0.485, 0.456, 0.406])
        pixels = pixels / pixels.new_tensor([0.229, 0.224, 0.225])
        maps = detr.backbone.model(pixels.permute(0, 3, 1, 2))[-1]
        places = detr.position_embedding(
            shape=torch.Size([1, *maps.shape[1:]]), device=maps.device, dtype=maps.dtype
        )
        places = places.flatten(2).transpose(1, 2)
        cells = detr.input_projection(maps).flatten(2).transpose(1, 2)
        memory = detr.encoder(inputs_embeds=cells, spatial_position_embeddings=places)[0]
        queries = detr.query_position_embeddings.weight.expand(frames.shape[0], -1, -1)
        answers = detr.decoder(
            inputs_embeds=torch.zeros_like(queries),
            spatial_position_embeddings=places,
            object_queries_position_embeddings=queries,
            encoder_hidden_states=memory,
        )[0]
        boxes = box_convert(self.network.bbox_predictor(answers).sigmoid(), "cxcywh", "xyxy")
        return _regions(
            boxes, self.network.class_labels_classifier(answers).softmax(2)[..., :-1], maps
        )


class FasterRcnn(nn.Module):
    """Wraps torchvision's `FasterRCNN`, without its resizing. H and W are multiples of 32."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(self, frames: Tensor) -> Tensor:
        rcnn, (count, height, width, _) = self.network, frames.shape
        pixels = rcnn.transform.normalize(frames.permute(0, 3, 1, 2).float() / 255)
        images = ImageList(pixels, [(height, width)] * count)
        stages = rcnn.backbone.body(pixels)
        pyramid = rcnn.backbone.fpn(stages)
        found, _ = rcnn.roi_heads(pyramid, rcnn.rpn(images, pyramid)[0], images.image_sizes)
        most = rcnn.roi_heads.detections_per_img
        ids = rcnn.roi_heads.box_predictor.cls_score.out_features
        boxes, probabilities = pixels.new_zeros(count, most, 4), pixels.new_zeros(count, most, ids)
        for frame, one in enumerate(found):
            kept = len(one["boxes"])
            boxes[frame, :kept] = one["boxes"] / pixels.new_tensor([width, height] * 2)
            probabilities[frame].scatter_(1, one["labels"][:, None], one["scores"][:, None])
        return _regions(boxes, probabilities, [*stages.values()][-1])
