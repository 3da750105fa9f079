"""COCO detectors for the object stream of LSTM-CSS, section 2.1.2, behind one interface.

A detector maps canvases (frames, H, W, 4) to regions (frames, regions + 1, 4 + ids + width). A
canvas has an RGB frame, valued 0 to 255, in its top left corner; its last channel is 1 there and 0
in the padding. A region is its corners (x0, y0, x1, y1, as shares of the frame), the probability of
each COCO category id, and its ROI-pooled ResNet-50 features. The last is the whole frame, of no
class.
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


def _extent(mask: Tensor) -> Tensor:
    """(frames, 1, 4): the share (x, y, x, y) of the canvas that `mask` (frames, H, W) fills."""
    return torch.stack([mask[:, 0].mean(1), mask[:, :, 0].mean(1)] * 2, 1)[:, None]


class Detector(nn.Module):
    """Wraps a library's `network`. Unless `masked`, it takes the padding for part of the frame."""

    def __init__(self, network: Any, masked: bool) -> None:
        super().__init__()
        self.network, self.masked = network, masked

    def forward(self, canvases: Tensor) -> Tensor:
        frame = canvases[..., 3].float()
        mask = frame if self.masked else torch.ones_like(frame)
        boxes, probabilities, maps = self.detect(canvases[..., :3].float() / 255, mask)
        whole = _extent(mask) * boxes.new_tensor([0, 0, 1, 1])
        boxes = torch.cat([torch.minimum(boxes.relu(), _extent(mask)), whole], 1)
        corners = (boxes / _extent(frame)).clamp(max=1)
        return torch.cat(
            [corners, functional.pad(probabilities, (0, 0, 0, 1)), roi_pool(maps, boxes)], 2
        )

    def detect(self, pixels: Tensor, mask: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Boxes as shares of the canvas, their classes' probabilities, and the last feature map."""
        raise NotImplementedError


class Detr(Detector):
    """transformers' `DetrForObjectDetection`."""

    def detect(self, pixels: Tensor, mask: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        detr, pixels = self.network.model, pixels - pixels.new_tensor([0.485, 0.456, 0.406])
        pixels = pixels / pixels.new_tensor([0.229, 0.224, 0.225]) * mask[..., None]
        maps, real = detr.backbone(pixels.permute(0, 3, 1, 2), mask)[-1]
        places = detr.position_embedding(
            shape=maps.shape, device=maps.device, dtype=maps.dtype, mask=real
        )
        places = places.flatten(2).transpose(1, 2)
        # Added to the attention's scores. In this form transformers takes no shortcut that
        # depends on the mask's values, which an export would freeze.
        bias = torch.where(real.flatten(1), 0.0, -1e9)[:, None, None]
        cells = detr.input_projection(maps).flatten(2).transpose(1, 2)
        memory = detr.encoder(
            inputs_embeds=cells, attention_mask=bias, spatial_position_embeddings=places
        )[0]
        queries = detr.query_position_embeddings.weight.expand(pixels.shape[0], -1, -1)
        answers = detr.decoder(
            inputs_embeds=torch.zeros_like(queries),
            spatial_position_embeddings=places,
            object_queries_position_embeddings=queries,
            encoder_hidden_states=memory,
            encoder_attention_mask=bias,
        )[0]
        boxes = box_convert(self.network.bbox_predictor(answers).sigmoid(), "cxcywh", "xyxy")
        probabilities = self.network.class_labels_classifier(answers).softmax(2)[..., :-1]
        return boxes * _extent(mask), probabilities, maps  # Its boxes are shares of what it saw.


class FasterRcnn(Detector):
    """torchvision's `FasterRCNN`, without its resizing. H and W are multiples of 32."""

    def detect(self, pixels: Tensor, mask: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        rcnn, (count, height, width) = self.network, mask.shape
        pixels = rcnn.transform.normalize(pixels.permute(0, 3, 1, 2))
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
        return boxes, probabilities, [*stages.values()][-1]
