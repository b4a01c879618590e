"""The methods as scikit-learn estimators. X is series × time (× variables), and is not scaled."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from finmine._core.arrays import Floats, Ints
from finmine.cluster._affinity_propagation import DampingSchedule, affinity_propagation
from finmine.cluster._hierarchical import cophenetic_correlation, cut, linkage, with_leaves
from finmine.cluster._kmeans import Centres, kmeans, kmedians
from finmine.cluster._kmedoids import kmedoids
from finmine.cluster._labels import as_square, data_order
from finmine.distance import Window, pairwise


class _Clusterer(ClusterMixin, BaseEstimator):
    metric: str
    window: Window

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.metric == "precomputed"
        return tags

    def _checked(self, X: Any, **checks: Any) -> Floats:
        return validate_data(self, X, dtype=np.float64, allow_nd=True, **checks)

    def _matrix(self, X: Floats) -> tuple[Floats, Ints]:
        """The matrix of all pairs, in an order that the data decides, and that order."""
        if self.metric == "precomputed":
            order = data_order(np.sort(as_square(X)))
            return X[np.ix_(order, order)], order
        order = data_order(X)
        return pairwise(X[order], metric=self.metric, window=self.window), order


class _AroundCentres(_Clusterer):
    def predict(self, X: Any) -> Ints:
        """The closest centre. With "precomputed", X holds a column for each fitted row."""
        check_is_fitted(self)
        return self._costs(self._checked(X, reset=False)).argmin(axis=1)

    def _costs(self, X: Floats) -> Floats:
        if self.metric == "precomputed":
            return X[:, self.cluster_centers_indices_]
        return pairwise(X, self.cluster_centers_, metric=self.metric, window=self.window)

    def _keep_centres(self, found: Centres) -> Self:
        self.labels_, self.cluster_centers_ = found.labels, found.centres
        self.inertia_, self.n_iter_ = found.inertia, found.iterations
        return self

    def _keep_members(self, X: Floats, order: Ints, labels: Ints, members: Ints) -> Self:
        """Number the groups by the row of their central member, as scikit-learn does."""
        self.cluster_centers_indices_, renamed = np.unique(order[members], return_inverse=True)
        self.cluster_centers_ = X[self.cluster_centers_indices_]
        self.labels_ = renamed[labels][order.argsort()]
        return self


class KMeans(_AroundCentres):
    """k-means with restarts, under the metric "euclidean" or "dtw". See `kmeans`.

    >>> KMeans(2, metric="dtw").fit_predict([[0, 4, 0, 0], [0, 0, 4, 0], [5, 5, 5, 5]]).tolist()
    [0, 0, 1]
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        metric: str = "euclidean",
        window: Window = None,
        n_init: int = 10,
        max_iter: int = 100,
        random_state: int = 0,
    ) -> None:
        self.n_clusters, self.metric, self.window = n_clusters, metric, window
        self.n_init, self.max_iter, self.random_state = n_init, max_iter, random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Set `labels_`, `cluster_centers_`, `inertia_` and `n_iter_`."""
        found = kmeans(
            self._checked(X, ensure_min_samples=self.n_clusters),
            self.n_clusters,
            metric=self.metric,
            window=self.window,
            restarts=self.n_init,
            max_iter=self.max_iter,
            seed=self.random_state,
        )
        return self._keep_centres(found)


class KMedians(_AroundCentres):
    """k-medians with restarts, under the Manhattan distance. See `kmedians`.

    >>> KMedians(2).fit([[0], [1], [8], [50], [51]]).cluster_centers_.tolist()
    [[1.0], [50.5]]
    """

    metric, window = "manhattan", None

    def __init__(
        self, n_clusters: int = 8, *, n_init: int = 10, max_iter: int = 100, random_state: int = 0
    ) -> None:
        self.n_clusters, self.n_init = n_clusters, n_init
        self.max_iter, self.random_state = max_iter, random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Set `labels_`, `cluster_centers_`, `inertia_` and `n_iter_`."""
        X, k = self._checked(X, ensure_min_samples=self.n_clusters), self.n_clusters
        found = kmedians(X, k, restarts=self.n_init, max_iter=self.max_iter, seed=self.random_state)
        return self._keep_centres(found)


