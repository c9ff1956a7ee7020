"""Sets from start to export, on a generator that renders in milliseconds."""

import shutil
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from stimuli.build.faces import build_faces
from stimuli.build.morphs import build_morphs, pick_faces, row_amounts
from stimuli.errors import StimulusError
from stimuli.generators.base import row_groups
from stimuli.latent_files import read_latents
from stimuli.sets import (
    FaceSettings,
    MorphSettings,
    delete_set,
    export_set,
    import_set,
    list_sets,
    open_faces,
    open_sequences,
    overrule,
    set_folder,
)

PLAIN = {"generator": "tiny", "rules": (), "grey": False, "image_format": "png"}


def morph_settings(**changes):
    return MorphSettings(**{"faces": "faces", "steps": 4, "feature_distance": False} | changes)


def contents(folder):
    return {
        file.relative_to(folder): file.read_bytes() for file in folder.rglob("*") if file.suffix in (".png", ".csv")
    }


@pytest.fixture
def root(tiny, tmp_path):
    build_faces(tmp_path / "faces", FaceSettings(count=7, **PLAIN))
    return tmp_path


def test_each_frame_is_the_image_of_its_latent_at_its_stated_distance(root, tiny):
    morphs = build_morphs(root / "morphs", morph_settings(feature_distance=True))
    export_set(root / "morphs", root / "out")
    faces = open_faces(root / "faces")
    assert len(morphs.info.sequences) == 3 and len(morphs.info.faces) == 7
    for sequence, pair in enumerate(morphs.info.sequences):
        w = np.load(root / f"out/latents/sequence-{sequence:04d}.npz")["w"]
        assert np.allclose(w[[0, -1]], faces.latents(list(pair)), atol=1e-5)
        assert morphs.frame_path(sequence, 0).read_bytes() == faces.image_path(pair[0]).read_bytes()
        assert morphs.frame_path(sequence, 4).read_bytes() == faces.image_path(pair[1]).read_bytes()
        images = np.array([np.asarray(Image.open(morphs.frame_path(sequence, step))) for step in range(5)], float)
        drawn = np.array([tiny.render(styles) for styles in tiny.styles(torch.from_numpy(w))])
        assert np.abs(images - drawn).max() <= 1
        table = morphs.distances.loc[sequence]
        assert np.allclose(table.delta_w, np.linalg.norm(w[-1] - w[0]) * np.arange(5) / 4, rtol=1e-5)
        assert np.allclose(table.delta_w_3, np.linalg.norm(w[:, 2] - w[0, 2], axis=1), rtol=1e-5)
        assert np.allclose(table.pixel_distance, np.sqrt(np.square(images - images[0]).mean((1, 2, 3))))
        assert table.feature_distance[0] == 0 < table.feature_distance[1] < table.feature_distance[4]


@pytest.mark.parametrize(("layers", "rows"), [("coarse", range(1, 5)), ("middle", range(5, 9)), ("fine", range(9, 13))])
def test_only_the_chosen_layers_travel(root, layers, rows):
    last = build_morphs(root / "morphs", morph_settings(layers=layers, steps=1)).distances.loc[0, 1]
    assert [row for row in range(1, 13) if last[f"delta_w_{row}"] > 0] == list(rows)


@given(st.integers(0, 2**32), st.integers(12, 250))
def test_independent_morphs_separate_the_layer_groups(seed, pairs):
    random = np.random.default_rng(seed)
    travel = np.tile(random.uniform(6, 16, (pairs, 1, 1)), (1, 18, 1))  # in W every row has its pair's one length
    rows = travel[..., 0] * row_amounts("independent", travel, random)
    groups = [np.linalg.norm(rows[:, row_groups(18) == group], axis=1) for group in range(3)]
    assert np.abs(np.triu(np.corrcoef(groups), 1)).max() < 0.3
    assert (rows > 0).all() and (rows <= travel[..., 0]).all()


@given(st.integers(0, 2**32), st.integers(2, 60))
def test_no_face_is_in_two_pairs(seed, count):
    pairs = pick_faces([str(n) for n in range(count)], 2, None, np.random.default_rng(seed))
    assert len({face for pair in pairs for face in pair}) == 2 * len(pairs) == count - count % 2


def test_frames_can_be_asked_for_by_distance(root):
    morphs = build_morphs(root / "morphs", morph_settings(distances=(2, 0.5), count=2))
    assert np.allclose(morphs.distances.delta_w, [0, 0.5, 2] * 2, atol=1e-4)
    with pytest.raises(StimulusError, match=r"reach a distance of 9000\.0"):
        build_morphs(root / "far", morph_settings(distances=(9000,)))


def test_a_direction_moves_single_faces(root, tiny):
    direction = np.full((tiny.rows, tiny.w_dim), 0.1, np.float32)
    morphs = build_morphs(root / "along", morph_settings(strength=-2), direction=direction)
    assert [len(used) for used in morphs.info.sequences] == [1] * 7
    assert np.allclose(morphs.distances.xs(4, level="step").delta_w, 2 * np.linalg.norm(direction))


