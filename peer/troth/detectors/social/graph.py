"""A social graph and the values that its nodes disclose."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from troth.errors import InvalidInput
from troth.files.bulk import read_names
from troth.files.table import Column, read_table
from troth.values import quoted

Nodes = NDArray[np.integer]
Values = NDArray[np.int8]
"""For each node 0, 1 or HIDDEN."""

HIDDEN = -1

_LINK_COLUMNS = (
    Column("source", ("from", "src", "from node id", "source id", "node1", "user1", "id1", "follower")),
    Column("target", ("to", "dst", "to node id", "target id", "node2", "user2", "id2", "followee")),
)
_VALUE_COLUMNS = (
    Column("node", ("subject", "id", "node id", "name", "user")),
    Column("value", ("label", "class", "attribute")),
)
_WORDS = {"true": 1, "yes": 1, "good": 1, "false": 0, "no": 0, "bad": 0}
_WORDS |= dict.fromkeys(("", "?", "na", "n/a", "nan", "null"), HIDDEN)


@dataclass(frozen=True, eq=False)
class Graph:
    names: list[str]
    links: Nodes
    """Rows of source and target, as positions in `names`."""
    values: Values

    @classmethod
    def of(cls, links: Iterable[tuple[str, str]], known: Mapping[str, int]) -> Self:
        """From pairs of names, and the value, 0 or 1, of each node that discloses it."""
        numbers: dict[str, int] = {}
        ends = [numbers.setdefault(name, len(numbers)) for link in links for name in link]
        return cls._assemble(list(numbers), np.array(ends, np.int32).reshape(-1, 2), known)

    @classmethod
    def read(cls, edges: str | Path, known: str | Path | None = None) -> Self:
        """From files of `source,target` and `node,value`. A node with an empty value is hidden."""
        values = {} if known is None else _read_values(known)
        graph = cls._assemble(*read_names(edges, _LINK_COLUMNS, header_optional=True), values)
        if known is not None and (graph.values[graph.links] == HIDDEN).all():
            raise InvalidInput(
                f"no node with a value in {known} appears in {edges}: both files must spell names alike"
            )
        return graph

    @classmethod
    def _assemble(cls, names: list[str], links: Nodes, known: Mapping[str, int]) -> Self:
        for name, value in known.items():
            if value not in (0, 1, HIDDEN):
                raise InvalidInput(f"the value of {quoted(name)} must be 0 or 1, not {quoted(value)}")
        names = list(dict.fromkeys([*names, *known]))
        return cls(names, links, np.array([known.get(name, HIDDEN) for name in names], np.int8))

    def with_values(self, known: Mapping[str, int]) -> Self:
        """The same links, with these values in place of the present ones."""
        return self._assemble(self.names, self.links, known)

    def without_links(self, node: int, friends: Nodes) -> Self:
        """The friendships, less those between `node` and these friends. Direction is dropped."""
        low, high = self.pairs
        own = np.flatnonzero((low == node) | (high == node))
        cut = own[np.isin(low[own], friends) | np.isin(high[own], friends)]
        pairs = np.delete(low, cut), np.delete(high, cut)
        fewer = replace(self, links=np.transpose(pairs))
        vars(fewer)["pairs"] = pairs  # an audit makes many such copies, and none need find its pairs again
        return fewer

    def position(self, name: str) -> int:
        try:
            return self.names.index(name)
        except ValueError:
            raise InvalidInput(f"node {quoted(name)} is not in the graph") from None

    @cached_property
    def pairs(self) -> tuple[Nodes, Nodes]:
        """The two ends of each friendship, once: direction, repeats and links to oneself are dropped."""
        ends = np.minimum(*self.links.T), np.maximum(*self.links.T)
        once = self._matrix(*ends).tocoo()
        return once.row.astype(np.intp), once.col.astype(np.intp)

    @cached_property
    def friends(self) -> "csr_array[np.float64]":
        """The symmetric adjacency matrix."""
        upper = self._matrix(*self.pairs)
        return csr_array(upper + upper.T)

    @cached_property
    def claims(self) -> "csr_array[np.float64]":
        """The directed adjacency matrix: a row holds the links that its node made."""
        return self._matrix(self.links[:, 0], self.links[:, 1])

    @cached_property
    def degrees(self) -> Nodes:
        low, high = (np.bincount(ends, minlength=len(self.names)) for ends in self.pairs)
        return low + high

    def friends_of(self, node: int) -> Nodes:
        return self.friends.indices[self.friends.indptr[node] : self.friends.indptr[node + 1]]

    def _matrix(self, rows: Nodes, columns: Nodes) -> "csr_array[np.float64]":
        apart = rows != columns
        ends = rows[apart].astype(np.int32), columns[apart].astype(np.int32)
        matrix = csr_array((np.ones(len(ends[0])), ends), shape=(len(self.names), len(self.names)))
        matrix.data[:] = 1
        return matrix


def hiding(values: Values, nodes: Nodes) -> Values:
    fewer = values.copy()
    fewer[nodes] = HIDDEN
    return fewer


def _read_values(path: str | Path) -> dict[str, int]:
    values: dict[str, int] = {}
    for row in read_table(path, _VALUE_COLUMNS, header_optional=True):
        node, text = row.text("node"), row.get("value")
        value = row.number("value") if any(map(str.isdigit, text)) else _WORDS.get(text.casefold())
        if value is None or (value not in (0, 1) and text.casefold() not in _WORDS):
            raise row.error(f"value {quoted(text)} is not 0 or 1")
        earlier = values.get(node, HIDDEN)
        if {earlier, value} == {0, 1}:
            raise row.error(f"node {quoted(node)} is given both 0 and 1")
        values[node] = max(earlier, int(value))
    return values
