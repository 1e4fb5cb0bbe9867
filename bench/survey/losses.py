"""Losses of detectors and of language models."""

import torch
from torch.nn import functional

from bench.survey.rows import bf16, peer_of
from bench.workloads import shrunk, uniform


def _anchors(shrink):
    """Two images' worth. One anchor in a hundred has a class, and the rest are background."""
    count = 403_200 // shrink
    target = torch.where(torch.rand(count) < 0.01, torch.randint(80, (count,)), 80)
    return torch.randn(count, 80) - 2, target


@peer_of(
    """
    op focal_loss(x[N, C], target[N]: int; alpha = 0.25, gamma = 2.0) -> loss[] {
      for n < N, c < C {
        let p = sigmoid(x[n, c])
        if target[n] == c {
          loss += alpha * (1 - p) ** gamma * softplus(-x[n, c])
        } else {
          loss += (1 - alpha) * p ** gamma * softplus(x[n, c])
        }
      }
    }""",
    _anchors,
)
def focal_loss(x, target, alpha=0.25, gamma=2.0):
    """As in mmcv, for RetinaNet."""
    hit = target[:, None] == torch.arange(x.shape[1], device=x.device)
    wrong = torch.where(hit, -x, x)
    weight = torch.where(hit, alpha, 1 - alpha)
    return (weight * wrong.sigmoid() ** gamma * functional.softplus(wrong)).sum()


def _logits_and_padded_targets(shrink):
    rows, classes = shrunk(shrink, 2048, 50257)
    target = torch.randint(classes, (rows,))
    target[9::10] = -100
    return bf16(rows, classes), target


@peer_of(
    """
    op smoothed_cross_entropy(x[N, V], target[N]: int; smoothing = 0.1) -> loss[N]: wide {
      for n < N {
        if target[n] >= 0 {
          let mean = sum(x[n, v] for v < V) / V
          loss[n] = logsumexp(x[n, v] for v < V) - lerp(x[n, target[n]], mean, smoothing)
        }
      }
    }""",
    _logits_and_padded_targets,
)
def smoothed_cross_entropy(x, target, smoothing=0.1):
    """As in apex's xentropy and flash-attn, with the vocabulary of GPT-2."""
    return functional.cross_entropy(x.float(), target, reduction="none", label_smoothing=smoothing)


@peer_of(
    """
    op distillation_loss(student[N, V], teacher[N, V]; temperature = 2.0) -> loss[] {
      for n < N {
        let student_total = logsumexp(student[n, v] / temperature for v < V)
        let teacher_total = logsumexp(teacher[n, v] / temperature for v < V)
        for v < V {
          let log_q = student[n, v] / temperature - student_total
          let log_p = teacher[n, v] / temperature - teacher_total
          loss += exp(log_p) * (log_p - log_q) / N
        }
      }
    }""",
    lambda shrink: tuple(3 * bf16(*shrunk(shrink, 2048, 32000)) for _ in range(2)),
    constant=("teacher",),
)
def distillation_loss(student, teacher, temperature=2.0):
    """As in Liger: the Kullback-Leibler divergence of two models' logits."""
    log_q, log_p = ((x / temperature).log_softmax(1, torch.float32) for x in (student, teacher))
    return functional.kl_div(log_q, log_p, reduction="batchmean", log_target=True)


def _matched_boxes(shrink):
    """No edge of a box meets its target's, where each side has a gradient of its own."""
    count = 4_000_000 // shrink
    corner, size = uniform(0, 800, count, 2), uniform(16, 256, count, 2)
    target = torch.cat([corner, corner + size], 1)
    error = uniform(0.01, 0.4, count, 4) * (2 * torch.randint(2, (count, 4)) - 1)
    return target + error * size.repeat(1, 2), target


@peer_of(
    """
    fn area(left, top, right, bottom) = max(right - left, 0) * max(bottom - top, 0)

    op giou_loss(a[N, 4], b[N, 4]; eps = 1e-7) -> loss[N] {
      for n < N {
        let low[k < 4] = min(a[n, k], b[n, k])
        let high[k < 4] = max(a[n, k], b[n, k])
        let overlap = area(high[0], high[1], low[2], low[3])
        let hull = area(low[0], low[1], high[2], high[3])
        let union = area(a[n, 0], a[n, 1], a[n, 2], a[n, 3]) +
          area(b[n, 0], b[n, 1], b[n, 2], b[n, 3]) - overlap
        loss[n] = 1 - overlap / (union + eps) + (hull - union) / (hull + eps)
      }
    }""",
    _matched_boxes,
    constant=("b",),
)
def giou_loss(a, b, eps=1e-7):
    """The generalised intersection over union of boxes, as in torchvision and MMDetection."""

    def area(left, top, right, bottom):
        return (right - left).clamp(min=0) * (bottom - top).clamp(min=0)

    low, high = a.minimum(b).unbind(1), a.maximum(b).unbind(1)
    overlap, hull = area(*high[:2], *low[2:]), area(*low[:2], *high[2:])
    union = area(*a.unbind(1)) + area(*b.unbind(1)) - overlap
    return 1 - overlap / (union + eps) + (hull - union) / (hull + eps)


ROWS = focal_loss, smoothed_cross_entropy, distillation_loss, giou_loss
