import numpy as np
import pytest
import torch
from torch.nn import functional as F

from stimuli.errors import StimulusError
from stimuli.generators import mobile_layers
from stimuli.generators.base import resized, to_uint8
from stimuli.pickles import load_torch
from stimuli.rendering import has_fast_bfloat16
from tests.support.openvino import compile_network


def psnr(a, b):
    return 10 * np.log10(255**2 / np.mean((a.astype(float) - b) ** 2))


def test_it_matches_openvino_from_seed_to_image(generator):
    mapping, synthesis = compile_network("Mapping"), compile_network("Synthesis")
    for seed in (0, 85):
        w = mapping(np.random.RandomState(seed).randn(1, 512).astype(np.float32))[0]
        styles, expected = generator.styles(generator.latents([seed], psi=1)), torch.from_numpy(synthesis(w)[0])
        assert (generator.synthesize(styles).cpu() - expected).abs().max() < 1e-3
        assert (generator.synthesize(styles.requires_grad_()).cpu() - expected).abs().max() < 1e-3
        assert np.abs(generator.render(styles[0].detach()).astype(int) - to_uint8(expected[0])).max() <= 1


def test_bfloat16_is_within_50_db(generator):
    seeds = range(20 if has_fast_bfloat16(generator) else 1)  # emulating it takes seconds a face
    for styles in generator.styles(generator.latents(seeds)):
        assert 50 < psnr(generator.render(styles, bfloat16=True), generator.render(styles)) < 100


def test_smaller_sizes_are_area_averages_and_batches_change_nothing(generator):
    styles = generator.styles(generator.latents([1, 2]))
    full = torch.cat([generator.synthesize(one[None]) for one in styles])
    assert torch.allclose(generator.synthesize(styles, 256), resized(full, 256), atol=1e-4)


def test_every_row_reaches_the_image_with_the_right_gradient(generator):
    wplus = generator.latents([3]).requires_grad_()
    assert (wplus.shape, generator.channels, len(generator.layers)) == ((1, 18, 512), 6752, 23)

    def brightness(latent):
        return generator.synthesize(generator.styles(latent), 64).double().mean()

    (gradient,) = torch.autograd.grad(brightness(wplus), wplus)
    assert (gradient.norm(dim=2) > 0).all()
    step = 0.02 * gradient / gradient.norm()
    slope = (brightness(wplus.detach() + step) - brightness(wplus.detach() - step)) / 0.04
    assert float(slope) == pytest.approx(float(gradient.norm()), rel=0.02)


@pytest.mark.parametrize("strip_values", [2**7, 2**9, 2**20])
@pytest.mark.parametrize("batch", [1, 2])
def test_strips_give_the_image_and_gradients_of_plain_convolutions(monkeypatch, strip_values, batch):
    monkeypatch.setattr(mobile_layers, "STRIP_VALUES", strip_values)
    torch.manual_seed(0)
    x, up, style = (torch.randn(batch, *shape).requires_grad_() for shape in ((8, 8, 16), (16,), (4,)))
    depthwise, pointwise, noise, bias = map(torch.randn, ((4, 1, 3, 3), (4, 4), (16, 16, 1), (1, 4)))
    weights = mobile_layers.Weights(
        depthwise, torch.cat([pointwise, torch.ones(1, 4), bias]), F.pad(noise, (0, 1), value=1)
    )

    def streamed():
        strips = mobile_layers.upsampled([x.clone()], up)
        return torch.cat(list(mobile_layers.convolved(strips, style, weights)), 1)

    low, b, a, d = (x * up[:, None, None] / 2).permute(0, 3, 1, 2).chunk(4, 1)
    corners = torch.stack([low + a + b + d, low + a - b - d, low - a + b - d, low - a - b + d], 2).flatten(1, 2)
    spread = F.conv2d(F.pixel_shuffle(corners, 2) * style[..., None, None], depthwise, padding=1, groups=4)
    plain = F.leaky_relu(spread.permute(0, 2, 3, 1) @ pointwise + noise + bias, 0.2)
    probe = torch.randn_like(plain)
    gradients = (torch.autograd.grad((y * probe).sum(), (x, up, style)) for y in (streamed(), plain))
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-4)
    x, up, style = x.detach(), up.detach(), style.detach()
    torch.testing.assert_close(streamed(), plain, atol=1e-4, rtol=1e-4)


def test_truncation_pulls_towards_the_mean(generator):
    whole, truncated = (generator.latents([7], psi)[0, 0] - generator.w_mean for psi in (1, 0.8))
    assert torch.allclose(truncated, 0.8 * whole, atol=1e-5)
    with pytest.raises(StimulusError, match="Seeds run from 0"):
        generator.latents([-1])


def test_its_mean_w_is_that_of_config_f(generator, reference):
    mean = load_torch(reference / "ffhq_pca.pt")["mean"].flatten()
    assert torch.cosine_similarity(generator.w_mean.cpu(), mean.float(), 0) > 0.999
