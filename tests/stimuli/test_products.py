import torch
from hypothesis import given
from hypothesis import strategies as st

from stimuli.products import FrozenLinear, product

sizes = st.integers(1, 70)


@given(sizes, sizes, sizes)
def test_products_and_their_gradients_are_pytorchs(rows, inputs, outputs):
    torch.manual_seed(0)
    layer, x = torch.nn.Linear(inputs, outputs).requires_grad_(False), torch.randn(2, rows, inputs, requires_grad=True)
    ours, theirs, slope = FrozenLinear(layer)(x), layer(x), torch.randn(2, rows, outputs)
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(torch.autograd.grad(ours, x, slope), torch.autograd.grad(theirs, x, slope))
    activated = torch.nn.functional.leaky_relu(theirs[0] - layer.bias, 0.2)
    torch.testing.assert_close(product(x[0].detach(), layer.weight.T, 0.2), activated)