def test_a_killed_build_is_unusable_then_resumes_to_the_same_set(root):
    whole = build_morphs(root / "whole", morph_settings(layers="independent"))
    script = f"""
import os, pathlib, signal
from stimuli.build.morphs import MorphSettings, build_morphs
settings = MorphSettings.model_validate_json({morph_settings(layers="independent").model_dump_json()!r})
build_morphs(pathlib.Path({str(root / "killed")!r}), settings, lambda _, n, __: n == 3 and os.kill(os.getpid(), 9))
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    with pytest.raises(StimulusError, match="half built"):
        open_sequences(root / "killed")
    delete_set(root / "faces")
    resumed = build_morphs(root / "killed", morph_settings(layers="independent"))
    assert contents(resumed.folder) == contents(whole.folder) and resumed.info == whole.info


def test_a_cancelled_face_build_resumes_to_the_same_set_past_a_torn_line(root):
    def cancel(stage, done, total):
        if done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        build_faces(root / "again", FaceSettings(count=7, **PLAIN), cancel)
    with (root / "again/candidates.jsonl").open("a") as journal:
        journal.write('\n{"name":"seed00')
    with pytest.raises(StimulusError, match="half built"):
        build_morphs(root / "morphs", morph_settings(faces="again"))
    resumed, whole = build_faces(root / "again", FaceSettings(count=7, **PLAIN)), open_faces(root / "faces")
    assert resumed.candidates == whole.candidates
    assert all(resumed.image_path(face).read_bytes() == whole.image_path(face).read_bytes() for face in whole.accepted)


def test_review_changes_later_sets_but_not_earlier_ones(root):
    before = contents(build_morphs(root / "early", morph_settings()).folder)
    overrule(root / "faces", "seed0002", False)
    assert "seed0002" not in build_morphs(root / "late", morph_settings()).info.faces
    assert build_faces(root / "faces", FaceSettings(count=7, **PLAIN)).accepted[-1] == "seed0007"
    assert contents(build_morphs(root / "early", morph_settings()).folder) == before
    with pytest.raises(StimulusError, match="has no face"):
        overrule(root / "faces", "seed9999", True)


def test_mistakes_are_named_and_lose_nothing(root):
    before = contents(root)
    with pytest.raises(StimulusError, match="need 8 faces, but the set has 7"):
        build_morphs(root / "morphs", morph_settings(count=4))
    with pytest.raises(StimulusError, match="with another psi"):
        build_faces(root / "faces", FaceSettings(count=7, psi=0.5, **PLAIN))
    with pytest.raises(StimulusError, match="with faces in it"):
        build_morphs(root / "faces", morph_settings())
    with pytest.raises(StimulusError, match="cannot name a set"):
        set_folder(root, "../faces")
    with pytest.raises(StimulusError, match="not an empty folder"):
        export_set(root / "faces", root)
    assert contents(root) == before and list(list_sets(root)) == ["faces"]


def test_exported_faces_come_back_as_own_latents(root, tiny):
    overrule(root / "faces", "seed0000", False)
    export_set(root / "faces", root / "out")
    manifest = pd.read_csv(root / "out/manifest.csv")
    assert manifest.accepted.tolist() == [0] + [1] * 6 and manifest.overruled.tolist() == [1] + [0] * 6
    own = read_latents(root / "out/latents.npz", tiny)
    faces = build_faces(root / "own", FaceSettings(**PLAIN), latents=own.w.cpu().numpy(), names=own.names)
    assert [faces.image_path(face).read_bytes() for face in faces.accepted] == [
        (root / "out" / file).read_bytes() for file in manifest.file.dropna()
    ]


def test_names_that_collide_or_are_unsafe_are_made_plain(root, tiny):
    latents = tiny.latents(range(3)).cpu().numpy()
    faces = build_faces(root / "own", FaceSettings(**PLAIN), latents=latents, names=["../a b", "A-B", "顔"])
    assert faces.accepted == ["a-b-1", "A-B-2", "face-3"]


def test_an_export_imports_whole_or_not_at_all(root):
    morphs = build_morphs(root / "morphs", morph_settings())
    export_set(morphs.folder, root / ".out")
    assert import_set(root / ".out", root / "copy") == morphs.info
    assert contents(root / "copy") == contents(morphs.folder)

    manifest = root / ".out/manifest.csv"
    manifest.write_text("".join(manifest.read_text().splitlines(keepends=True)[:-1]))
    with pytest.raises(StimulusError, match="a distance for every frame"):
        import_set(root / ".out", root / "short")
    shutil.rmtree(root / ".out/images")
    with pytest.raises(StimulusError, match="incomplete"):
        import_set(root / ".out", root / "short")
    assert not (root / "short").exists()
