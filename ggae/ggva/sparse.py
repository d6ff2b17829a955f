"""Sparse products for a stack of arms.

They go through `embedding_bag`, which is a CSR product under another name. Unlike torch's sparse
tensors it runs on every device, and it needs no transposing in the backward pass.
"""

from typing import Any

import numpy as np
import scipy.sparse
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from ggae import kernels


class _Pattern:
    """Where a CSR matrix has entries, repeated along a block diagonal with one block an arm."""

    def __init__(self, starts: np.ndarray, columns: np.ndarray, device: torch.device) -> None:
        self.starts = torch.tensor(starts[:-1], dtype=torch.int32, device=device)
        self.columns = torch.tensor(columns, dtype=torch.int32, device=device)
        self._blocks: dict[int, tuple[Tensor, Tensor]] = {}

    def multiply(self, values: Tensor, dense: Tensor) -> Tensor:
        """(arms, entries) and (arms, columns, k) to (arms, rows, k)."""
        arms, height, width = dense.shape
        if arms not in self._blocks:
            arm = torch.arange(arms, dtype=torch.int32, device=dense.device)[:, None]
            columns, starts = self.columns + arm * height, self.starts + arm * len(self.columns)
            self._blocks[arms] = columns.flatten(), starts.flatten()
        columns, starts = self._blocks[arms]
        table = dense.detach().reshape(-1, width).contiguous()
        rows = embedding_bag(
            columns, table, starts, mode="sum", per_sample_weights=values.flatten()
        )
        return rows.view(arms, -1, width)


class Sparse:
    """A constant (N, M) matrix. `matrix @ dense` takes (arms, M, k) to (arms, N, k)."""

    def __init__(self, matrix: Any, device: torch.device, transposed: bool = False) -> None:
        matrix = scipy.sparse.csr_array(matrix, dtype=np.float32)
        self.pattern = _Pattern(matrix.indptr, matrix.indices, device)
        self._values = {1: torch.tensor(matrix.data, device=device)}
        self.transpose = None if transposed else Sparse(matrix.T, device, transposed=True)

    def __matmul__(self, dense: Tensor) -> Tensor:
        return _Product.apply(dense, self)

    def multiply(self, dense: Tensor) -> Tensor:
        if len(dense) not in self._values:
            self._values[len(dense)] = self._values[1].repeat(len(dense))
        return self.pattern.multiply(self._values[len(dense)], dense)


class Pairs:
    """Edges followed by non-edges, whose inner products are wanted."""

    def __init__(
        self, edges: np.ndarray, non_edges: np.ndarray, num_nodes: int, device: torch.device
    ) -> None:
        pairs = np.concatenate([edges, non_edges])
        if len(pairs) and not 0 <= pairs.min() <= pairs.max() < num_nodes:
            raise IndexError(f"A pair names a node outside 0 to {num_nodes - 1}.")
        self.num_edges, self.num_nodes = len(edges), num_nodes
        self.first, self.second = torch.tensor(pairs.T.copy(), device=device)
        ends, others = pairs.T.ravel(), pairs.T[::-1].ravel()
        # SciPy's counting sort groups the pairs by node; each entry's column is its own position.
        slots = np.arange(len(ends))
        by_node = scipy.sparse.csr_array((others, (ends, slots)), shape=(num_nodes, len(ends)))
        self.pattern = _Pattern(by_node.indptr, by_node.data, device)
        self.pair_of_entry = torch.tensor(by_node.indices % len(pairs), device=device)

    def dots(self, z: Tensor) -> Tensor:
        """(arms, N, d) to (arms, pairs)."""
        if z.shape[1] != self.num_nodes:  # the kernel checks no index
            raise IndexError(f"There are {self.num_nodes} nodes, and {z.shape[1]} vectors.")
        return _Dots.apply(z, self)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, dense: Tensor, matrix: Sparse) -> Tensor:
        ctx.matrix = matrix
        return matrix.multiply(dense)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return ctx.matrix.transpose.multiply(grad), None


class _Dots(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, z: Tensor, pairs: Pairs) -> Tensor:
        ctx.save_for_backward(z)
        ctx.pairs = pairs
        if kernels.apply_to(z):
            return torch.from_numpy(
                kernels.pair_dots(*map(kernels.array, (z, pairs.first, pairs.second)))
            )
        arms, nodes, width = z.shape
        rows = z.reshape(-1, width)
        offset = nodes * torch.arange(arms, dtype=torch.int32, device=z.device)[:, None]
        first, second = (pairs.first + offset).flatten(), (pairs.second + offset).flatten()
        return rows.index_select(0, first).mul_(rows.index_select(0, second)).sum(-1).view(arms, -1)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        values = grad.index_select(1, ctx.pairs.pair_of_entry)
        return ctx.pairs.pattern.multiply(values, ctx.saved_tensors[0]), None
