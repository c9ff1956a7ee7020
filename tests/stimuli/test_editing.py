import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from stimuli.attributes.heads import load_heads
from stimuli.build.edits import build_edits
from stimuli.build.faces import build_faces
from stimuli.editing import channels
from stimuli.editing.choosing import Examples, choose_channels, natural_slope, spare_others
from stimuli.editing.define import define_attribute
from stimuli.editing.detection import detect_gradient
from stimuli.editing.editor import Editor
from stimuli.editing.figures import gradient_figure
from stimuli.editing.library import MAX_STRENGTH, list_edits
from stimuli.editing.measure import attribute_dependency, judge
from stimuli.editing.regions import mask_and_bounds, region_examples, share_inside
from stimuli.errors import StimulusError
from stimuli.grey import background_error
from stimuli.regions import REGIONS
from stimuli.sets import EditSettings, FaceSettings
from tests.support.checkpoints import tiny_generator


@pytest.fixture(scope="module")
def editor(generator, tmp_path_factory):
    return Editor(generator, tmp_path_factory.mktemp("library"))


def test_the_region_gradient_is_the_slope_of_the_regions_mean():
    generator = tiny_generator()
    styles, mask = generator.styles(generator.latents([0]))[0], torch.zeros(32, 32)
    mask[4:12, 8:20] = 1
    gradient = channels.region_gradients(generator, styles, [mask])[0]
    step = 0.01 * gradient / gradient.norm()
    up, down = generator.synthesize(torch.stack([styles + step, styles - step]))[:, :, 4:12, 8:20].sum(1).mean((1, 2))
    assert float(up - down) / 0.02 == pytest.approx(float(gradient.norm()), rel=0.02)


def test_the_mean_gradient_is_the_gradient_of_the_mean():
    generator = tiny_generator()
    wplus = generator.latents(range(3))
    shift = torch.zeros(generator.channels, requires_grad=True)

    def score(images):
        return images.square().mean((1, 2, 3))

    score(generator.synthesize(generator.styles(wplus) + shift)).mean().backward()
    assert torch.allclose(detect_gradient(generator, score, wplus), shift.grad, atol=1e-5)


def test_the_layer_filter_is_the_papers_on_its_generator():
    assert channels.editable_layers(tiny_generator(resolution=1024, width=4)) == [0, 2, 3, 5, 6, 8, 9, 11, 12, 14, 15]


@given(st.integers(0, 2**31))
def test_the_papers_directions_keep_to_their_definitions(generator, seed):
    gradient = torch.randn(generator.channels, generator=torch.Generator().manual_seed(seed)).to(generator.device)
    top = channels.candidates(generator, gradient)
    best = generator.layers[channels.rank_layers(generator, gradient)[0]]
    assert len(top) == 15 and channels.editable(generator)[top].all()
    sizes = gradient.abs() * generator.style_sigma
    assert sizes[top[0]] >= sizes[best.span].max() and sizes[best.span].argmax() + best.start in top
    step = channels.moved(generator, 0, channels.multi_channel(generator, gradient, top))
    assert torch.allclose(step[top], gradient[top] / gradient[top].norm(), atol=1e-5) and step.count_nonzero() == 15
    single = channels.single_channel(gradient, top[0])
    assert single.abs().sum() == 3 and single @ gradient > 0
    assert torch.equal(channels.as_direction(generator, channels.as_channels(generator, single)), single)


def test_enough_attributes_and_every_region_ship(editor):
    known = editor.known()
    assert sum(bool(info.moves) for info in known.values()) >= 35
    assert all(info.auc >= 0.9 for info in known.values() if info.moves)
    assert set(REGIONS) <= set(known)
    assert gradient_figure(editor.generator, editor.find("Black Hair")).startswith(b"\x89PNG")


@pytest.mark.parametrize(("name", "seeds"), [("eyeglasses", [0, 1]), ("smiling", [1, 2]), ("black_hair", [0, 4])])
def test_an_independent_judge_sees_the_edit_and_little_else(editor, generator, name, seeds):
    judges, styles = load_heads(generator.device, "resnet-50"), generator.styles(generator.latents(seeds))
    edited = channels.moved(generator, styles, editor.direction({name: 1}))
    result = attribute_dependency(judges, name, judge(generator, judges, styles), judge(generator, judges, edited))
    assert result.target > 1 and result.ratio > 4


def test_a_regions_top_channel_acts_inside_it(editor, generator):
    styles, _, bounds = region_examples(generator, "hair", None, 1, first_seed=0)
    direction = channels.as_direction(generator, editor.find("hair").info.candidates[:1])
    assert share_inside(generator, styles, channels.seen(generator, styles), bounds, direction) > 0.5


def test_a_regions_margin_takes_in_its_neighbours_but_the_skins_leaves_out_the_features():
    labels = torch.full((256, 256), REGIONS.index("skin"), dtype=torch.uint8)
    labels[:50], labels[100:106, 60:100] = REGIONS.index("hair"), REGIONS.index("brows")
    mask, bounds = mask_and_bounds(labels, "brows")
    assert (mask.sum(), bounds.sum()) == (6 * 40, 16 * 50)
    bounds = mask_and_bounds(labels, "skin")[1]
    assert bounds[45:100].all() and not bounds[:45].any() and not bounds[100:106, 60:100].any()


def test_edits_combine_without_piling_up_on_a_channel(editor):
    beard, mustache = editor.direction({"beard": 1}), editor.direction({"mustache": 1})
    both = editor.direction({"beard": 1, "mustache": 1})
    assert (both.abs() <= torch.maximum(beard.abs(), mustache.abs())).all()
    assert torch.equal(both[mustache == 0], beard[mustache == 0])
    assert not editor.direction({"beard": 0}).any()


