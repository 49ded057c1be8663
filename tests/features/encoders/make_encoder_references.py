"""Writes encoder_references.safetensors: what `transformers` gives for the inputs of the tests beside it.

Run it in an environment of its own, with torch, transformers, sentencepiece, protobuf and scikit-image.
Name some models to renew only theirs.
"""

import sys
from pathlib import Path

import numpy as np
import safetensors.numpy
import skimage.data

FILE = Path(__file__).with_name("encoder_references.safetensors")
PHOTOS = ("astronaut", "chelsea", "coffee", "rocket")
TOO_LONG = "very " * 80 + "long"
WORDS = ("cat", "Golden Gate Bridge", "crème brûlée", "rock 'n' roll", TOO_LONG)
FOREIGN_WORDS = ("cat", "Kaffeetasse", "fusée", "кошка", "宇宙飛行士", "صاروخ", "חתול", TOO_LONG)
DETECTOR_WORDS = (*WORDS, "cup", "spoon", "helmet", "flag", "boeing 747's t-shirt", "東京")
GRIDS = {"astronaut": (24, 24), "coffee": (13, 20)}  # the trained one, and an interpolated one: rows and columns

CHECKPOINTS = {
    "siglip": ("google/siglip-base-patch16-224", "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed"),
    "siglip2": ("google/siglip2-base-patch16-224", "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"),
    "dinov2": ("facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056"),
    "owlvit": ("google/owlvit-base-patch32", "cbc355fb364588351c5d51c7f74465e8e7ec6f72"),
}


def photo(name):
    return getattr(skimage.data, name)()


def pretrained(kind, name):
    import transformers

    repository, revision = CHECKPOINTS[name]
    return getattr(transformers, kind).from_pretrained(repository, revision=revision)


def tokens(name, prompt, words, length):
    captions = [prompt.format(word.lower()) for word in words]
    tokenizer = pretrained("AutoTokenizer", name)
    return tokenizer(captions, padding="max_length", max_length=length, truncation=True, return_tensors="pt")


def siglip(name, words):
    pixels = pretrained("SiglipImageProcessorPil", name)(list(map(photo, PHOTOS)), return_tensors="pt")
    both = pretrained("AutoModel", name)(input_ids=tokens(name, "a photo of {}.", words, 64)["input_ids"], **pixels)
    return {name: both.image_embeds, f"{name}.words": both.text_embeds}


def dinov2():
    crops = pretrained("BitImageProcessorPil", "dinov2")(list(map(photo, PHOTOS)), return_tensors="pt")
    class_tokens = pretrained("AutoModel", "dinov2")(**crops).pooler_output
    return {"dinov2": class_tokens / class_tokens.norm(dim=1, keepdim=True)}


def owlvit():
    from transformers.image_transforms import center_to_corners_format

    model, processor = pretrained("OwlViTForObjectDetection", "owlvit"), pretrained("OwlViTImageProcessorPil", "owlvit")
    queries, outputs = tokens("owlvit", "a photo of a {}", DETECTOR_WORDS, 16), {}
    for name, (rows, columns) in GRIDS.items():
        pixels = processor(photo(name), size={"height": 32 * rows, "width": 32 * columns}, return_tensors="pt")
        found = model(**queries, **pixels, interpolate_pos_encoding=(rows, columns) != (24, 24))
        outputs[f"owlvit.{name}.boxes"] = center_to_corners_format(found.pred_boxes[0]).clip(0, 1)
        outputs[f"owlvit.{name}.logits"] = found.logits[0]
    return outputs | {"owlvit.words": found.text_embeds[0], "owlvit.tokens": queries["input_ids"].int()}


def main(names):
    import torch

    makers = {
        "siglip": lambda: siglip("siglip", WORDS),
        "siglip2": lambda: siglip("siglip2", FOREIGN_WORDS),
        "dinov2": dinov2,
        "owlvit": owlvit,
    }
    references = safetensors.numpy.load(FILE.read_bytes()) if names else {}
    with torch.no_grad():
        for name in names or makers:
            for key, tensor in makers[name]().items():
                references[key] = np.ascontiguousarray(
                    (tensor.half() if tensor.is_floating_point() else tensor).numpy()
                )
    FILE.write_bytes(safetensors.numpy.save(references))


if __name__ == "__main__":
    main(sys.argv[1:])
