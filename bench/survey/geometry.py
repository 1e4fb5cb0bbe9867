"""Small vectors and matrices, for meshes and Gaussians."""

import torch
from torch.nn import functional

from bench.survey.rows import evenly, peer_of
from bench.workloads import shrunk, uniform


def _gaussians(shrink):
    count = 3_000_000 // shrink
    return torch.randn(count, 4), uniform(0.1, 1, count, 3)


@peer_of(
    """
    op covariance(quaternion[N, 4], scale[N, 3]) -> sigma[N, 3, 3] {
      for n < N {
        let q[k < 4] = quaternion[n, k] / norm(quaternion[n, :])
        let w = q[0]; let x = q[1]; let y = q[2]; let z = q[3]
        let turn = [[1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)],
                    [2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)],
                    [2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)]]
        for i < 3, j < 3 {
          sigma[n, i, j] = sum(turn[i, k] * scale[n, k] ** 2 * turn[j, k] for k < 3)
        }
      }
    }""",
    _gaussians,
)
def covariance(quaternion, scale):
    """Of each Gaussian, as in gsplat. A batch of 3 x 3 matrix products would be slower."""
    w, x, y, z = functional.normalize(quaternion).unbind(1)
    entries = [1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)]
    entries += [2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)]
    entries += [2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)]
    axes = torch.stack(entries, 1).view(-1, 3, 3) * scale[:, None]
    return (axes[:, :, None] * axes[:, None]).sum(3)


def _bodies(shrink):
    """Those of SMPL-X. Vertices that are close in the list hang on the same few joints."""
    batch, count = shrunk(shrink, 512, 10475)
    joint = (torch.arange(count)[:, None] * 55 // count + torch.arange(4)) % 55
    weight = torch.randn(count, 4).softmax(1)
    return torch.randn(batch, count, 3), torch.randn(batch, 55, 3, 4), joint, weight


@peer_of(
    """
    op skinning(rest[B, V, 3], pose[B, J, 3, 4], joint[V, K]: index, weight[V, K]) -> y like rest {
      for b < B, v < V, i < 3, k < K {
        let j = joint[v, k]
        let moved = sum(pose[b, j, i, d] * rest[b, v, d] for d < 3) + pose[b, j, i, 3]
        y[b, v, i] += weight[v, k] * moved
      }
    }""",
    _bodies,
    constant=("weight",),
)
def skinning(rest, pose, joint, weight):
    """Linear blend skinning, as in Kaolin. Like smplx, the formula blends by a matrix product."""
    dense = weight.new_zeros(len(weight), pose.shape[1]).scatter_add(1, joint, weight)
    blended = (dense @ pose.flatten(2)).unflatten(2, (3, 4))
    return (blended[..., :3] * rest[:, :, None]).sum(3) + blended[..., 3]


def _terrain(shrink):
    """A rough sheet, with two triangles to a square."""
    rows, columns = evenly(shrink, 1201, 1601)
    flat = torch.cartesian_prod(torch.arange(rows), torch.arange(columns), torch.arange(1))
    corner = torch.arange(rows * columns).view(rows, columns)[:-1, :-1].reshape(-1, 1, 1)
    faces = corner + torch.tensor([[0, columns, 1], [1, columns, columns + 1]])
    return flat + uniform(-0.3, 0.3, len(flat), 3), faces.flatten(0, 1)


@peer_of(
    """
    op vertex_normals(x[V, 3], faces[F, 3]: index) -> normals like x {
      acc total[V, 3]
      for f < F {
        let first[d < 3] = x[faces[f, 1], d] - x[faces[f, 0], d]
        let second[d < 3] = x[faces[f, 2], d] - x[faces[f, 0], d]
        let area = cross(first, second)
        for k < 3, d < 3 { total[faces[f, k], d] += area[d] }
      }
      normals[v, d] = total[v, d] / max(norm(total[v, :]), 1e-6)
    }""",
    _terrain,
)
def vertex_normals(x, faces):
    """Weighted by the areas of the faces, as in PyTorch3D and nvdiffrec."""
    a, b, c = x.index_select(0, faces.flatten()).view(-1, 3, 3).unbind(1)
    areas = torch.linalg.cross(b - a, c - a)[:, None].expand(-1, 3, -1).flatten(0, 1)
    return functional.normalize(torch.zeros_like(x).index_add(0, faces.flatten(), areas), eps=1e-6)


def _fragments(shrink):
    """Each face covers 4 x 4 pixels, and a quarter of each image is background."""
    batch, height = shrunk(shrink, 16, 512)
    rows = (height + 3) // 4
    faces = torch.randperm(batch * rows * 128).view(batch, rows, 128)
    face = faces.repeat_interleave(4, 1).repeat_interleave(4, 2)[:, :height].contiguous()
    face[..., :128] = -1
    return torch.randn(*face.shape, 3).softmax(3), torch.randn(faces.numel(), 3, 3), face


@peer_of(
    """
    op face_attributes(barycentric[N, H, W, 3], values[F, 3, D], face[N, H, W]: int)
      -> y[N, H, W, D] {
      for n < N, i < H, j < W, d < D {
        let f = face[n, i, j]
        if f >= 0 { y[n, i, j, d] = sum(barycentric[n, i, j, k] * values[f, k, d] for k < 3) }
      }
    }""",
    _fragments,
)
def face_attributes(barycentric, values, face):
    """Interpolation over rasterised triangles, as in PyTorch3D and nvdiffrast."""
    # If all the background named one face, its gradient's atomic adds would queue up there.
    spread = torch.arange(face.numel(), device=face.device) % len(values)
    index = torch.where(face.flatten() >= 0, face.flatten(), spread)
    corners = values.index_select(0, index).unflatten(0, face.shape)
    return torch.where(face[..., None] >= 0, (barycentric[..., None] * corners).sum(3), 0)


ROWS = covariance, skinning, vertex_normals, face_attributes