@pytest.mark.parametrize(
    ("strengths", "message"),
    [
        ({"smiling": MAX_STRENGTH + 0.1}, "strength must be"),
        ({"smiling": float("nan")}, "strength must be"),
        ({"6_1": 3.5}, "from −3 to 3"),
        ({"40_1": 1}, "no channel 40_1"),
        ({"smilling": 1}, "Did you mean smiling"),
        ({"hair": 1}, "is a region"),
        ({"table1_smiling": 1}, "no attribute or region"),
    ],
)
def test_bad_edits_are_explained(editor, strengths, message):
    with pytest.raises(StimulusError, match=message):
        editor.direction(strengths)


def test_table_1_is_offered_for_config_f_alone(tmp_path):
    generator = tiny_generator(resolution=64, width=512)
    assert not Editor(generator, tmp_path).known()
    generator.is_config_f = True
    direction = Editor(generator, tmp_path).direction({"table1_smiling": 1})
    assert direction[generator.layers[6].start + 501] == -3 and direction.count_nonzero() == 1


def test_an_edit_set_is_graded_grey_and_measured_in_style_space(editor, tmp_path):
    build_faces(tmp_path / "faces", FaceSettings(count=1, rules=(), first_seed=1))
    settings = EditSettings(faces="faces", attribute="smiling", steps=2, feature_distance=False)
    edits = build_edits(tmp_path / "edits", settings, editor.library)
    assert not any(column.startswith("delta_w") for column in edits.distances)
    assert np.allclose(
        edits.distances.delta_s, np.array([0, 0.5, 1]) * float(editor.direction({"smiling": 1}).norm()), rtol=1e-3
    )
    first, last = (np.asarray(Image.open(edits.frame_path(0, step))) for step in (0, 2))
    assert background_error(last) < 2
    assert dict(editor.what_moved(first, last))["smiling"] > 1


def test_an_edit_set_leaves_out_faces_whose_background_returns(editor, tmp_path):
    faces = build_faces(tmp_path / "faces", FaceSettings(count=3, rules=(), first_seed=9000))
    latents = dict(zip(faces.accepted, torch.from_numpy(faces.latents(faces.accepted)), strict=True))
    grey = {face for face, w in latents.items() if background_error(editor.render(w, {"male": 1}, size=512)) <= 3}
    settings = EditSettings(faces="faces", attribute="male", steps=1, feature_distance=False)
    edits = build_edits(tmp_path / "edits", settings, editor.library)
    assert {face for (face,) in edits.info.sequences} == grey < set(edits.info.faces)
    with pytest.raises(StimulusError, match=f"leaves {len(grey)} of the 3 faces within 3 levels"):
        build_edits(tmp_path / "all", settings.model_copy(update={"count": 3}), editor.library)


def test_a_change_of_pose_keeps_backgrounds_grey(editor, tmp_path):
    faces = build_faces(tmp_path / "faces", FaceSettings(count=3, rules=(), first_seed=1))
    latents = torch.from_numpy(faces.latents(faces.accepted))
    assert np.mean([background_error(editor.render(w, {"head_up": 1}, size=256)) for w in latents]) < 2


def test_a_broad_edit_leaves_out_what_merely_goes_with_its_attribute(generator):
    heads, random = load_heads(generator.device), torch.Generator().manual_seed(0)
    scores = torch.randn(2000, len(heads.names), generator=random).to(generator.device)
    up, smiling = (scores[:, heads.names.index(name)] for name in ("head_up", "smiling"))
    smiling += 0.5 * up
    own, other = generator.latents([0, 1]) - generator.w_mean
    wplus = generator.w_mean + up[:, None, None] * own + smiling[:, None, None] * other
    slope = natural_slope(generator, Examples("head_up", wplus, up > 0, scores * heads.spread))
    expected = (generator.styles(own[None]) - generator.styles(0 * own[None]))[0] / generator.style_sigma
    assert (slope - expected).norm() < 0.1 * expected.norm()


def test_sparing_keeps_the_gain_and_drops_a_side_effect(generator):
    gradient, glasses, beard = torch.zeros(3, generator.channels, device=generator.device)
    gradient[:20], glasses[0], beard[:10] = 1, 5, 1
    gradient, glasses, beard = (slope / generator.style_sigma for slope in (gradient, glasses, beard))
    direction = choose_channels(generator, gradient, torch.ones_like(gradient))
    spared = spare_others(generator, direction, gradient, {"eyeglasses": glasses, "beard": beard})
    assert spared[0] < 0.1 * direction[0] and torch.allclose(spared[1:20], spared[1], rtol=0.01)
    assert spared.sum() > 0.95 * direction.sum() and spared.count_nonzero() <= 20


def test_examples_define_an_attribute_on_stylegan2(tiny, tmp_path):
    def redness(wplus):
        return tiny.synthesize(tiny.styles(wplus))[:, 0].clamp(-1, 1).mean((1, 2))

    order = redness(tiny.latents(range(100))).argsort().tolist()
    with pytest.raises(StimulusError, match="You have 5 and 20"):
        define_attribute(tiny, tmp_path, "red", order[-5:], order[:20])
    with pytest.raises(StimulusError, match="is taken"):
        define_attribute(tiny, tmp_path, "Smiling", order[-20:], order[:20])
    assert define_attribute(tiny, tmp_path, "Very red", order[-20:], order[:20]).info.auc > 0.9
    assert list(list_edits(tmp_path, tiny.digest)) == ["very_red"]
    editor, unseen = Editor(tiny, tmp_path), tiny.latents(range(200, 210))
    assert (
        sum(editor.render(w, {"very_red": 1})[..., 0].mean() > editor.render(w, {})[..., 0].mean() for w in unseen) >= 8
    )
