import copy

import pytest
import torch

from syncap.training.gradients import Gradients, map_tensors, rounded
from tests.models.test_captioners import NETWORKS, random_batch
from tests.models.test_scvc import VARIANTS, make_network

MAKERS = NETWORKS | {
    f"scvc, {name}": lambda v=v: make_network(16, **v) for name, v in VARIANTS.items()
}
each_network = pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)


def outcome(network, terms):
    gradients = {name: w.grad for name, w in network.named_parameters() if w.grad is not None}
    return {name: tensor.cpu().clone() for name, tensor in (terms | gradients).items()}


@each_network
def test_rounding_a_batch_up_changes_no_loss_or_gradient(make):
    batch, network = random_batch(), make()
    step = Gradients(network, mixed=False)
    expected = outcome(network, step(batch, 1))
    found = outcome(network, step(rounded(batch), 1))
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("device", ["cpu", "cuda"][: 1 + torch.cuda.is_available()])
@each_network
def test_mixed_precision_keeps_every_gradients_direction(make, device):
    network = make().to(device)
    batch = map_tensors(lambda tensor: tensor.to(device), random_batch())
    expected, found = (outcome(network, Gradients(network, m)(batch, 1)) for m in (False, True))
    assert found.keys() == expected.keys()
    for name, value in expected.items():
        assert (found[name] - value).norm() <= 0.3 * value.norm() + 0.01, name


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@each_network
def test_replayed_steps_on_a_gpu_equal_the_cpus(make):
    network = make()
    twin = copy.deepcopy(network).cuda()
    plain, replayed = Gradients(network, mixed=False), Gradients(twin, mixed=False)
    for rows, clips, epoch in [(5, 3, 0), (5, 2, 0), (4, 3, 1), (5, 3, 1), (5, 3, 0), (4, 2, 1)]:
        batch = random_batch(rows, clips)
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            terms = replayed(map_tensors(torch.Tensor.cuda, batch), epoch)
        expected = outcome(network, plain(batch, epoch))
        torch.testing.assert_close(outcome(twin, terms), expected, atol=1e-3, rtol=1e-2)
