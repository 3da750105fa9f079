"""The classes of the COCO detection task."""

_BY_ID = """
- person bicycle car motorcycle airplane bus train truck boat traffic_light fire_hydrant - stop_sign
parking_meter bench bird cat dog horse sheep cow elephant bear zebra giraffe - backpack umbrella - -
handbag tie suitcase frisbee skis snowboard sports_ball kite baseball_bat baseball_glove skateboard
surfboard tennis_racket bottle - wine_glass cup fork knife spoon bowl banana apple sandwich orange
broccoli carrot hot_dog pizza donut cake chair couch potted_plant bed - dining_table - - toilet - tv
laptop mouse remote keyboard cell_phone microwave oven toaster sink refrigerator - book clock vase
scissors teddy_bear hair_drier toothbrush
""".split()  # noqa: SIM905

ID_COUNT = len(_BY_ID)
IDS = tuple(index for index, name in enumerate(_BY_ID) if name != "-")
"""The 80 category ids, of the 91 that detectors score, that COCO has boxes for."""
CLASSES = tuple(_BY_ID[index].replace("_", " ") for index in IDS)
"""The names of the columns of the `objects` stream."""
