"""A project whose files are fixed bytes, for comparing fingerprints between releases.

Nothing in it is decoded or loaded. `released.json` holds the artifacts that the first release
planned for it, but for those of `Ingest`, `Evaluate` and `Report`, which have changed.
"""

CONFIGS = {
    "videos": """\
[dataset]
videos = videos
annotations = captions.csv
draws = 2
[run]
systems = exemplar_only, seq2seq, scvc, scvc_guided, template, gfn, css, s2vt, fusion
shard_size = 4
second_parser = yes
[objects]
mask_padding = no
""",
    "local": """\
[dataset]
videos = videos
annotations = captions.csv
[run]
systems = scvc
[frames]
model = network
precision = int8
[words]
glove = glove.txt
""",
    "features": """\
[dataset]
features = features
annotations = captions.csv
[run]
systems = seq2seq
""",
}


def write_project(folder):
    splits = ["train"] * 6 + ["val", "test", "test"]
    rows = [f"clip{n},a dog number {n} runs,{split}\n" for n, split in enumerate(splits)]
    files = {
        "captions.csv": "video,caption,split\n" + "".join(rows),
        "glove.txt": "dog 1 2\n",
        "network/model.safetensors": "weights",
        **{f"videos/clip{n}.mp4": f"video {n}" for n in range(len(splits))},
        **{f"features/clip{n}.npy": f"features {n}" for n in range(len(splits))},
        **{f"{name}.cfg": text for name, text in CONFIGS.items()},
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