class KMedoids(_AroundCentres):
    """k-medoids under any metric of `pairwise`, or on "precomputed" distances. See `kmedoids`.

    >>> KMedoids(2).fit([[0], [1], [2], [10], [11], [19]]).cluster_centers_indices_.tolist()
    [1, 4]
    """

    def __init__(
        self, n_clusters: int = 8, *, metric: str = "euclidean", window: Window = None
    ) -> None:
        self.n_clusters, self.metric, self.window = n_clusters, metric, window

    def fit(self, X: Any, y: Any = None) -> Self:
        """Set `labels_`, `cluster_centers_`, `cluster_centers_indices_` and `inertia_`."""
        X = self._checked(X, ensure_min_samples=self.n_clusters)
        distances, order = self._matrix(X)
        found = kmedoids(distances, self.n_clusters)
        self.inertia_ = found.inertia
        return self._keep_members(X, order, found.labels, found.medoids)


class AffinityPropagation(_AroundCentres):
    """Affinity propagation, at a `preference` or for `n_clusters`. See `affinity_propagation`.

    Given `n_clusters`, it searches for the preference, and ignores one that is set. The similarity
    is minus the squared distance, under any metric of `pairwise`. With "precomputed", X holds the
    similarities.

    >>> AffinityPropagation(n_clusters=2).fit_predict([[0], [1], [2], [10], [11], [12]]).tolist()
    [0, 0, 0, 1, 1, 1]
    """

    def __init__(
        self,
        *,
        preference: Any = None,
        damping: float = 0.9,
        n_clusters: int | None = None,
        metric: str = "euclidean",
        window: Window = None,
        max_iter: int = 400,
        convergence_iter: int = 15,
    ) -> None:
        self.preference, self.damping, self.n_clusters = preference, damping, n_clusters
        self.metric, self.window = metric, window
        self.max_iter, self.convergence_iter = max_iter, convergence_iter

    def fit(self, X: Any, y: Any = None) -> Self:
        """Set `labels_`, the centres and their indices, `preference_` and how it converged."""
        X = self._checked(X, ensure_min_samples=self.n_clusters or 1)
        matrix, order = self._matrix(X)
        preference = self.preference if self.n_clusters is None else None
        if np.asarray(preference).shape == order.shape:
            preference = np.asarray(preference)[order]
        found = affinity_propagation(
            matrix if self.metric == "precomputed" else -np.square(matrix),
            preference=preference,
            k=self.n_clusters,
            schedule=DampingSchedule(self.damping, self.convergence_iter, self.max_iter),
        )
        self.preference_, self.damping_ = found.preference, found.damping
        self.n_iter_, self.converged_ = found.iterations, found.converged
        return self._keep_members(X, order, found.labels, found.exemplars)

    def _costs(self, X: Floats) -> Floats:
        return super()._costs(-X if self.metric == "precomputed" else X)


class Agglomerative(_Clusterer):
    """Any of the seven linkages, under any metric of `pairwise` or on "precomputed" distances.

    The tree is cut at `height` if one is given, and else into `n_clusters`.

    >>> Agglomerative(height=3, linkage="single").fit_predict([[0], [2], [4], [10]]).tolist()
    [0, 0, 0, 1]
    """

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        height: float | None = None,
        linkage: str = "ward",
        metric: str = "euclidean",
        window: Window = None,
    ) -> None:
        self.n_clusters, self.height, self.linkage = n_clusters, height, linkage
        self.metric, self.window = metric, window

    def fit(self, X: Any, y: Any = None) -> Self:
        """Set `labels_` and `tree_`, which is SciPy's linkage matrix."""
        self._rows = self._checked(X, ensure_min_samples=2, copy=True)
        distances, order = self._matrix(self._rows)
        tree = linkage(distances, self.linkage)
        labels = cut(tree, self.n_clusters if self.height is None else None, height=self.height)
        self.labels_ = labels[order.argsort()]
        self.tree_ = with_leaves(tree, order, len(order))
        return self

    @property
    def cophenetic_correlation_(self) -> float:
        """How faithful the tree is. The distances are not kept, so this measures them again."""
        check_is_fitted(self, "tree_")
        distances, order = self._matrix(self._rows)
        tree = with_leaves(self.tree_, order.argsort(), len(order))
        return cophenetic_correlation(tree, distances)
