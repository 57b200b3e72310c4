"""The fast paths of StyleGAN2's layers compute what the plain ones do."""

import pytest
import torch

from ctlgan_hub import Decoder, Discriminator
from ctlgan_hub.models import layers
from ctlgan_hub.models.ctlgan import blocks
from ctlgan_hub.models.filters import blur, blur_kernel


def decoder_with_noise(**config):
    torch.manual_seed(0)
    decoder = Decoder(128, (8,) * 6, 8, 1, **config)
    with torch.no_grad():
        for name, parameter in decoder.blocks.named_parameters():
            if name.endswith(("noise_strength", "bias")):
                parameter += 0.3 * torch.randn_like(parameter)
    return decoder


@pytest.mark.parametrize("shared_noise", [False, True])
@pytest.mark.parametrize("rows", [1, 3, 100])
@torch.no_grad()
def test_strips_join_without_a_seam(monkeypatch, shared_noise, rows):
    decoder = decoder_with_noise(shared_noise=shared_noise)
    w, code, noise = torch.randn(1, 12, 8), torch.randn(1, 8, 7, 5), decoder.make_noise(0, (7, 5))
    whole = decoder.fine(code, w, noise)
    monkeypatch.setattr(blocks, "LARGEST_WHOLE", 0)
    monkeypatch.setattr(blocks, "STRIP", rows * 4 * 8 * 10)
    monkeypatch.setattr(layers, "_LARGE_MAP", 0)
    torch.testing.assert_close(decoder.fine(code, w, noise), whole, atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(decoder(w, code, space="w", noise=noise), whole[0], atol=1e-4, rtol=1e-4)
    assert decoder(w, code, space="w").shape == whole[0].shape


@pytest.mark.parametrize("batch", [1, 2])
def test_the_order_of_weights_in_memory_changes_no_result_or_update(monkeypatch, batch):
    def trained():
        decoder = decoder_with_noise(first_rgb=4)
        optimiser = torch.optim.Adam(decoder.parameters(), 0.01, eps=1e-3, fused=True)
        z, noise = torch.randn(batch, 8), decoder.make_noise(0)
        decoder(z, noise=noise).square().mean().backward()
        optimiser.step()
        return decoder(z, noise=noise), decoder.blocks[1].up.weight.is_contiguous()

    expected, plain = trained()
    monkeypatch.setattr(layers, "_LARGE_WEIGHT", 0)
    picture, still_plain = trained()
    assert plain and not still_plain
    torch.testing.assert_close(picture, expected, atol=1e-3, rtol=1e-3)


def test_a_batch_taken_picture_by_picture_has_the_same_result_and_gradients(monkeypatch):
    decoder, judge = decoder_with_noise(first_rgb=4), Discriminator(128, (8,) * 6)
    z, noise = torch.randn(2, 8), decoder.make_noise(0)
    noise[-1] = torch.randn(2, 1, 128, 128)

    def results():
        logits = judge(pictures := decoder(z, noise=noise))
        return pictures, logits, torch.autograd.grad(logits.sum(), [decoder.constant, judge.from_rgb.weight])

    together = results()
    monkeypatch.setattr(layers, "_LARGE_MAP", 0)
    torch.testing.assert_close(results(), together, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize(("padding", "stride"), [(1, 1), (2, 1), (1, 2)])
def test_the_blur_has_first_and_second_derivatives(padding, stride):
    x = torch.randn(1, 2, 6, 6, dtype=torch.float64, generator=torch.Generator().manual_seed(0)).requires_grad_()
    for check in (torch.autograd.gradcheck, torch.autograd.gradgradcheck):
        assert check(lambda x: blur(x, blur_kernel(), padding, stride), x)


@pytest.mark.parametrize("batch", [1, 5, 6, 8])
def test_the_discriminator_takes_any_batch(batch):
    assert Discriminator(32, (4,) * 4)(torch.zeros(batch, 3, 32, 32)).shape == (batch, 1)
