"""What each built-in attribute means, and where on the face its head may look. Needs no torch."""

from dataclasses import dataclass

HAIR = ("crown", "forehead", "ears", "left", "right")
EYES = ("brows", "eyes")
JAW = ("cheeks", "mouth", "chin")
FACE = ("forehead", *EYES, "nose", *JAW)
HEAD = ("whole", "crown", "ears", *FACE)
ALL = (*HEAD, "neck", "left", "right")


@dataclass(frozen=True)
class Definition:
    description: str
    zones: tuple[str, ...]
    """Names from `zones.ZONES`; "whole" is the image-wide feature."""
    broad: bool = False
    """Whether its edit needs every channel. On a few, `male` is mostly a beard and a turning head bends."""


CELEBA = {
    "5_o_clock_shadow": Definition("stubble rather than a clean shave", JAW),
    "arched_eyebrows": Definition("eyebrows with a high, curved arch", EYES),
    "bags_under_eyes": Definition("puffy bags or deep folds under the eyes", ("eyes", "cheeks")),
    "bald": Definition("no hair on top of the head", ("crown", "forehead")),
    "bangs": Definition("a fringe of hair over the forehead", ("forehead", "brows")),
    "big_lips": Definition("full, thick lips", ("mouth",)),
    "big_nose": Definition("a large or wide nose", ("nose", "cheeks")),
    "black_hair": Definition("black hair", ("crown", "ears")),
    "blond_hair": Definition("blond hair", ("crown", "ears")),
    "brown_hair": Definition("brown hair", ("crown", "ears")),
    "bushy_eyebrows": Definition("thick, dense eyebrows", EYES),
    "chubby": Definition("a full, heavy face", (*JAW, "ears", "neck")),
    "double_chin": Definition("a fold of flesh under the chin", ("chin", "neck")),
    "eyeglasses": Definition("glasses of any kind", (*EYES, "cheeks", "nose")),
    "goatee": Definition("a beard on the chin, with little on the cheeks", JAW),
    "gray_hair": Definition("grey or white hair", ("crown", "ears")),
    "heavy_makeup": Definition("obvious make-up on the eyes and lips", (*EYES, "cheeks", "mouth")),
    "high_cheekbones": Definition("high, prominent cheeks", ("cheeks",)),
    "male": Definition("a masculine appearance", HEAD, broad=True),
    "mouth_slightly_open": Definition("parted lips", ("mouth",)),
    "mustache": Definition("a moustache", ("nose", "mouth")),
    "narrow_eyes": Definition("narrowed or squinting eyes", ("eyes",)),
    "no_beard": Definition("no beard, moustache or stubble", JAW),
    "oval_face": Definition("a long, tapering face rather than a round or square one", (*JAW, "ears")),
    "pale_skin": Definition("very pale skin", ("forehead", "cheeks", "nose")),
    "pointy_nose": Definition("a narrow nose with a sharp tip", ("nose",)),
    "receding_hairline": Definition("a hairline set far back", ("crown", "forehead")),
    "rosy_cheeks": Definition("red or pink cheeks", ("cheeks",)),
    "sideburns": Definition("facial hair down the sides of the face", ("ears", "cheeks", "chin")),
    "smiling": Definition("a smile", ("mouth", "cheeks")),
    "straight_hair": Definition("sleek, straight hair", HAIR),
    "wavy_hair": Definition("wavy hair", HAIR),
    "wearing_earrings": Definition("earrings", ("ears",)),
    "wearing_hat": Definition("a hat, cap, hood, headband or scarf on the head", ("whole", "crown", "forehead")),
    "wearing_lipstick": Definition("lipstick", ("mouth",)),
    "wearing_necklace": Definition("a necklace", ("chin", "neck")),
    "wearing_necktie": Definition("a tie, or the buttoned shirt collar that goes with one", ("chin", "neck")),
    "young": Definition("an apparent age under about 35", HEAD),
}

PERCEPTION = {
    "beard": Definition("a full beard", JAW),
    "blue_eyes": Definition("blue or light grey irises", ("eyes",)),
    "child": Definition("an apparent age under 18", HEAD),
    "closed_eyes": Definition("eyes closed or nearly so", ("eyes",)),
    "curly_hair": Definition("tight curls", HAIR),
    "dark_skin": Definition("brown or dark skin", ("forehead", "cheeks", "nose", "chin")),
    "frowning": Definition("lowered, knitted brows", ("forehead", *EYES)),
    "gaze_left": Definition("irises towards the picture's left corners of the eyes", ("eyes",)),
    "gaze_right": Definition("irises towards the picture's right corners of the eyes", ("eyes",)),
    "head_down": Definition("the head tipped down", (*FACE, "ears"), broad=True),
    "head_turn_left": Definition("the head turned to the picture's left", ALL, broad=True),
    "head_turn_right": Definition("the head turned to the picture's right", ALL, broad=True),
    "head_up": Definition("the chin raised", (*FACE, "ears"), broad=True),
    "long_hair": Definition("hair that hangs below the jaw", ("ears", "left", "right", "neck")),
    "mouth_wide_open": Definition("a dropped jaw, with a gap between the teeth", ("mouth", "chin")),
    "raised_eyebrows": Definition("eyebrows lifted high above the eyes", ("forehead", *EYES)),
    "red_hair": Definition("red, ginger or auburn hair", ("crown", "ears")),
    "thin_lips": Definition("thin lips", ("mouth",)),
    "wide_eyes": Definition("large, wide-open eyes", ("eyes",)),
    "wrinkles": Definition("lined skin", FACE),
}

FAULTS = {
    "artifact": Definition("a blob, smear or malformed part that no photograph would have", ALL),
    "flashy_hair": Definition("hair of an unnatural colour, such as pink, blue or green", ("whole", *HAIR)),
    "flashy_makeup": Definition("face paint or theatrical make-up", ("whole", *FACE)),
    "occlusion": Definition("a hand, microphone or other object at the face", ("whole", *JAW, "neck", "ears")),
    "second_face": Definition("part of another person", ("whole", "left", "right", "ears")),
}

ATTRIBUTES = CELEBA | PERCEPTION | FAULTS

COVARIATES = {"east_asian": Definition("an East Asian appearance", ("whole", *FACE))}
"""Labelled only so that negatives can be matched on it. No head for it ships."""
